"""Shapes, and moving values about."""

import math
from typing import Any

from ceras import layers, ops
from ceras.common.settings import standardize_data_format
from ceras.graph.shapes import public_shape

_SAME_IN_OPS = "dtype ndim shape stack transpose"
_OWN = (
    "batch_flatten concatenate count_params expand_dims flatten gather int_shape one_hot "
    "permute_dimensions repeat repeat_elements reshape resize_images resize_volumes reverse slice "
    "spatial_2d_padding spatial_3d_padding squeeze temporal_padding tile"
)
__all__ = [*_SAME_IN_OPS.split(), *_OWN.split()]
globals().update({name: getattr(ops, name) for name in _SAME_IN_OPS.split()})


def int_shape(x: Any) -> tuple[int | None, ...]:
    return public_shape(ops.shape(x))


def count_params(x: Any) -> int:
    return x.size


def reshape(x: Any, shape: Any) -> Any:
    return ops.reshape(x, shape)


def flatten(x: Any) -> Any:
    return ops.reshape(x, (-1,))


def batch_flatten(x: Any) -> Any:
    rows, *rest = int_shape(x)
    if None in rest:
        return ops.reshape(x, (ops.shape(x)[0], -1))
    return ops.reshape(x, (-1 if rows is None else rows, math.prod(filter(None, rest))))


def expand_dims(x: Any, axis: int = -1) -> Any:
    return ops.expand_dims(x, axis)


def squeeze(x: Any, axis: int) -> Any:
    return ops.squeeze(x, axis)


def permute_dimensions(x: Any, pattern: Any) -> Any:
    return ops.transpose(x, pattern)


def concatenate(tensors: Any, axis: int = -1) -> Any:
    return ops.concatenate(tensors, axis)


def gather(reference: Any, indices: Any) -> Any:
    return ops.take(reference, indices, axis=0)


def one_hot(indices: Any, num_classes: int) -> Any:
    return ops.one_hot(indices, num_classes)


def slice(x: Any, start: Any, size: Any) -> Any:
    return ops.slice(x, start, size)


def reverse(x: Any, axes: Any) -> Any:
    return ops.flip(x, axes)


def tile(x: Any, n: Any) -> Any:
    return ops.tile(x, n)


def repeat(x: Any, n: int) -> Any:
    """`(batch, features)` to `(batch, n, features)`."""
    return ops.repeat(ops.expand_dims(x, 1), n, 1)


def repeat_elements(x: Any, rep: int, axis: int) -> Any:
    return ops.repeat(x, rep, axis)


def temporal_padding(x: Any, padding: Any = (1, 1)) -> Any:
    return ops.pad(x, ((0, 0), tuple(padding), (0, 0)))


def spatial_2d_padding(
    x: Any, padding: Any = ((1, 1), (1, 1)), data_format: str | None = None
) -> Any:
    widths = [(0, 0), *map(tuple, padding)]
    widths.insert(
        1 if standardize_data_format(data_format) == "channels_first" else len(widths), (0, 0)
    )
    return ops.pad(x, widths)


def spatial_3d_padding(
    x: Any, padding: Any = ((1, 1), (1, 1), (1, 1)), data_format: str | None = None
) -> Any:
    return spatial_2d_padding(x, padding, data_format)


def resize_volumes(
    x: Any, depth_factor: int, height_factor: int, width_factor: int, data_format: str
) -> Any:
    return layers.UpSampling3D((depth_factor, height_factor, width_factor), data_format)(x)


def resize_images(
    x: Any, height_factor: int, width_factor: int, data_format: str, interpolation: str = "nearest"
) -> Any:
    return layers.UpSampling2D((height_factor, width_factor), data_format, interpolation)(x)
