"""Divisors, multiples and bit patterns."""

from ceras.common import dtypes
from ceras.common.types import DTypeLike
from ceras.graph.casts import bitcast, cast
from ceras.ops.numpy.reductions import any
from ceras.ops.numpy.selection import where
from ceras.ops.operands import promoted
from ceras.session import Tensor, TensorLike, as_node, control_flow, operation

__all__ = ["gcd", "lcm", "view"]


def _magnitudes(x1: TensorLike, x2: TensorLike) -> tuple[Tensor, Tensor]:
    a, b = map(Tensor, promoted(x1, x2))
    if not dtypes.is_integer(a.dtype):
        raise TypeError(f"Only integers have divisors, but got {a.dtype}. Cast to int32.")
    return abs(a), abs(b)


@operation
def gcd(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The greatest common divisor."""

    def euclid(pair: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        a, b = pair
        return where(b == 0, a, b), a % where(b == 0, 1, b)

    a, b = _magnitudes(x1, x2)
    start = where(a > b, a, b), where(a > b, b, a)
    return control_flow.while_loop(lambda pair: any(pair[1]), euclid, start)[0]


@operation
def lcm(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The least common multiple."""
    a, b = _magnitudes(x1, x2)
    divisor = gcd(a, b)
    return a // where(divisor == 0, 1, divisor) * b


@operation
def view(x: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """The bits of `x` read as another dtype of the same width. Below 32 bits, only integers."""
    node = as_node(x)
    dtype = node.dtype if dtype is None else dtypes.standardize_dtype(dtype)
    are_integers = dtypes.is_integer(dtype) and dtypes.is_integer(node.dtype)
    wraps = are_integers and dtypes.itemsize(dtype) == dtypes.itemsize(node.dtype)
    return Tensor(cast(node, dtype) if wraps or dtype == node.dtype else bitcast(node, dtype))
