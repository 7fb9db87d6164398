"""Linear algebra that needs no matrix decomposition."""

import math

from ceras.common.types import Axes
from ceras.graph.shapes import normalize_axes, sizes_differ
from ceras.ops import numpy as ops
from ceras.ops.differentiation import jvp
from ceras.ops.operands import check_rank, in_full_precision
from ceras.session import Tensor, TensorLike, convert_to_tensor, operation

__all__ = ["jvp", "matrix_power", "norm"]


def _vector_norm(x: Tensor, order: float | None, axis: Axes | None) -> Tensor:
    if order in (None, 2):
        return ops.sqrt(ops.sum(x * x, axis, keepdims=True))
    if order == 0:
        return ops.sum(x != 0, axis, keepdims=True)
    if abs(order) == math.inf:
        return (ops.max if order > 0 else ops.min)(abs(x), axis, keepdims=True)
    return ops.sum(abs(x) ** order, axis, keepdims=True) ** (1 / order)


@operation
def norm(
    x: TensorLike, ord: float | str | None = None, axis: Axes | None = None, keepdims: bool = False
) -> Tensor:
    """The norm of vectors along one axis, or of matrices along two; by default the Euclidean one.

    For vectors `ord` is any number. For matrices it is `"fro"`, 1 or -1 (the largest or smallest
    column sum), or `inf` or `-inf` (the same for rows).
    """
    x, dtype = in_full_precision(x)
    axes = normalize_axes(axis, x.ndim)
    if ord is None and (axis is None or len(axes) <= 2):
        result = _vector_norm(x, 2, axes)
    elif len(axes) == 1 and not isinstance(ord, str):
        result = _vector_norm(x, ord, axes)
    elif len(axes) == 2 and ord == "fro":
        result = _vector_norm(x, 2, axes)
    elif len(axes) == 2 and ord in (1, -1, math.inf, -math.inf):
        summed, compared = axes if abs(ord) == 1 else axes[::-1]
        result = _vector_norm(_vector_norm(x, 1, summed), ord * math.inf, compared)
    else:
        raise ValueError(
            f"ceras has no norm with ord={ord!r} over {len(axes)} axes. Give one axis and a "
            "number, or two axes and 'fro', 1, -1, inf or -inf."
        )
    return (result if keepdims else ops.squeeze(result, axes)).astype(dtype)


@operation
def matrix_power(x: TensorLike, n: int) -> Tensor:
    """The product of `n` copies of each square matrix."""
    x = convert_to_tensor(x)
    check_rank("matrix_power", x, 2)
    if n < 0 or sizes_differ(*x.shape[-2:]):
        raise ValueError(
            f"Cannot raise shape {x.shape} to the power {n}. Give square matrices, and n >= 0."
        )
    if n < 2:
        return x if n else ops.broadcast_to(ops.eye(x.shape[-1], dtype=x.dtype), x.shape)
    even = matrix_power(x @ x, n // 2)
    return even @ x if n % 2 else even
