"""Reductions that leave out NaN."""

import math
from collections.abc import Callable

from ceras.common import dtypes
from ceras.common.types import Axes, DTypeLike
from ceras.ops.numpy import reductions
from ceras.ops.numpy.logic import isnan
from ceras.ops.numpy.selection import where
from ceras.ops.operands import in_full_precision
from ceras.session import Tensor, TensorLike, convert_to_tensor, operation

__all__ = [
    "nanargmax",
    "nanargmin",
    "nancumprod",
    "nancumsum",
    "nanmax",
    "nanmean",
    "nanmin",
    "nanprod",
    "nanstd",
    "nansum",
    "nanvar",
]


def _filled(x: TensorLike, fill: float) -> Tensor:
    x = convert_to_tensor(x)
    return where(isnan(x), fill, x) if dtypes.is_float(x.dtype) else x


def _extreme(
    reduction: Callable[..., Tensor],
    x: TensorLike,
    axis: Axes | None,
    keepdims: bool,
    fill: float,
    missing: float,
) -> Tensor:
    x = convert_to_tensor(x)
    result = reduction(_filled(x, fill), axis, keepdims)
    if not dtypes.is_float(x.dtype):
        return result
    return where(reductions.all(isnan(x), axis, keepdims), missing, result)


@operation
def nanmax(x: TensorLike, axis: Axes | None = None, keepdims: bool = False) -> Tensor:
    """`max` of the elements that are not NaN, or NaN if there are none."""
    return _extreme(reductions.max, x, axis, keepdims, -math.inf, math.nan)


@operation
def nanmin(x: TensorLike, axis: Axes | None = None, keepdims: bool = False) -> Tensor:
    """`min` of the elements that are not NaN, or NaN if there are none."""
    return _extreme(reductions.min, x, axis, keepdims, math.inf, math.nan)


@operation
def nanargmax(x: TensorLike, axis: int | None = None, keepdims: bool = False) -> Tensor:
    """`argmax` among the elements that are not NaN, or -1 if there are none."""
    return _extreme(reductions.argmax, x, axis, keepdims, -math.inf, -1)


@operation
def nanargmin(x: TensorLike, axis: int | None = None, keepdims: bool = False) -> Tensor:
    """`argmin` among the elements that are not NaN, or -1 if there are none."""
    return _extreme(reductions.argmin, x, axis, keepdims, math.inf, -1)


@operation
def nansum(x: TensorLike, axis: Axes | None = None, keepdims: bool = False) -> Tensor:
    """`sum` with NaN as 0."""
    return reductions.sum(_filled(x, 0), axis, keepdims)


@operation
def nanprod(x: TensorLike, axis: Axes | None = None, keepdims: bool = False) -> Tensor:
    """`prod` with NaN as 1."""
    return reductions.prod(_filled(x, 1), axis, keepdims)


@operation
def nancumsum(x: TensorLike, axis: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
    """`cumsum` with NaN as 0."""
    return reductions.cumsum(_filled(x, 0), axis, dtype)


@operation
def nancumprod(x: TensorLike, axis: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
    """`cumprod` with NaN as 1."""
    return reductions.cumprod(_filled(x, 1), axis, dtype)


@operation
def nanmean(x: TensorLike, axis: Axes | None = None, keepdims: bool = False) -> Tensor:
    """`mean` of the elements that are not NaN."""
    x, dtype = in_full_precision(x)
    return (nansum(x, axis, keepdims) / reductions.sum(~isnan(x), axis, keepdims)).astype(dtype)


@operation
def nanvar(x: TensorLike, axis: Axes | None = None, keepdims: bool = False) -> Tensor:
    """`var` of the elements that are not NaN."""
    x, dtype = in_full_precision(x)
    known = ~isnan(x)
    squares = where(known, x - nanmean(x, axis, keepdims=True), 0) ** 2
    total = reductions.sum(squares, axis, keepdims)
    return (total / reductions.sum(known, axis, keepdims)).astype(dtype)


@operation
def nanstd(x: TensorLike, axis: Axes | None = None, keepdims: bool = False) -> Tensor:
    """`std` of the elements that are not NaN."""
    x, dtype = in_full_precision(x)
    return (nanvar(x, axis, keepdims) ** 0.5).astype(dtype)
