"""Gather and scatter, and NumPy's indexing in terms of them."""

import math
from collections.abc import Sequence
from typing import Any

from ceras.common import dtypes
from ceras.graph import views
from ceras.graph.elementwise import add, apply, as_int32, cast, constant, mul, where
from ceras.graph.node import Node
from ceras.graph.shapes import UNKNOWN, broadcast_shapes, normalize_axis, with_size


def _as_indices(indices: Node) -> Node:
    if not dtypes.is_integer(indices.dtype):
        raise TypeError(f"Indices must be integers, but got {indices.dtype}. Cast them to int32.")
    return as_int32(indices)


def gather(table: Node, indices: Node) -> Node:
    """`table[b, indices[b, m], i]`, or 0 where the index is out of range."""
    shape = (*indices.shape, table.shape[2])
    return Node("gather", (table, _as_indices(indices)), shape, table.dtype)


def scatter(kind: str, base: Node, indices: Node, updates: Node) -> Node:
    """Combines `updates[b, m, i]` into `base[b, indices[b, m], i]`, in the order of `m`.

    `kind` is `set`, `add`, `mul`, `max` or `min`. Indices out of range are skipped.
    """
    inputs = (base, _as_indices(indices), cast(updates, base.dtype))
    return Node("scatter", inputs, base.shape, base.dtype, kind)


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


def _slice_bounds(item: slice, size: Any) -> tuple[Any, int, Any]:
    """Start, step and length."""
    if size is UNKNOWN or UNKNOWN in (item.start, item.stop):
        return 0, 1, UNKNOWN
    chosen = range(*item.indices(size))
    return (chosen.start if chosen else 0), chosen.step, len(chosen)


def index(x: Node, key: Sequence[Any]) -> Node:
    """`x[key]` for ints, slices, `None`, `...` and integer nodes, which are clamped to range."""
    used = sum(item is not None and item is not Ellipsis for item in key)
    if used > x.rank or key.count(Ellipsis) > 1:
        raise IndexError(f"Too many indices for a tensor of shape {x.shape}.")
    has_arrays = any(isinstance(item, Node) for item in key)
    bounds: list[tuple[Any, int, Any]] = []
    shape: list[Any] = []
    arrays: dict[int, Node] = {}
    array_places = []
    for place, item in enumerate(key if Ellipsis in key else [*key, Ellipsis]):
        if item is None:
            shape.append(1)
            continue
        for part in [slice(None)] * (x.rank - used) if item is Ellipsis else [item]:
            size = x.shape[len(bounds)]
            if isinstance(part, slice):
                bounds.append(_slice_bounds(part, size))
                shape.append(bounds[-1][2])
                continue
            if not isinstance(part, Node) and (part >= size or part < -size):
                raise IndexError(f"Index {part} is out of range for an axis of size {size}.")
            if has_arrays:
                arrays[len(shape)] = part if isinstance(part, Node) else constant(part, "int32")
                array_places.append(place)
                bounds.append((0, 1, size))
                shape.append(size)
            else:
                bounds.append((part % size, 1, 1))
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
