"""Operators that read or write elements by their indices."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ceras import ops
from ceras.common import dtypes
from ceras.graph import indexing
from ceras.graph.shapes import normalize_axis, with_size
from ceras.graph.views import iota
from ceras.interop.onnx_import.known import Known
from ceras.interop.onnx_import.operators.layout import Layout
from ceras.interop.onnx_import.operators.table import Static, choose, only, operator
from ceras.session import Tensor, as_node
from ceras.session.engine import check_ids

_REDUCTIONS = {"none": None, "add": "add", "mul": "mul", "max": "max", "min": "min"}


def _positions(shape: Sequence[int], axis: int) -> Tensor:
    return Tensor(iota(tuple(shape), axis))


@operator("Slice")
def slice_axes(
    x: Tensor, /, starts: Static, ends: Static, axes: Static = None, steps: Static = None
) -> Tensor:
    layout = Layout.of(x)
    x, chosen = layout.enter(x), layout.axes(range(len(starts)) if axes is None else axes)
    key = [slice(None)] * x.ndim
    for axis, start, end, step in zip(chosen, starts, ends, steps or [1] * len(ends), strict=True):
        # Going backwards from before the first element, ONNX still takes that element.
        key[axis] = slice(max(start, -x.shape[axis]), end, step)
    return layout.leave(x[tuple(key)])


@operator("Gather")
def gather(x: Tensor, indices: Tensor, /, *, axis: int = 0) -> Tensor:
    axis = normalize_axis(axis, x.ndim)
    size = x.shape[axis]
    advice = f"A Gather of the ONNX model takes indices from {-size} to {size - 1}."
    if isinstance(indices, Known):
        array = indices.array
        for index in array[(array < -size) | (array >= size)]:
            raise ValueError(f"The index {index} is out of range. {advice}")
        if array.ndim == 0:
            return x[(slice(None),) * axis + (int(array),)]
        places = as_node(Known(np.where(array < 0, array + size, array), "int32"))
    else:
        ids = as_node(indices, "int32")
        places = as_node(ops.where((indices < 0) & (indices >= -size), Tensor(ids) + size, indices))
        check_ids(places, size, "The index", advice)
    return Tensor(indexing.take(as_node(x), places, axis))


@operator("GatherElements")
def gather_elements(x: Tensor, indices: Tensor, /, *, axis: int = 0) -> Tensor:
    axis = normalize_axis(axis, x.ndim)
    covered = tuple(map(slice, with_size(indices.shape, axis, None)))
    return ops.take_along_axis(x[covered], indices, axis)


@operator("GatherND")
def gather_nd(x: Tensor, indices: Tensor, /, *, batch_dims: int = 0) -> Tensor:
    keys = [_positions(indices.shape[:-1], axis) for axis in range(batch_dims)]
    keys += ops.unstack(indices, axis=-1)
    count = math.prod(x.shape[: len(keys)])
    flat: Any = 0
    is_inside: Any = True
    for key, size in zip(keys, x.shape[: len(keys)], strict=True):
        flat = flat * size + ops.where(key < 0, key + size, key)
        is_inside = (key >= -size) & (key < size) & is_inside
    rows = ops.reshape(x, (count, *x.shape[len(keys) :]))
    return ops.take(rows, ops.where(is_inside, flat, count), 0)


@operator("ScatterND")
def scatter_nd(
    x: Tensor, indices: Tensor, updates: Tensor, /, *, reduction: str = "none"
) -> Tensor:
    if reduction == "mean":  # The old value counts as one of those averaged.
        totals = ops.scatter_update(x, indices, updates, "add")
        counts = ops.scatter_update(ops.ones_like(x), indices, ops.ones_like(updates), "add")
        return totals / counts if dtypes.is_float(x.dtype) else totals // counts
    return ops.scatter_update(x, indices, updates, choose("reduction", reduction, _REDUCTIONS))


@operator("ScatterElements", "Scatter")
def scatter_elements(
    x: Tensor, indices: Tensor, updates: Tensor, /, *, axis: int = 0, reduction: str = "none"
) -> Tensor:
    keys = [_positions(indices.shape, other) for other in range(x.ndim)]
    keys[axis] = indices
    return scatter_nd(x, ops.stack(keys, -1), updates, reduction=reduction)


@operator("OneHot")
def one_hot(indices: Tensor, depth: Static, values: Tensor, /, *, axis: int = -1) -> Tensor:
    count = int(only(depth))
    ids = ops.expand_dims(ops.cast(indices, "int32"), axis)
    axis = normalize_axis(axis, ids.ndim)
    classes = _positions(with_size(ids.shape, axis, count), axis)
    return ops.where(ops.where(ids < 0, ids + count, ids) == classes, values[1], values[0])


@operator("NonZero")
def nonzero(x: Static, /) -> Tensor:
    return Known(np.nonzero(np.atleast_1d(x)), "int32")


@operator("Compress")
def compress(x: Tensor, condition: Static, /, *, axis: int | None = None) -> Tensor:
    kept = Known(np.flatnonzero(condition), "int32")
    return gather(ops.ravel(x), kept) if axis is None else gather(x, kept, axis=axis)


@operator("ReverseSequence")
def reverse_sequence(
    x: Tensor, lengths: Tensor, /, *, batch_axis: int = 1, time_axis: int = 0
) -> Tensor:
    ends = ops.reshape(lengths, with_size((1,) * x.ndim, batch_axis, -1))
    times = _positions(with_size((1,) * x.ndim, time_axis, x.shape[time_axis]), time_axis)
    return ops.take_along_axis(x, ops.where(times < ends, ends - 1 - times, times), time_axis)


@operator("TopK")
def top_k(
    x: Tensor, /, k: Static, *, axis: int = -1, largest: int = 1, sorted: int = 1
) -> tuple[Tensor, Tensor]:
    """The result is always sorted, which `sorted=0` allows."""
    rows = ops.moveaxis(x, axis, -1)
    if largest:
        values, places = ops.top_k(rows, only(k))
    else:
        if not 0 <= only(k) <= rows.shape[-1]:
            raise ValueError(f"Cannot take {only(k)} of {rows.shape[-1]} elements.")
        places = ops.argsort(rows)[..., : only(k)]
        values = ops.take_along_axis(rows, places, -1)
    return ops.moveaxis(values, -1, axis), ops.moveaxis(places, -1, axis)
