"""Resizing, one axis at a time."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ceras import ops
from ceras.common.types import ShapeLike
from ceras.graph import indexing
from ceras.graph.shapes import UNKNOWN, as_shape, normalize_axes, shapes_differ, with_size
from ceras.graph.windows import Window, windows
from ceras.ops.image.batches import as_batch, precise, stored_as
from ceras.ops.operands import Tensors, check_choice, in_full_precision
from ceras.session import Tensor, TensorLike, as_node, operation
from ceras.session.tensor_base import TensorBase


def _cubic(distance: Tensor) -> Tensor:
    """Keys (1981), with a = -1/2."""
    near = (distance - 1) * ((1.5 * distance - 1) * distance - 1)
    return ops.where(distance < 1, near, 0.5 * (1 - distance) * (distance - 2) ** 2)


def _lanczos(lobes: int, distance: Tensor) -> Tensor:
    angle = math.pi * ops.maximum(distance, 1e-4)
    return lobes * ops.sin(angle) * ops.sin(angle / lobes) / angle**2


# Each filter's radius, and its weight at a distance within the radius.
_FILTERS: dict[str, tuple[int, Callable[[Tensor], Tensor]]] = {
    **dict.fromkeys(("linear", "bilinear", "trilinear", "triangle"), (1, lambda d: 1 - d)),
    **dict.fromkeys(("cubic", "bicubic", "tricubic"), (2, _cubic)),
    "lanczos3": (3, partial(_lanczos, 3)),
    "lanczos5": (5, partial(_lanczos, 5)),
}


def _repeated(x: Tensor, axis: int, factor: int) -> Tensor:
    column = ops.expand_dims(x, axis + 1)
    copies = ops.broadcast_to(column, with_size(column.shape, axis + 1, factor))
    return copies.reshape(with_size(x.shape, axis, x.shape[axis] * factor))


def _take(x: Tensor, places: Tensor, axis: int) -> Tensor:
    return Tensor(indexing.take(as_node(x), as_node(places), axis))


def _nearest(x: Tensor, axis: int, count: int) -> Tensor:
    length = x.shape[axis]
    if count % length == 0:
        return _repeated(x, axis, count // length)
    return _take(x, (2 * ops.arange(count) + 1) * length // (2 * count), axis)


def _averaged(x: Tensor, axis: int, count: int) -> Tensor:
    """The mean over the stretch that each of `count` samples covers."""
    length = x.shape[axis]
    if length is UNKNOWN:
        return _nearest(x, axis, count)  # Only the result's shape is being asked for.
    rows = x.reshape(math.prod(x.shape[:axis]), length, math.prod(x.shape[axis + 1 :]))
    # In units of `1 / count` pixels, all edges are whole numbers.
    starts = ops.arange(count)[:, None] * length
    places = starts // count + ops.arange(math.ceil(length / count) + 1)
    ends = ops.minimum(starts + length, (places + 1) * count)
    shares = ops.maximum(ends - ops.maximum(starts, places * count), 0).astype(x.dtype) / length
    taps = _take(rows, ops.minimum(places, length - 1), 1)
    return ops.sum(taps * shares[:, :, None], 2).reshape(with_size(x.shape, axis, count))


def _filtered(
    x: Tensor, axis: int, count: int, scale: Any, shift: Any, method: str, antialias: bool
) -> Tensor:
    """`count` samples along `axis`, on which the input's place `p` moves to `p * scale + shift`."""
    radius, weight_at = _FILTERS[method]
    length = x.shape[axis]
    rows = x.reshape(math.prod(x.shape[:axis]), length, math.prod(x.shape[axis + 1 :]))
    outputs = ops.arange(count)[:, None]
    centres = (outputs + 0.5 - shift) / scale - 0.5
    if isinstance(scale, TensorBase) or isinstance(shift, TensorBase):
        stretch = ops.maximum(1 / scale, 1) if antialias else 1
        places, taps = ops.arange(length)[None], rows[:, None]
    elif shift == 0 and scale % 1 == 0 and count == length * scale:
        # Enlarging by a whole factor needs only views, and its gradient no scatter.
        stretch, window = 1, Window((2 * radius + 1,), (1,), (1,), ((radius, radius),))
        places = outputs // int(scale) + ops.arange(-radius, radius + 1)
        taps = _repeated(Tensor(windows(as_node(rows), window)), 1, int(scale))
    else:
        stretch = 1 / scale if antialias and scale < 1 else 1
        first = ops.floor(centres - radius * stretch).astype("int32") + 1
        places = first + ops.arange(math.ceil(2 * radius * stretch))
        taps = _take(rows, places, 1)
    distances = abs(centres - places) / stretch
    counts = (distances < radius) & (places >= 0) & (places < length)
    weights = ops.where(
        counts & (centres >= -0.5) & (centres <= length - 0.5), weight_at(distances), 0
    )
    total = ops.sum(weights, 1, keepdims=True)
    weights = weights / ops.where(total == 0, 1, total)
    return ops.sum(taps * weights[:, :, None], 2).reshape(with_size(x.shape, axis, count))


def _with_aspect_ratio(x: Tensor, size: Sequence[int], crops: bool, fill_value: float) -> Tensor:
    _, height, width, _ = x.shape
    if UNKNOWN in (height, width):
        return x  # Only the result's shape is being asked for.
    for axis, fitting in ((1, width * size[0] // size[1]), (2, height * size[1] // size[0])):
        excess = x.shape[axis] - max(fitting, 1)
        if crops and excess > 0:
            x = x[(slice(None),) * axis + (slice(excess // 2, excess // 2 - excess),)]
        elif not crops and excess < 0:
            widths = with_size(((0, 0),) * 4, axis, (-excess // 2,) * 2)
            x = ops.pad(x, widths, constant_values=fill_value)
    return x


@operation
def resize(
    images: TensorLike,
    size: Sequence[int],
    interpolation: str = "bilinear",
    antialias: bool = False,
    crop_to_aspect_ratio: bool = False,
    pad_to_aspect_ratio: bool = False,
    fill_mode: str = "constant",
    fill_value: float = 0.0,
    data_format: str | None = None,
) -> Tensor:
    """An image or a batch of them at another size, in the same dtype.

    Args:
        images: With 3 or 4 axes.
        size: `(height, width)`.
        interpolation: `"nearest"`, `"bilinear"`, `"bicubic"`, `"lanczos3"`, `"lanczos5"` or
            `"area"`.
        antialias: Whether to widen the filter when shrinking. `"nearest"` and `"area"` have none.
        crop_to_aspect_ratio: Whether to cut out the largest centre that avoids distortion.
        pad_to_aspect_ratio: Whether to add borders that avoid distortion.
        fill_mode: Only `"constant"`.
        fill_value: The value of those borders.
        data_format: `"channels_last"` or `"channels_first"`.
    """
    check_choice("interpolation", interpolation, ("nearest", "area", *_FILTERS))
    check_choice("fill_mode", fill_mode, ("constant",))
    size = as_shape(size)
    if len(size) != 2 or any(count < 1 for count in size):
        raise ValueError(f"`size` must be a positive height and width, but got {size}.")
    if crop_to_aspect_ratio and pad_to_aspect_ratio:
        raise ValueError("Choose one of `crop_to_aspect_ratio` and `pad_to_aspect_ratio`.")
    x, restore = as_batch(images, data_format)
    dtype = x.dtype
    if crop_to_aspect_ratio or pad_to_aspect_ratio:
        x = _with_aspect_ratio(x, size, crop_to_aspect_ratio, fill_value)
    for axis, count in enumerate(size, 1):
        if interpolation == "nearest":
            x = _nearest(x, axis, count)
        elif interpolation == "area":
            x = _averaged(precise(x), axis, count)
        elif count != x.shape[axis]:
            scale = count / x.shape[axis]
            x = _filtered(precise(x), axis, count, scale, 0, interpolation, antialias)
    return restore(x if x.dtype == dtype else stored_as(x, dtype))


@operation
def scale_and_translate(
    images: TensorLike,
    output_shape: ShapeLike,
    scale: Tensors,
    translation: Tensors,
    spatial_dims: Sequence[int],
    method: str,
    antialias: bool = True,
) -> Tensor:
    """Moves the place `p` on each of `spatial_dims` to `p * scale + translation`, as floats.

    `method` is a filter of `resize`. What comes from outside the input is 0.
    """
    check_choice("method", method, _FILTERS)
    x, dtype = in_full_precision(images)
    shape, axes = as_shape(output_shape), normalize_axes(spatial_dims, x.ndim)
    scales, shifts = (
        value.tolist() if isinstance(value, np.ndarray) else value for value in (scale, translation)
    )
    if not len(axes) == len(scales) == len(shifts) or len(shape) != x.ndim:
        raise ValueError(
            f"`scale` and `translation` need one number for each of the axes {axes}, and "
            f"`output_shape` one for each axis of {x.shape}."
        )
    for axis, factor, shift in zip(axes, scales, shifts):
        x = _filtered(x, axis, shape[axis], factor, shift, method, antialias)
    if shapes_differ(x.shape, shape):
        raise ValueError(f"Only the axes {axes} change, so `output_shape` must be {x.shape}.")
    return x.astype(dtype)
