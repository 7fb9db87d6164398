"""Primitives that work along an axis: reduce, accumulate and sort."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ceras.common import dtypes
from ceras.common.settings import settings
from ceras.common.types import Axes
from ceras.graph import views
from ceras.graph.casts import cast
from ceras.graph.elementwise import MAPS, apply, div, mul, sub, where
from ceras.graph.indexing import scatter
from ceras.graph.node import Arrays, Gradients, Kind, Node, Primitive, Type
from ceras.graph.shapes import is_one, normalize_axes, normalize_axis
from ceras.graph.sizes import exceeds
from ceras.graph.views import constant, iota, zeros_like


def neutral_element(kind: str, dtype: str) -> Any:
    """The value that leaves a reduction of this kind unchanged."""
    if kind in ("add", "mul"):
        return int(kind == "mul")
    if dtypes.is_float(dtype):
        return -math.inf if kind == "max" else math.inf
    if dtype == "bool":
        return kind == "min"
    return np.iinfo(dtype).min if kind == "max" else np.iinfo(dtype).max


def _widened(kind: str, x: Node) -> Node:
    """Sums and products of narrow integers and booleans would overflow."""
    narrow = not dtypes.is_float(x.dtype) and dtypes.itemsize(x.dtype) < 4
    if narrow and kind in ("add", "mul"):
        return cast(x, "uint32" if x.dtype.startswith("uint") else "int32")
    return x


def _in_float64(x: np.ndarray) -> np.ndarray:
    """For long sums, as NumPy adds along most axes one element at a time."""
    return x.astype(np.float64) if x.dtype.kind == "f" else x


@dataclass(frozen=True)
class Reduce(Primitive):
    """Combines values along `axes`, which stay with a size of 1."""

    kind, keeps_places = Kind.REDUCTION, True
    combiner: str
    """`add`, `mul`, `max` or `min`."""
    axes: tuple[int, ...]

    def result(self, inputs: Sequence[Node]) -> Type:
        (x,) = inputs
        return tuple(1 if axis in self.axes else n for axis, n in enumerate(x.shape)), x.dtype

    def evaluate(self, node: Node, arrays: Arrays) -> np.ndarray:
        function: Any = MAPS[self.combiner].numpy
        x = arrays[0] if self.combiner in ("max", "min") else _in_float64(arrays[0])
        return function.reduce(x, self.axes, keepdims=True)

    def gradient(self, node: Node, upstream: Node) -> Gradients:
        (x,) = node.inputs
        if self.combiner == "add":
            return (views.broadcast(upstream, x.shape),)
        if self.combiner == "mul":
            # The product of the other elements, without dividing by a zero.
            zero = apply("eq", x, 0)
            safe = where(zero, 1, x)
            other_zeros = sub(total(zero, self.axes), zero)
            others = div(reduce("mul", safe, self.axes, keepdims=True), safe)
            return (mul(upstream, where(apply("eq", other_zeros, 0), others, 0)),)
        winners = apply("eq", x, node)
        return (where(winners, div(upstream, total(winners, self.axes)), 0),)

    def batched(self, node: Node, inputs: Sequence[Node], count: int) -> Node:
        return Reduce(self.combiner, views.shifted(self.axes))(*inputs)

    def without_empty_inputs(self, node: Node) -> Node:
        return constant(neutral_element(self.combiner, node.dtype), node.dtype, node.shape)


def reduce(combiner: str, x: Node, axes: Axes | None | None = None, keepdims: bool = False) -> Node:
    axes = tuple(sorted(normalize_axes(axes, x.rank)))
    x = _widened(combiner, x)
    if combiner in ("max", "min") and any(exceeds(1, x.shape[axis]) for axis in axes):
        raise ValueError(f"Cannot take the {combiner} over an empty axis of shape {x.shape}.")
    result = x if all(is_one(x.shape[axis]) for axis in axes) else Reduce(combiner, axes)(x)
    if keepdims:
        return result
    return views.reshape(result, tuple(n for axis, n in enumerate(x.shape) if axis not in axes))


def total(x: Node, axes: Axes | None) -> Node:
    """The sum over `axes`, which are kept."""
    return reduce("add", x, axes, keepdims=True)


def mean(x: Node, axes: Axes | None | None = None, keepdims: bool = False) -> Node:
    dtype = x.dtype if dtypes.is_float(x.dtype) else settings.floatx
    count = math.prod(x.shape[axis] for axis in normalize_axes(axes, x.rank))
    summed = reduce("add", cast(x, dtypes.promote(dtype, "float32")), axes, keepdims)
    return cast(div(summed, count), dtype)


def arg_extreme(kind: str, x: Node, axis: int) -> Node:
    """The index of the first `max` or `min` along `axis`, which is kept. NaN wins, as in NumPy."""
    axis = normalize_axis(axis, x.rank)
    hit = apply("eq", x, reduce(kind, x, axis, keepdims=True))
    if dtypes.is_float(x.dtype):
        hit = apply("or", hit, apply("ne", x, x))
    return reduce("min", where(hit, iota(x.shape, axis), x.shape[axis]), axis, keepdims=True)


def sum_to_shape(x: Node, shape: Sequence[int]) -> Node:
    """The transpose of broadcasting from `shape`."""
    aligned = (1,) * (x.rank - len(shape)) + tuple(shape)
    axes = [axis for axis, size in enumerate(aligned) if is_one(size)]
    return views.reshape(reduce("add", x, axes, keepdims=True), tuple(shape))


@dataclass(frozen=True)
class Accumulate(Primitive):
    """The running `add`, `mul`, `max` or `min` along `axis`."""

    kind = Kind.SEQUENTIAL
    combiner: str
    axis: int

    def evaluate(self, node: Node, arrays: Arrays) -> np.ndarray:
        function: Any = MAPS[self.combiner].numpy
        return function.accumulate(_in_float64(arrays[0]), axis=self.axis)

    def gradient(self, node: Node, upstream: Node) -> Gradients:
        (x,), axis = node.inputs, self.axis

        def sum_from_end(values: Node) -> Node:
            return views.flip(accumulate("add", views.flip(values, [axis]), axis), [axis])

        if self.combiner == "add":
            return (sum_from_end(upstream),)
        if self.combiner == "mul":
            zero = apply("eq", x, 0)
            first_zero = apply("and", zero, apply("eq", accumulate("add", zero, axis), 1))
            skipping_it = accumulate("mul", where(first_zero, 1, x), axis)
            elsewhere = div(sum_from_end(mul(upstream, node)), where(zero, 1, x))
            return (where(first_zero, sum_from_end(mul(upstream, skipping_it)), elsewhere),)
        holder = accumulate("max", where(apply("eq", x, node), iota(x.shape, axis), 0), axis)
        order = [*(other for other in range(x.rank) if other != axis), axis]
        holder, moved = views.permute(holder, order), views.permute(upstream, order)
        rows = views.reshape(moved, (-1, x.shape[axis], 1))
        spread = scatter("add", zeros_like(rows), views.reshape(holder, rows.shape[:2]), rows)
        back = views.inverse_permutation(order)
        return (views.permute(views.reshape(spread, moved.shape), back),)

    def batched(self, node: Node, inputs: Sequence[Node], count: int) -> Node:
        return Accumulate(self.combiner, self.axis + 1)(*inputs)


def accumulate(combiner: str, x: Node, axis: int) -> Node:
    return Accumulate(combiner, normalize_axis(axis, x.rank))(_widened(combiner, x))


@dataclass(frozen=True)
class Argsort(Primitive):
    """The stable ascending order along the last axis, with NaN last."""

    kind = Kind.SEQUENTIAL

    def result(self, inputs: Sequence[Node]) -> Type:
        return inputs[0].shape, "int32"

    def evaluate(self, node: Node, arrays: Arrays) -> np.ndarray:
        return np.argsort(arrays[0], kind="stable")

    def batched(self, node: Node, inputs: Sequence[Node], count: int) -> Node:
        return self(*inputs)


def argsort(x: Node) -> Node:
    return Argsort()(x)
