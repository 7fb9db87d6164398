"""The learned scale and offset that follow a standardisation."""

from typing import Any

from ceras import constraints, initializers, ops, regularizers
from ceras.common.types import Axes
from ceras.constraints import ConstraintLike
from ceras.graph import composites
from ceras.graph.shapes import Shape
from ceras.initializers import InitializerLike
from ceras.layers.base.layer import Layer
from ceras.layers.core.arguments import as_number
from ceras.layers.core.families import along_axes
from ceras.regularizers import RegularizerLike
from ceras.session import Tensor, Variable, as_node


class BaseNormalization(Layer):
    """Statistics and weights stay in at least 32 bits; only the result has the compute dtype."""

    axis: Any
    gamma: Variable | None = None
    beta: Variable | None = None

    def __init__(self, epsilon: float, center: bool, scale: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.epsilon = as_number("epsilon", epsilon)
        self.center, self.scale = center, scale
        self.supports_masking = True

    def _set_gamma_options(
        self,
        initializer: InitializerLike | None,
        regularizer: RegularizerLike | None,
        constraint: ConstraintLike | None,
    ) -> None:
        self.gamma_initializer = initializers.get(initializer)
        self.gamma_regularizer = regularizers.get(regularizer)
        self.gamma_constraint = constraints.get(constraint)

    def _set_beta_options(
        self,
        initializer: InitializerLike | None,
        regularizer: RegularizerLike | None,
        constraint: ConstraintLike | None,
    ) -> None:
        self.beta_initializer = initializers.get(initializer)
        self.beta_regularizer = regularizers.get(regularizer)
        self.beta_constraint = constraints.get(constraint)

    def _add_gamma_and_beta(self, shape: Shape, scale: bool, center: bool) -> None:
        if scale:
            self.gamma = self._add_configured_weight("gamma", shape, autocast=False)
        if center:
            self.beta = self._add_configured_weight("beta", shape, autocast=False)

    def _standardize(self, x: Tensor, axes: Axes) -> tuple[Tensor, ...]:
        """The standardised values, the mean and the variance."""
        return tuple(map(Tensor, composites.standardize(as_node(x), axes, self.epsilon)))

    def _scale_and_shift(
        self, standardized: Tensor, scale: bool = True, center: bool = True
    ) -> Tensor:
        outputs = standardized
        if scale and self.gamma is not None:
            outputs *= along_axes(self.gamma, self.axis, outputs.ndim)
        if center and self.beta is not None:
            outputs += along_axes(self.beta, self.axis, outputs.ndim)
        return ops.cast(outputs, self.compute_dtype)
