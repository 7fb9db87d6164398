"""Elementwise functions, reductions and products."""

import string
from collections.abc import Callable

from ceras import ops
from ceras.common.types import Axes
from ceras.session import Tensor, TensorLike

_SAME_IN_OPS = (
    "abs all any cast cos dot equal exp greater greater_equal less less_equal log "
    "logsumexp max maximum mean min minimum not_equal prod round sign sin square std "
    "stop_gradient sum var"
)
_OWN = "argmax argmin batch_dot clip cumprod cumsum l2_normalize pow sqrt switch"
__all__ = [*_SAME_IN_OPS.split(), *_OWN.split()]
globals().update({name: getattr(ops, name) for name in _SAME_IN_OPS.split()})


def argmax(x: TensorLike, axis: int = -1) -> Tensor:
    return ops.argmax(x, axis)


def argmin(x: TensorLike, axis: int = -1) -> Tensor:
    return ops.argmin(x, axis)


def cumsum(x: TensorLike, axis: int = 0) -> Tensor:
    return ops.cumsum(x, axis)


def cumprod(x: TensorLike, axis: int = 0) -> Tensor:
    return ops.cumprod(x, axis)


def pow(x: TensorLike, a: TensorLike) -> Tensor:
    return ops.power(x, a)


def sqrt(x: TensorLike) -> Tensor:
    """A negative number gives 0."""
    return ops.sqrt(ops.where(ops.less(x, 0), 0, x))


def clip(x: TensorLike, min_value: TensorLike | None, max_value: TensorLike | None) -> TensorLike:
    """A bound may be None. At a bound the gradient passes whole, and the lower one wins."""
    if max_value is not None:
        x = ops.where(ops.greater(x, max_value), max_value, x)
    return x if min_value is None else ops.where(ops.less(x, min_value), min_value, x)


def l2_normalize(x: TensorLike, axis: Axes | None = None) -> Tensor:
    return ops.multiply(x, ops.rsqrt(ops.maximum(ops.sum(ops.square(x), axis, True), 1e-12)))


def switch(
    condition: TensorLike,
    then_expression: TensorLike | Callable[[], TensorLike],
    else_expression: TensorLike | Callable[[], TensorLike],
) -> Tensor:
    """`condition` lines up with the first axes of the branches, which may be functions."""
    chosen, other = (x() if callable(x) else x for x in (then_expression, else_expression))
    condition = ops.cast(condition, "bool")
    for _ in range(ops.ndim(chosen) - ops.ndim(condition)):
        condition = ops.expand_dims(condition, -1)
    return ops.where(condition, chosen, other)


def batch_dot(x: TensorLike, y: TensorLike, axes: Axes | None = None) -> Tensor:
    """For each sample, sums products over one axis of each; by default those of `dot`."""
    ranks = ops.ndim(x), ops.ndim(y)
    if axes is None:
        axes = -1, -1 if ranks[1] == 2 else -2
    pair = (axes, axes) if isinstance(axes, int) else tuple(axes)
    if len(pair) != 2 or not (pair[0] % ranks[0] > 0 and pair[1] % ranks[1] > 0):
        raise ValueError(
            f"`batch_dot` sums over one axis of each tensor, never the first, but got axes={axes} "
            f"for the shapes {ops.shape(x)} and {ops.shape(y)}. Name two other axes."
        )
    letters = iter(string.ascii_lowercase)
    left, right = (
        "B" + "".join("S" if i == axis % rank else next(letters) for i in range(1, rank))
        for axis, rank in zip(pair, ranks)
    )
    kept = (left + right[1:]).replace("S", "")
    product = ops.einsum(f"{left},{right}->{kept}", x, y)
    return product if len(kept) > 1 else ops.expand_dims(product, 1)
