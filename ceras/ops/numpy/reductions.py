"""Reductions and running totals. `axis` is one axis, several, or `None` for all."""

from ceras.common import dtypes
from ceras.common.types import Axes, DTypeLike
from ceras.graph import reductions, views
from ceras.graph.casts import cast
from ceras.graph.elementwise import apply
from ceras.graph.node import Node
from ceras.graph.shapes import normalize_axes
from ceras.ops.operands import along, in_full_precision
from ceras.session import Tensor, TensorLike, as_node, convert_to_tensor, operation

__all__ = [
    "all",
    "amax",
    "amin",
    "any",
    "argmax",
    "argmin",
    "count_nonzero",
    "cumprod",
    "cumsum",
    "max",
    "mean",
    "min",
    "prod",
    "ptp",
    "std",
    "sum",
    "var",
]


@operation
def sum(x: TensorLike, axis: Axes | None = None, keepdims: bool = False) -> Tensor:
    """The total. Booleans and narrow integers are added in 32 bits."""
    return Tensor(reductions.reduce("add", as_node(x), axis, keepdims))


def _in_dtype(result: Node, dtype: DTypeLike | None) -> Tensor:
    return Tensor(result if dtype is None else cast(result, dtypes.standardize_dtype(dtype)))


@operation
def prod(
    x: TensorLike, axis: Axes | None = None, keepdims: bool = False, dtype: DTypeLike | None = None
) -> Tensor:
    """The product."""
    return _in_dtype(reductions.reduce("mul", as_node(x, dtype), axis, keepdims), dtype)


@operation
def mean(x: TensorLike, axis: Axes | None = None, keepdims: bool = False) -> Tensor:
    """The arithmetic mean, as floats."""
    return Tensor(reductions.mean(as_node(x), axis, keepdims))


def _extreme(
    kind: str, x: TensorLike, axis: Axes | None, keepdims: bool, initial: TensorLike | None
) -> Tensor:
    node = as_node(x)
    if initial is None:
        return Tensor(reductions.reduce(kind, node, axis, keepdims))
    axes = normalize_axes(axis, node.rank)
    widths = [(0, int(number in axes and size == 0)) for number, size in enumerate(node.shape)]
    filled = views.pad(node, widths, reductions.neutral_element(kind, node.dtype))
    result = reductions.reduce(kind, filled, axes, keepdims)
    return Tensor(apply(kind, result, as_node(initial, node.dtype)))


@operation
def max(
    x: TensorLike,
    axis: Axes | None = None,
    keepdims: bool = False,
    initial: TensorLike | None = None,
) -> Tensor:
    """The largest element, or `initial` where that is larger. Ties share the gradient."""
    return _extreme("max", x, axis, keepdims, initial)


@operation
def min(
    x: TensorLike,
    axis: Axes | None = None,
    keepdims: bool = False,
    initial: TensorLike | None = None,
) -> Tensor:
    """The smallest element, or `initial` where that is smaller. Ties share the gradient."""
    return _extreme("min", x, axis, keepdims, initial)


amax = max
amin = min


@operation
def ptp(x: TensorLike, axis: Axes | None = None, keepdims: bool = False) -> Tensor:
    """The largest element less the smallest."""
    x = convert_to_tensor(x)
    return max(x, axis, keepdims) - min(x, axis, keepdims)


def _truth(kind: str, x: TensorLike, axis: Axes | None, keepdims: bool) -> Tensor:
    node = as_node(x, "bool")
    return _extreme(kind, Tensor(node), axis, keepdims, kind == "min" if node.size == 0 else None)


@operation
def all(x: TensorLike, axis: Axes | None = None, keepdims: bool = False) -> Tensor:
    """Whether every element is non-zero."""
    return _truth("min", x, axis, keepdims)


@operation
def any(x: TensorLike, axis: Axes | None = None, keepdims: bool = False) -> Tensor:
    """Whether some element is non-zero."""
    return _truth("max", x, axis, keepdims)


@operation
def count_nonzero(x: TensorLike, axis: Axes | None = None) -> Tensor:
    """How many elements are not zero."""
    return sum(convert_to_tensor(x, "bool"), axis)


def _place_of(kind: str, x: TensorLike, axis: int | None, keepdims: bool) -> Tensor:
    whole = convert_to_tensor(x)
    node, line = along(whole, axis)
    place = reductions.arg_extreme(kind, node, line)
    if keepdims:
        return Tensor(views.reshape(place, (1,) * whole.ndim) if axis is None else place)
    return Tensor(views.reshape(place, (*node.shape[:line], *node.shape[line + 1 :])))


@operation
def argmax(x: TensorLike, axis: int | None = None, keepdims: bool = False) -> Tensor:
    """The index of the first largest element along `axis`, or in the flattened tensor."""
    return _place_of("max", x, axis, keepdims)


@operation
def argmin(x: TensorLike, axis: int | None = None, keepdims: bool = False) -> Tensor:
    """The index of the first smallest element along `axis`, or in the flattened tensor."""
    return _place_of("min", x, axis, keepdims)


def _variance(x: Tensor, axis: Axes | None, keepdims: bool) -> Tensor:
    return mean((x - mean(x, axis, keepdims=True)) ** 2, axis, keepdims)


@operation
def var(x: TensorLike, axis: Axes | None = None, keepdims: bool = False) -> Tensor:
    """The mean squared distance from the mean."""
    x, dtype = in_full_precision(x)
    return _variance(x, axis, keepdims).astype(dtype)


@operation
def std(x: TensorLike, axis: Axes | None = None, keepdims: bool = False) -> Tensor:
    """The square root of `var`."""
    x, dtype = in_full_precision(x)
    return (_variance(x, axis, keepdims) ** 0.5).astype(dtype)


@operation
def cumsum(x: TensorLike, axis: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
    """The running total along `axis`, or of the flattened tensor."""
    return _running("add", *along(x, axis, dtype))


@operation
def cumprod(x: TensorLike, axis: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
    """The running product along `axis`, or of the flattened tensor."""
    return _running("mul", *along(x, axis, dtype))


def _running(kind: str, x: Node, axis: int) -> Tensor:
    return _in_dtype(reductions.accumulate(kind, x, axis), None if x.dtype == "bool" else x.dtype)
