"""The activations that are not simply an op of the same name."""

import warnings
from typing import TypeVar

from ceras import ops
from ceras.common.types import Axes
from ceras.session import Tensor, TensorLike, convert_to_tensor, operation
from ceras.session.symbolic import adaptable_operation

Value = TypeVar("Value")


def linear(x: Value) -> Value:
    """`x`, unchanged."""
    return x


@adaptable_operation
def relu(
    x: TensorLike,
    negative_slope: float = 0.0,
    max_value: float | None = None,
    threshold: float = 0.0,
) -> Tensor:
    """`x` above `threshold`, up to `max_value`; `negative_slope * (x - threshold)` below it."""
    x = convert_to_tensor(x)
    if negative_slope and max_value is None and not threshold:
        return ops.leaky_relu(x, negative_slope)
    above = ops.threshold(x, threshold, 0) if threshold else ops.relu(x)
    if max_value is not None:
        above = ops.maximum(above, 0) if threshold < 0 else above
        above = ops.where(above >= max_value, max_value, above)
    return above - negative_slope * ops.relu(threshold - x) if negative_slope else above


def gelu(x: TensorLike, approximate: bool = False) -> Tensor:
    """`x` times the normal distribution function of `x`, or of its approximation by `tanh`."""
    return ops.gelu(x, approximate)


def softmax(x: TensorLike, axis: Axes | None = -1) -> Tensor:
    """`exp(x)`, scaled to sum to 1 over one axis, several, or (with None) all."""
    result = ops.softmax(x, axis)
    if isinstance(axis, int) and result.shape[axis] == 1:
        warnings.warn("A softmax over one unit is always 1. Use 'sigmoid' instead.", stacklevel=2)
    return result


def tanh(x: TensorLike) -> Tensor:
    """The hyperbolic tangent."""
    return ops.tanh(x)


def exponential(x: TensorLike) -> Tensor:
    """`exp(x)`."""
    return ops.exp(x)


@operation
def mish(x: TensorLike) -> Tensor:
    """`x * tanh(softplus(x))`."""
    return ops.multiply(x, ops.tanh(ops.softplus(x)))


@operation
def lisht(x: TensorLike) -> Tensor:
    """`x * tanh(x)`."""
    return ops.multiply(x, ops.tanh(x))


@operation
def crelu(x: TensorLike, axis: int = -1) -> Tensor:
    """`relu(x)` and `relu(-x)`, joined along `axis`, whose size doubles."""
    return ops.relu(ops.concatenate([x, ops.negative(x)], axis))
