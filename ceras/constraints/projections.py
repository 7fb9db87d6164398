"""Functions that the optimizer applies to a weight after each update."""

from typing import Any

from ceras import ops
from ceras.common.configs import Configurable
from ceras.common.settings import settings
from ceras.common.types import Axes
from ceras.session import Tensor, TensorLike


class Constraint(Configurable):
    """Subclasses define `__call__(w)`, which returns the weight's new value."""

    def __call__(self, w: TensorLike) -> Any:
        return w


class NonNeg(Constraint):
    """Sets negative elements to 0."""

    def __call__(self, w: TensorLike) -> Tensor:
        return ops.relu(w)


class _NormConstraint(Constraint):
    axis: Axes | None

    def _wanted(self, norms: Tensor) -> Any:
        raise NotImplementedError

    def __call__(self, w: TensorLike) -> Tensor:
        norms = ops.sqrt(ops.sum(ops.square(w), self.axis, keepdims=True))
        return ops.multiply(w, self._wanted(norms) / (norms + settings.epsilon))


class UnitNorm(_NormConstraint):
    """Scales the L2 norm over `axis` (one or several) to 1."""

    def __init__(self, axis: Axes | None = 0) -> None:
        self.axis = axis

    def _wanted(self, norms: Tensor) -> float:
        return 1.0


class MaxNorm(_NormConstraint):
    """Scales the L2 norm over `axis` (one or several) down to at most `max_value`."""

    def __init__(self, max_value: float = 2, axis: Axes | None = 0) -> None:
        self.max_value = max_value
        self.axis = axis

    def _wanted(self, norms: Tensor) -> Tensor:
        return ops.minimum(norms, self.max_value)


class MinMaxNorm(_NormConstraint):
    """Moves the L2 norm over `axis` the fraction `rate` of the way into the given range."""

    def __init__(
        self,
        min_value: float = 0.0,
        max_value: float = 1.0,
        rate: float = 1.0,
        axis: Axes | None = 0,
    ) -> None:
        self.min_value = min_value
        self.max_value = max_value
        self.rate = rate
        self.axis = axis

    def _wanted(self, norms: Tensor) -> Tensor:
        inside = ops.clip(norms, self.min_value, self.max_value)
        return self.rate * inside + (1 - self.rate) * norms
