"""Gather and scatter, and NumPy's indexing in terms of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ceras.common import dtypes
from ceras.graph import views
from ceras.graph.casts import cast
from ceras.graph.elementwise import MAPS, add, apply, as_int32, div, mul, where
from ceras.graph.node import Arrays, Gradients, Kind, Node, Primitive, Type
from ceras.graph.shapes import UNKNOWN, broadcast_shapes, is_one, normalize_axis, with_size
from ceras.graph.sizes import Real, Size, exceeds, is_named, maximum, minimum
from ceras.graph.views import constant, iota, zeros_like


def _as_indices(indices: Node) -> Node:
    if not dtypes.is_integer(indices.dtype):
        raise TypeError(f"Indices must be integers, but got {indices.dtype}. Cast them to int32.")
    return as_int32(indices)


def _inside(indices: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    return np.nonzero((indices >= 0) & (indices < count))


@dataclass(frozen=True)
class Gather(Primitive):
    """`table[b, indices[b, m], i]`, or 0 where the index is out of range."""

    kind = Kind.LOOKUP

    def result(self, inputs: Sequence[Node]) -> Type:
        table, indices = inputs
        return (*indices.shape, table.shape[2]), table.dtype

    def evaluate(self, node: Node, arrays: Arrays) -> np.ndarray:
        table, indices = arrays
        result = np.zeros(node.shape, table.dtype)
        batch, place = _inside(indices, table.shape[1])
        result[batch, place] = table[batch, indices[batch, place]]
        return result

    def gradient(self, node: Node, upstream: Node) -> Gradients:
        table, indices = node.inputs
        return scatter("add", zeros_like(table), indices, upstream), None

    def batched(self, node: Node, inputs: Sequence[Node], count: int) -> Node:
        table, indices = inputs
        if table.rank == 3 and is_one(table.shape[0]):  # It must not be copied for each example.
            picked = self(table, views.reshape(indices, (1, indices.size)))
            return views.reshape(picked, (count, *node.shape))
        return views.batched_along_first_axis(node, views.for_each(node, inputs, count), count)

    def without_empty_inputs(self, node: Node) -> Node:
        return zeros_like(node)

    def repeats(self, node: Node, place: int) -> bool:
        return place == 1 and not is_one(node.shape[2])


def gather(table: Node, indices: Node) -> Node:
    return Gather()(table, _as_indices(indices))


@dataclass(frozen=True)
class Scatter(Primitive):
    """Combines `updates[b, m, i]` into `base[b, indices[b, m], i]`, in the order of `m`.

    Indices out of range are skipped.
    """

    kind = Kind.SEQUENTIAL
    combiner: str
    """`set`, `add`, `mul`, `max` or `min`."""

    def evaluate(self, node: Node, arrays: Arrays) -> np.ndarray:
        base, indices, updates = arrays
        result = base.copy()
        batch, place = _inside(indices, base.shape[1])
        targets, values = (batch, indices[batch, place]), updates[batch, place]
        if self.combiner == "set":
            result[targets] = values
        else:
            MAPS[self.combiner].numpy.at(result, targets, values)  # type: ignore[attr-defined]
        return result

    def gradient(self, node: Node, upstream: Node) -> Gradients:
        base, indices, updates = node.inputs
        if self.combiner == "add":
            return upstream, None, gather(upstream, indices)
        if self.combiner == "set":
            numbers = iota(updates.shape, 1)
            writer = scatter("set", constant(-1, "int32", base.shape), indices, numbers)
            won = apply("eq", gather(writer, indices), numbers)
            for_base = where(apply("lt", writer, 0), upstream, 0)
            return for_base, None, where(won, gather(upstream, indices), 0)
        if self.combiner == "mul":
            zero = apply("eq", updates, 0)
            safe = where(zero, 1, updates)
            zeros = scatter("add", constant(0, "int32", base.shape), indices, zero)
            others = div(gather(mul(upstream, scatter("mul", base, indices, safe)), indices), safe)
            for_updates = where(apply("eq", gather(zeros, indices), zero), others, 0)
            return scatter("mul", upstream, indices, updates), None, for_updates
        base_won, update_won = apply("eq", base, node), apply("eq", updates, gather(node, indices))
        part = div(upstream, scatter("add", cast(base_won, node.dtype), indices, update_won))
        return where(base_won, part, 0), None, where(update_won, gather(part, indices), 0)

    def batched(self, node: Node, inputs: Sequence[Node], count: int) -> Node:
        return views.batched_along_first_axis(node, views.for_each(node, inputs, count), count)

    def without_empty_inputs(self, node: Node) -> Node:
        return node.inputs[0]

    def repeats(self, node: Node, place: int) -> bool:
        return place == 1


def scatter(combiner: str, base: Node, indices: Node, updates: Node) -> Node:
    return Scatter(combiner)(base, _as_indices(indices), cast(updates, base.dtype))


def scatters_onto(start: Node, end: Node) -> list[Node]:
    """The scatters that make `end` of `start`, the first first; or none, if it takes more."""
    found = []
    while end is not start:
        if end.is_a(Scatter):
            found.append(end)
        elif not end.is_a(views.Reshape) and end.kind is not Kind.MARK:
            return []
        end = end.inputs[0]
    return found[::-1]


def wrap_negative(indices: Node, size: int) -> Node:
    indices = _as_indices(indices)
    return where(apply("lt", indices, 0), add(indices, size), indices)


def take(x: Node, indices: Node, axis: int) -> Node:
    """NumPy's `take`, where an index outside `[0, size)` gives 0."""
    axis = normalize_axis(axis, x.rank)
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    table = views.reshape(x, (math.prod(before), x.shape[axis], math.prod(after)))
    rows = views.reshape(indices, (1, indices.size))
    picked = gather(table, views.broadcast(rows, (table.shape[0], indices.size)))
    return views.reshape(picked, (*before, *indices.shape, *after))


def take_along_axis(x: Node, indices: Node, axis: int) -> Node:
    """NumPy's `take_along_axis`, where an index outside `[0, size)` gives 0."""
    axis = normalize_axis(axis, x.rank)
    if indices.rank != x.rank:
        raise ValueError(
            f"Indices of shape {indices.shape} must have as many axes as the tensor, {x.shape}."
        )
    others = broadcast_shapes(with_size(x.shape, axis, 1), with_size(indices.shape, axis, 1))
    order = [*(other for other in range(x.rank) if other != axis), axis]
    x, indices = (
        views.permute(views.broadcast(node, with_size(others, axis, node.shape[axis])), order)
        for node in (x, indices)
    )
    rows = math.prod(others)
    picked = gather(
        views.reshape(x, (rows, x.shape[-1], 1)), views.reshape(indices, (rows, indices.shape[-1]))
    )
    return views.permute(views.reshape(picked, indices.shape), views.inverse_permutation(order))


def _named_slice_bounds(item: slice, size: int) -> tuple[int, int, int]:
    step = 1 if item.step is None else int(item.step)
    lowest, highest = (0, size) if step > 0 else (-1, size - 1)

    def place(given: Any, default: int, is_fixed: bool) -> int:
        if given is None:
            return default
        given = given if is_named(given) else int(given)
        # A slice of a fixed length, such as `x[:3]`, should have that length in every formula.
        clamp = (min, max) if is_fixed and not is_named(given) else (minimum, maximum)
        return clamp[1](given + size, lowest) if given < 0 else clamp[0](given, highest)

    first, last = (lowest, highest) if step > 0 else (highest, lowest)
    ends = (
        item.start < 0 if item.start is not None else step < 0,
        item.stop < 0 if item.stop is not None else step > 0,
    )
    start, stop = (
        place(x, default, ends[0] == ends[1])
        for x, default in ((item.start, first), (item.stop, last))
    )
    return start, step, maximum(-((start - stop) // step), 0)


def _slice_bounds(item: slice, size: Any) -> tuple[Any, int, Any]:
    """Start, step and length."""
    kinds = type(size), type(item.start), type(item.stop)
    if type(UNKNOWN) in kinds:
        return 0, 1, UNKNOWN
    if Size in kinds or Real in kinds:
        return _named_slice_bounds(item, size)
    chosen = range(*item.indices(size))
    return (chosen.start if chosen else 0), chosen.step, len(chosen)


def between(x: Node, axis: int, start: int | None, stop: int | None) -> Node:
    """`start:stop` along one axis."""
    first, _, length = _slice_bounds(slice(start, stop), x.shape[axis])
    return views.slice_axis(x, axis, first, length)


def index(x: Node, key: Sequence[Any]) -> Node:
    """`x[key]` for ints, slices, `None`, `...` and integer nodes, which are clamped to range."""
    used = sum(item is not None and item is not Ellipsis for item in key)
    ellipses = sum(item is Ellipsis for item in key)
    if used > x.rank or ellipses > 1:
        raise IndexError(f"Too many indices for a tensor of shape {x.shape}.")
    has_arrays = any(isinstance(item, Node) for item in key)
    bounds: list[tuple[Any, int, Any]] = []
    shape: list[Any] = []
    arrays: dict[int, Node] = {}
    array_places = []
    for place, item in enumerate(key if ellipses else [*key, Ellipsis]):
        if item is None:
            shape.append(1)
            continue
        for part in [slice(None)] * (x.rank - used) if item is Ellipsis else [item]:
            size = x.shape[len(bounds)]
            if isinstance(part, slice):
                bounds.append(_slice_bounds(part, size))
                shape.append(bounds[-1][2])
                continue
            if not isinstance(part, Node) and (exceeds(part + 1, size) or exceeds(-size, part)):
                raise IndexError(f"Index {part} is out of range for an axis of size {size}.")
            if has_arrays:
                arrays[len(shape)] = part if isinstance(part, Node) else constant(part, "int32")
                array_places.append(place)
                bounds.append((0, 1, size))
                shape.append(size)
            else:
                bounds.append((part + size if part < 0 else part, 1, 1))
    if bounds:
        starts, steps, sizes = zip(*bounds)
        x = views.strided_slice(x, starts, steps, sizes)
    x = views.reshape(x, tuple(shape))
    if not arrays:
        return x
    adjacent = array_places[-1] - array_places[0] < len(array_places)
    return _index_by_arrays(x, arrays, min(arrays) if adjacent else 0)


def _index_by_arrays(x: Node, arrays: dict[int, Node], result_axis: int) -> Node:
    flat = constant(0, "int32")
    for axis, indices in arrays.items():
        size = x.shape[axis]
        clamped = apply("min", apply("max", wrap_negative(indices, size), 0), size - 1)
        flat = add(mul(flat, size), clamped)
    others = [axis for axis in range(x.rank) if axis not in arrays]
    before, after = others[:result_axis], others[result_axis:]
    merged = (
        *(x.shape[axis] for axis in before),
        math.prod(x.shape[axis] for axis in arrays),
        *(x.shape[axis] for axis in after),
    )
    table = views.reshape(views.permute(x, [*before, *arrays, *after]), merged)
    return take(table, flat, result_axis)
