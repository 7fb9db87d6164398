"""Quantised models. They give the file's results, but no kernel is specialised for 8 bits."""

from collections.abc import Sequence
from typing import Any

from ceras import ops
from ceras.graph.shapes import normalize_axis, with_size
from ceras.interop.onnx_import.operators.table import DTYPES, operator
from ceras.interop.onnx_import.operators.windows import conv
from ceras.session import Tensor


def _spread(values: Tensor, x: Tensor, axis: int, block_size: int = 0) -> Tensor:
    """One value for all, for each place along `axis`, or for each block, lined up with `x`."""
    if values.size == 1:
        return ops.reshape(values, ())
    axis = normalize_axis(axis, x.ndim)
    if block_size:
        return ops.repeat(values, block_size, axis)[(slice(None),) * axis + (slice(x.shape[axis]),)]
    return ops.reshape(values, with_size((1,) * x.ndim, axis, -1)) if values.ndim == 1 else values


def _centred(x: Tensor, zero: Tensor | None, axis: int, block_size: int = 0) -> Tensor:
    wide = ops.cast(x, "int32")
    return wide if zero is None else wide - _spread(zero, x, axis, block_size)


@operator("QuantizeLinear")
def quantize(
    x: Tensor,
    scale: Tensor,
    zero: Tensor | None = None,
    /,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,
) -> Tensor:
    """Integers always saturate: `saturate` concerns only the 8-bit floats, which are refused."""
    dtype = DTYPES[precision] if precision else scale.dtype
    steps = ops.cast(x, dtype) / ops.cast(_spread(scale, x, axis, block_size), dtype)
    steps = ops.cast(ops.round(steps), "float32")
    if zero is None:
        return ops.cast(steps, DTYPES[output_dtype] if output_dtype else "uint8")
    return ops.cast(steps + _spread(zero, x, axis, block_size), zero.dtype)


@operator("DequantizeLinear")
def dequantize(
    x: Tensor,
    scale: Tensor,
    zero: Tensor | None = None,
    /,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Tensor:
    steps = ops.cast(_centred(x, zero, axis, block_size), "float32")
    y = steps * _spread(scale, x, axis, block_size)
    return ops.cast(y, DTYPES[output_dtype] if output_dtype else scale.dtype)


@operator("DynamicQuantizeLinear")
def quantize_to_range(x: Tensor, /) -> tuple[Tensor, ...]:
    low, high = ops.min(x, initial=0), ops.max(x, initial=0)
    scale = ops.where(high == low, 1, (high - low) / 255)
    zero = ops.cast(ops.round(-low / scale), "uint8")
    return quantize(x, scale, zero), scale, zero


@operator("MatMulInteger")
def integer_matmul(
    a: Tensor, b: Tensor, a_zero: Tensor | None = None, b_zero: Tensor | None = None, /
) -> Tensor:
    return ops.matmul(_centred(a, a_zero, -2), _centred(b, b_zero, -1))


@operator("ConvInteger")
def integer_conv(
    x: Tensor,
    weights: Tensor,
    x_zero: Tensor | None = None,
    weights_zero: Tensor | None = None,
    /,
    *,
    group: int = 1,
    kernel_shape: Sequence[int] | None = None,
    **sliding: Any,
) -> Tensor:
    operands = _centred(x, x_zero, 1), _centred(weights, weights_zero, 0)
    return conv(*operands, group=group, kernel_shape=kernel_shape, **sliding)
