"""Operators that make, measure, rearrange, join and split tensors and sequences."""

import itertools
import math

import numpy as np

from ceras import ops
from ceras.graph import views
from ceras.graph.shapes import broadcast_shapes, normalize_axes
from ceras.interop.onnx_import.known import Known
from ceras.interop.onnx_import.operators.layout import Layout
from ceras.interop.onnx_import.operators.table import (
    DTYPES,
    Context,
    Like,
    Static,
    choose,
    enter_all,
    only,
    operator,
)
from ceras.session import Tensor, as_node

enter_all(
    {
        "Identity": lambda x, /: x,
        "SequenceConstruct": lambda *parts: list(parts),
        "SequenceEmpty": lambda *, dtype=1: [],
        "Transpose": lambda x, /, *, perm=None: ops.transpose(x, perm),
    }
)


@operator("Concat")
def concatenate(*parts: Tensor, axis: int = 1) -> Tensor:
    if len({part.ndim for part in parts}) > 1:
        raise ValueError("Its inputs must have equal ranks.")
    layout = Layout.of(*parts)
    return layout.leave(ops.concatenate([*map(layout.enter, parts)], *layout.axes(axis)))


@operator("Shape")
def shape_of(x: Like, /, *, start: int = 0, end: int | None = None) -> Tensor:
    return Known(x.shape[start:end], "int32")


@operator("Size")
def size_of(x: Like, /) -> Tensor:
    return Known(math.prod(x.shape), "int32")


@operator("ConstantOfShape")
def constant_of_shape(shape: Static, /, *, value: Known | None = None) -> Tensor:
    fill = Known(0, "float32") if value is None else Known(value.array.item(), value.dtype)
    return ops.broadcast_to(fill, shape)


@operator("EyeLike")
def eye_like(x: Like, /, *, dtype: int | None = None, k: int = 0) -> Tensor:
    rows, columns = x.shape
    return ops.eye(rows, columns, k=k, dtype=DTYPES[dtype] if dtype else x.dtype)


@operator("Range")
def count_range(
    start: Static, limit: Static, delta: Static, /, *, stash_type: int = 1, context: Context
) -> Tensor:
    """Floats are always stepped in 32 bits."""
    first, last, step = map(only, (start, limit, delta))
    steps = ops.arange(max(math.ceil((last - first) / step), 0))
    return ops.cast(first + steps * step, context.inputs[0].dtype)


@operator("Reshape")
def reshape(x: Tensor, shape: Static, /, *, allowzero: int = 0) -> Tensor:
    sizes = [x.shape[axis] if n == 0 and not allowzero else n for axis, n in enumerate(shape)]
    return ops.reshape(x, sizes)


@operator("Flatten")
def flatten(x: Tensor, /, *, axis: int = 1) -> Tensor:
    return ops.reshape(x, (math.prod(x.shape[:axis]), math.prod(x.shape[axis:])))


@operator("Squeeze")
def squeeze(x: Tensor, /, axes: Static = None) -> Tensor:
    return ops.squeeze(x, None if axes is None else tuple(np.ravel(axes).astype(int)))


@operator("Unsqueeze")
def unsqueeze(x: Tensor, /, axes: Static) -> Tensor:
    rank = x.ndim + np.size(axes)
    added, sizes = normalize_axes(axes, rank), iter(x.shape)
    return ops.reshape(x, [1 if axis in added else next(sizes) for axis in range(rank)])


@operator("Expand")
def expand(x: Tensor, shape: Static, /) -> Tensor:
    return ops.broadcast_to(x, broadcast_shapes(x.shape, tuple(shape)))


@operator("Tile")
def tile(x: Tensor, repeats: Static, /) -> Tensor:
    return ops.tile(x, repeats)


@operator("Trilu")
def triangle(x: Tensor, k: Static = None, /, *, upper: int = 1) -> Tensor:
    return (ops.triu if upper else ops.tril)(x, only(k or 0))


@operator("Pad")
def pad(
    x: Tensor,
    /,
    pads: Static,
    value: Tensor | float | None = None,
    axes: Static = None,
    *,
    mode: str = "constant",
) -> Tensor:
    choose("mode", mode, dict.fromkeys(["constant", "edge", "reflect", "wrap"]))
    layout = Layout.of(x)
    x, chosen = layout.enter(x), layout.axes(axes)
    given = dict(zip(chosen, zip(pads[: len(chosen)], pads[len(chosen) :], strict=True)))
    widths = np.array([given.get(axis, (0, 0)) for axis in range(x.ndim)]).reshape(-1, 2)
    if isinstance(value, Tensor):
        value = value.array.item() if isinstance(value, Known) else ops.reshape(value, ())

    def cropped(x: Tensor) -> Tensor:
        return Tensor(views.pad(as_node(x), np.minimum(widths, 0).tolist()))

    if mode == "constant":  # Here a crop may reach into the padding on the other side.
        return layout.leave(cropped(ops.pad(x, np.maximum(widths, 0), mode, value)))
    return layout.leave(ops.pad(cropped(x), np.maximum(widths, 0), mode))


def _pieces(x: Tensor, axis: int, sizes: list[int]) -> list[Tensor]:
    if sum(sizes) != x.shape[axis] or min(sizes, default=0) < 0:
        raise ValueError(f"Pieces of sizes {sizes} do not make up axis {axis}.")
    starts, layout = itertools.accumulate(sizes, initial=0), Layout.of(x)
    whole, (axis,) = as_node(layout.enter(x)), layout.axes(axis)
    return [layout.leave(views.slice_axis(whole, axis, *piece)) for piece in zip(starts, sizes)]


@operator("Split")
def split_up(
    x: Tensor, /, split: Static = None, *, axis: int = 0, num_outputs: int = 0, context: Context
) -> tuple[Tensor, ...]:
    count, length = num_outputs or len(context.outputs), x.shape[axis]
    if count != len(context.outputs):
        raise ValueError(f"`num_outputs` is {count}, but it has {len(context.outputs)} outputs.")
    size = -(-length // count)
    even = [max(min(size, length - place * size), 0) for place in range(count)]
    return tuple(_pieces(x, axis, split or even))


@operator("SplitToSequence")
def split_to_sequence(
    x: Tensor, split: Static = None, /, *, axis: int = 0, keepdims: int = 1
) -> list[Tensor]:
    if isinstance(split, list):
        return _pieces(x, axis, split)
    size, length = split or 1, x.shape[axis]
    pieces = _pieces(x, axis, [min(size, length - start) for start in range(0, length, size)])
    return pieces if keepdims or split else [ops.squeeze(piece, axis) for piece in pieces]


@operator("ConcatFromSequence")
def join_sequence(parts: list[Tensor], /, *, axis: int, new_axis: int = 0) -> Tensor:
    return (ops.stack if new_axis else ops.concatenate)(parts, axis)


@operator("SequenceAt")
def sequence_item(parts: list[Tensor], position: Static, /) -> Tensor:
    return parts[only(position)]


@operator("SequenceInsert")
def with_item(parts: list[Tensor], x: Tensor, position: Static = None, /) -> list[Tensor]:
    place = len(parts) if position is None else only(position)
    return [*parts[:place], x, *parts[place:]]


@operator("SequenceErase")
def without_item(parts: list[Tensor], position: Static = None, /) -> list[Tensor]:
    kept = list(parts)
    del kept[-1 if position is None else only(position)]
    return kept


@operator("SequenceLength")
def sequence_length(parts: Like, /) -> Tensor:
    return Known(len(parts), "int32")


_BLOCK_ORDERS = {"DCR": "(i j c)", "CRD": "(c i j)"}


@operator("DepthToSpace")
def depth_to_space(x: Tensor, /, *, blocksize: int, mode: str = "DCR") -> Tensor:
    pattern = f"b {choose('mode', mode, _BLOCK_ORDERS)} h w -> b c (h i) (w j)"
    return ops.rearrange(x, pattern, i=blocksize, j=blocksize)


@operator("SpaceToDepth")
def space_to_depth(x: Tensor, /, *, blocksize: int, mode: str = "DCR") -> Tensor:
    pattern = f"b c (h i) (w j) -> b {choose('mode', mode, _BLOCK_ORDERS)} h w"
    return ops.rearrange(x, pattern, i=blocksize, j=blocksize)
