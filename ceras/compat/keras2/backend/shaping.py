"""Shapes, and moving values about."""

import math
from collections.abc import Sequence
from typing import Any

from ceras import layers, ops
from ceras.common.settings import standardize_data_format
from ceras.common.types import Axes, ShapeLike, Sizes
from ceras.graph.shapes import public_shape
from ceras.session import Tensor, TensorLike
from ceras.session.tensor_base import TensorBase

_SAME_IN_OPS = "dtype ndim shape stack transpose"
_OWN = (
    "batch_flatten concatenate count_params expand_dims flatten gather int_shape one_hot "
    "permute_dimensions repeat repeat_elements reshape resize_images resize_volumes reverse slice "
    "spatial_2d_padding spatial_3d_padding squeeze temporal_padding tile"
)
__all__ = [*_SAME_IN_OPS.split(), *_OWN.split()]
globals().update({name: getattr(ops, name) for name in _SAME_IN_OPS.split()})


def int_shape(x: TensorLike) -> tuple[int | None, ...]:
    return public_shape(ops.shape(x))


def count_params(x: TensorBase[Any]) -> int:
    return x.size


def reshape(x: TensorLike, shape: ShapeLike) -> Tensor:
    return ops.reshape(x, shape)


def flatten(x: TensorLike) -> Tensor:
    return ops.reshape(x, (-1,))


def batch_flatten(x: TensorLike) -> Tensor:
    rows, *rest = int_shape(x)
    if None in rest:
        return ops.reshape(x, (ops.shape(x)[0], -1))
    return ops.reshape(x, (-1 if rows is None else rows, math.prod(filter(None, rest))))


def expand_dims(x: TensorLike, axis: int = -1) -> Tensor:
    return ops.expand_dims(x, axis)


def squeeze(x: TensorLike, axis: int) -> Tensor:
    return ops.squeeze(x, axis)


def permute_dimensions(x: TensorLike, pattern: Sequence[int]) -> Tensor:
    return ops.transpose(x, pattern)


def concatenate(tensors: Sequence[TensorLike], axis: int = -1) -> Tensor:
    return ops.concatenate(tensors, axis)


def gather(reference: TensorLike, indices: TensorLike) -> Tensor:
    return ops.take(reference, indices, axis=0)


def one_hot(indices: TensorLike, num_classes: int) -> Tensor:
    return ops.one_hot(indices, num_classes)


def slice(x: TensorLike, start: Sequence[int], size: Sequence[int]) -> Tensor:
    return ops.slice(x, start, size)


def reverse(x: TensorLike, axes: Axes) -> Tensor:
    return ops.flip(x, axes)


def tile(x: TensorLike, n: Sizes) -> Tensor:
    return ops.tile(x, n)


def repeat(x: TensorLike, n: int) -> Tensor:
    """`(batch, features)` to `(batch, n, features)`."""
    return ops.repeat(ops.expand_dims(x, 1), n, 1)


def repeat_elements(x: TensorLike, rep: int, axis: int) -> Tensor:
    return ops.repeat(x, rep, axis)


def temporal_padding(x: TensorLike, padding: Sequence[int] = (1, 1)) -> Tensor:
    return ops.pad(x, ((0, 0), tuple(padding), (0, 0)))


def spatial_2d_padding(
    x: TensorLike,
    padding: Sequence[Sequence[int]] = ((1, 1), (1, 1)),
    data_format: str | None = None,
) -> Tensor:
    widths = [(0, 0), *map(tuple, padding)]
    widths.insert(
        1 if standardize_data_format(data_format) == "channels_first" else len(widths), (0, 0)
    )
    return ops.pad(x, widths)


def spatial_3d_padding(
    x: TensorLike,
    padding: Sequence[Sequence[int]] = ((1, 1), (1, 1), (1, 1)),
    data_format: str | None = None,
) -> Tensor:
    return spatial_2d_padding(x, padding, data_format)


def resize_volumes(
    x: TensorLike, depth_factor: int, height_factor: int, width_factor: int, data_format: str
) -> Tensor:
    return layers.UpSampling3D((depth_factor, height_factor, width_factor), data_format)(x)


def resize_images(
    x: TensorLike,
    height_factor: int,
    width_factor: int,
    data_format: str,
    interpolation: str = "nearest",
) -> Tensor:
    return layers.UpSampling2D((height_factor, width_factor), data_format, interpolation)(x)
