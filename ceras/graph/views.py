"""Primitives that only move values: reshape, permute, broadcast, slice, pad and concatenate."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from ceras.graph.leaves import Iota, Literal, UnknownNumber
from ceras.graph.node import Arrays, Gradients, Interpret, Kind, Node, Primitive, Type
from ceras.graph.shapes import (
    UNKNOWN,
    Shape,
    as_shape,
    is_one,
    is_repeated,
    normalize_axes,
    sizes_differ,
    with_size,
)
from ceras.graph.sizes import (
    are_plain,
    exceeds,
    is_named,
    maximum,
    minimum,
    pinned,
    present_value,
    surely_equal,
)


@dataclass(frozen=True)
class View(Primitive):
    kind, cost = Kind.VIEW, 0
    has_one_origin: ClassVar[bool] = True
    """Whether an element is in one place or is 0, so that a product can read through it."""

    def simplified(self, node: Node) -> Node:
        """A view of one element is that element, repeated."""
        source = node.inputs[0]
        if source.is_a(Broadcast) and source.inputs[0].size == 1:
            source = source.inputs[0]
        if source.size != 1:
            return self.joined(node, source)
        scalar = source.inputs[0] if source.is_a(Reshape) else source
        if node.size != 1 or scalar.is_a(Literal):
            return broadcast(reshape(scalar, ()), node.shape)
        return reshape(scalar, node.shape)

    def joined(self, node: Node, source: Node) -> Node:
        """One view for two."""
        return node

    def sliced(self, node: Node, cut: "Slice") -> Node | None:
        """A slice of `node`, as one of an input, if that is shorter."""
        return None


def behind_views(node: Node) -> Node:
    """What a product would load to read `node`."""
    while isinstance(view := node.primitive, View) and view.has_one_origin:
        node = node.inputs[0]
    return node


def for_each(node: Node, inputs: Sequence[Node], count: int) -> list[Node]:
    """For a batching rule: the inputs, each repeated unless it has gained a first axis."""
    pairs = zip(inputs, node.inputs)
    return [x if x.rank > old.rank else broadcast(x, (count, *old.shape)) for x, old in pairs]


def shifted(axes: Sequence[int]) -> tuple[int, ...]:
    return tuple(axis + 1 for axis in axes)


def batched_along_first_axis(node: Node, inputs: Sequence[Node], count: int) -> Node:
    """The batching rule of a primitive whose first axis is a batch already."""
    merged = [reshape(x, (x.shape[0] * x.shape[1], *x.shape[2:])) for x in inputs]
    result = node.primitive(*merged, *node.inputs[len(merged) :])
    return reshape(result, (count, *node.shape))


@dataclass(frozen=True)
class Reshape(View):
    size_fields, keeps_places = ("shape",), True
    shape: Shape

    def result(self, inputs: Sequence[Node]) -> Type:
        return self.shape, inputs[0].dtype

    def evaluate(self, node: Node, arrays: Arrays) -> np.ndarray:
        return arrays[0].reshape(self.shape)

    def on_arrays(self, node: Node, interpret: Interpret) -> Callable[..., Any]:
        return operator.methodcaller("reshape", self.shape)

    def gradient(self, node: Node, upstream: Node) -> Gradients:
        return (reshape(upstream, node.inputs[0].shape),)

    def batched(self, node: Node, inputs: Sequence[Node], count: int) -> Node:
        return Reshape((count, *self.shape))(*inputs)

    def joined(self, node: Node, source: Node) -> Node:
        return reshape(source.inputs[0], self.shape) if source.is_a(Reshape) else node


@lru_cache(1024)
def _plain_reshape(old: Shape, new: Shape) -> Reshape | None:
    if new.count(-1) == 1:
        new = with_size(new, axis := new.index(-1), _missing_size(old, new, axis))
    return Reshape(new) if math.prod(new) == math.prod(old) and min(new, default=0) >= 0 else None


def reshape(x: Node, shape: Shape) -> Node:
    """One size may be -1."""
    wanted = shape = tuple(shape)
    if are_plain(shape + x.shape) and (plain := _plain_reshape(x.shape, shape)):
        return x if plain.shape == x.shape else Node(plain, (x,), plain.shape, x.dtype)
    missing = [axis for axis, size in enumerate(shape) if present_value(size) == -1]
    if len(missing) == 1:
        shape = with_size(shape, missing[0], _missing_size(x.shape, shape, missing[0]))
    if sizes_differ(math.prod(shape), x.size) or any(exceeds(0, size) for size in shape):
        raise ValueError(
            f"Cannot reshape a tensor of shape {x.shape} to {wanted}. The number of elements must "
            "stay the same, and at most one size may be -1."
        )
    return x if surely_equal(shape, x.shape) else Node(Reshape(shape), (x,), shape, x.dtype)


def _missing_size(old: Shape, new: Shape, axis: int) -> Any:
    others = with_size(new, axis, 1)
    # In `reshape(x, (batch, -1))` the unknown size on each side is the same one, and cancels.
    unknown = [[size is UNKNOWN for size in shape] for shape in (old, others)]
    if all(flags[:1] == [True] and sum(flags) == 1 for flags in unknown):
        old, others = old[1:], others[1:]
    rest = math.prod(others)
    return math.prod(old) // rest if present_value(rest) else 0


def unshaped(node: Node) -> Node:
    """What the reshapes that end in `node` begin with."""
    while node.is_a(Reshape):
        node = node.inputs[0]
    return node


@dataclass(frozen=True)
class Permute(View):
    axes: tuple[int, ...]

    def result(self, inputs: Sequence[Node]) -> Type:
        return tuple(map(inputs[0].shape.__getitem__, self.axes)), inputs[0].dtype

    def evaluate(self, node: Node, arrays: Arrays) -> np.ndarray:
        return arrays[0].transpose(self.axes)

    def gradient(self, node: Node, upstream: Node) -> Gradients:
        return (permute(upstream, inverse_permutation(self.axes)),)

    def batched(self, node: Node, inputs: Sequence[Node], count: int) -> Node:
        return Permute((0, *shifted(self.axes)))(*inputs)

    def keeps_order(self, shape: Shape) -> bool:
        """Whether it moves only axes of size 1 in an input of this shape."""
        moved = [axis for axis in self.axes if not is_one(shape[axis])]
        return moved == sorted(moved)

    def joined(self, node: Node, source: Node) -> Node:
        if self.keeps_order(source.shape):
            return reshape(source, node.shape)
        if isinstance(inner := source.primitive, Permute):
            return permute(source.inputs[0], [inner.axes[axis] for axis in self.axes])
        return node


def permute(x: Node, axes: Sequence[int]) -> Node:
    order, unmoved = as_shape(axes), list(range(x.rank))
    if sorted(order) != unmoved and len(order := normalize_axes(order, x.rank)) != x.rank:
        raise ValueError(f"To transpose shape {x.shape}, list all {x.rank} axes, not {axes}.")
    return x if list(order) == unmoved else Permute(order)(x)


def inverse_permutation(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def swap_last_axes(x: Node) -> Node:
    return permute(x, (*range(x.rank - 2), x.rank - 1, x.rank - 2))


@dataclass(frozen=True)
class Broadcast(View):
    """Its input is a scalar, or has all its axes.

    Its gradient is a sum, which is itself made of views. So `gradients` has that rule.
    """

    size_fields = ("shape",)
    shape: Shape

    def result(self, inputs: Sequence[Node]) -> Type:
        return self.shape, inputs[0].dtype

    def evaluate(self, node: Node, arrays: Arrays) -> np.ndarray:
        return np.broadcast_to(arrays[0], self.shape)

    def batched(self, node: Node, inputs: Sequence[Node], count: int) -> Node:
        added = (1,) * (node.rank - node.inputs[0].rank)
        return broadcast(reshape(inputs[0], (*inputs[0].shape, *added)), (count, *self.shape))

    def joined(self, node: Node, source: Node) -> Node:
        return broadcast(source.inputs[0], self.shape) if source.is_a(Broadcast) else node

    def repeats(self, node: Node, place: int) -> bool:
        return node.size != node.inputs[0].size


def broadcast(x: Node, shape: Shape) -> Node:
    if x.shape is shape or surely_equal(x.shape, shape):
        return x
    padded = (1,) * (len(shape) - x.rank) + x.shape
    is_plain = are_plain(padded) and are_plain(shape) and len(padded) == len(shape)
    if is_plain and all(new >= 0 and old in (1, new) for old, new in zip(padded, shape)):
        return Node(Broadcast(shape), (reshape(x, padded) if x.rank else x,), shape, x.dtype)
    aligned = tuple(1 if is_repeated(old, new) else old for old, new in zip(padded, shape))
    if x.rank > len(shape) or any(
        not is_one(old) and sizes_differ(old, new) for old, new in zip(aligned, shape)
    ):
        raise ValueError(
            f"Cannot broadcast shape {x.shape} to {shape}. Only axes of size 1 can be repeated."
        )
    if any(exceeds(0, size) for size in shape):
        raise ValueError(f"The shape {shape} has a negative size. Sizes must be 0 or more.")
    if any(map(is_named, (*aligned, *shape))):  # Equal sizes may have other formulas.
        aligned = tuple(old if is_one(old) else new for old, new in zip(aligned, shape))
        if x.rank and surely_equal(aligned, shape):
            return reshape(x, shape)
    return Node(Broadcast(shape), (reshape(x, aligned) if x.rank else x,), shape, x.dtype)


def constant(value: Any, dtype: str, shape: Shape = ()) -> Node:
    if value is UNKNOWN:
        return Node(UnknownNumber(), (), shape, dtype)
    return broadcast(Literal.of(value, dtype)(), shape)


def zeros_like(node: Node) -> Node:
    return constant(0, node.dtype, node.shape)


def uniform_value(node: Node) -> Any:
    """The value of every element of a constant tensor, or None."""
    scalar = (node.inputs[0] if node.is_a(Broadcast) else node).primitive
    return scalar.value if isinstance(scalar, Literal) and not is_named(scalar.value) else None


def iota(shape: Shape, axis: int = 0) -> Node:
    """An int32 tensor that counts along `axis`."""
    trailing = (1,) * (len(shape) - axis % len(shape) - 1)
    return broadcast(reshape(Iota(shape[axis])(), (shape[axis], *trailing)), shape)


def region(starts: Sequence[int], steps: Sequence[int], shape: Shape) -> tuple[slice, ...]:
    """NumPy's index for `shape` elements from `starts`."""
    return tuple(
        slice(start, stop if (stop := start + size * step) >= 0 else None, step)
        if size
        else slice(0)
        for start, step, size in zip(starts, steps, shape)
    )


@dataclass(frozen=True)
class Slice(View):
    """Takes `shape[i]` elements along each axis, from `starts[i]`. Steps may be negative."""

    size_fields = ("starts", "shape")
    starts: tuple[int, ...]
    steps: tuple[int, ...]
    shape: Shape

    def result(self, inputs: Sequence[Node]) -> Type:
        return self.shape, inputs[0].dtype

    def evaluate(self, node: Node, arrays: Arrays) -> np.ndarray:
        return arrays[0][region(self.starts, self.steps, self.shape)]

    def on_arrays(self, node: Node, interpret: Interpret) -> Callable[..., Any]:
        return operator.itemgetter(region(self.starts, self.steps, self.shape))

    def gradient(self, node: Node, upstream: Node) -> Gradients:
        return (embed(upstream, self.starts, self.steps, node.inputs[0].shape),)

    def batched(self, node: Node, inputs: Sequence[Node], count: int) -> Node:
        return Slice((0, *self.starts), (1, *self.steps), (count, *self.shape))(*inputs)

    def joined(self, node: Node, source: Node) -> Node:
        return (isinstance(view := source.primitive, View) and view.sliced(source, self)) or node


def strided_slice(x: Node, starts: Sequence[int], steps: Sequence[int], shape: Shape) -> Node:
    if surely_equal(shape, x.shape) and all(step == 1 for step in steps):
        return x
    steps = tuple(step if step is UNKNOWN else int(step) for step in steps)
    return Slice(tuple(starts), steps, tuple(shape))(x)


def slice_axis(x: Node, axis: int, start: int, size: int, step: int = 1) -> Node:
    starts, steps = with_size((0,) * x.rank, axis, start), with_size((1,) * x.rank, axis, step)
    return strided_slice(x, starts, steps, with_size(x.shape, axis, size))


def flip(x: Node, axes: Sequence[int]) -> Node:
    starts = [size - 1 if axis in axes else 0 for axis, size in enumerate(x.shape)]
    return strided_slice(x, starts, [-1 if axis in axes else 1 for axis in range(x.rank)], x.shape)


@dataclass(frozen=True)
class Pad(View):
    """The transpose of `Slice`: places its input in a tensor that holds `fill` elsewhere."""

    size_fields, has_one_origin = ("starts", "shape"), False
    starts: tuple[int, ...]
    steps: tuple[int, ...]
    shape: Shape
    fill: Literal

    def result(self, inputs: Sequence[Node]) -> Type:
        return self.shape, inputs[0].dtype

    def evaluate(self, node: Node, arrays: Arrays) -> np.ndarray:
        result = np.full(self.shape, self.fill.value, arrays[0].dtype)
        result[region(self.starts, self.steps, arrays[0].shape)] = arrays[0]
        return result

    def gradient(self, node: Node, upstream: Node) -> Gradients:
        return (strided_slice(upstream, self.starts, self.steps, node.inputs[0].shape),)

    def batched(self, node: Node, inputs: Sequence[Node], count: int) -> Node:
        return Pad((0, *self.starts), (1, *self.steps), (count, *self.shape), self.fill)(*inputs)

    def simplified(self, node: Node) -> Node:
        return node

    def without_empty_inputs(self, node: Node) -> Node:
        return broadcast(self.fill(), self.shape)


def fill_literal(value: Any, dtype: str) -> Literal:
    """What a view holds where it has no element. It is never named."""
    return Literal.of(pinned(value), dtype)


def embed(
    x: Node, starts: Sequence[int], steps: Sequence[int], shape: Shape, fill: float | np.generic = 0
) -> Node:
    if surely_equal(shape, x.shape) and all(step == 1 for step in steps):
        return x
    return Pad(tuple(starts), tuple(steps), tuple(shape), fill_literal(fill, x.dtype))(x)


def pad(x: Node, widths: Sequence[tuple[int, int]], fill: float | np.generic = 0) -> Node:
    """Adds `(before, after)` elements along each axis. A negative width crops."""
    pairs = list(zip(x.shape, widths))
    kept = tuple(n + minimum(low, 0) + minimum(high, 0) for n, (low, high) in pairs)
    ones, shape = (1,) * x.rank, tuple(n + low + high for n, (low, high) in pairs)
    if any(exceeds(0, size) for size in kept):  # Everything is cropped away.
        return embed(strided_slice(x, (0,) * x.rank, ones, (0,) * x.rank), ones, ones, shape, fill)
    cropped = strided_slice(x, [maximum(-low, 0) for low, _ in widths], ones, kept)
    return embed(cropped, [maximum(low, 0) for low, _ in widths], ones, shape, fill)
