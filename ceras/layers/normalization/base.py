"""The learned scale and offset that follow a standardisation."""

from collections.abc import Mapping
from typing import Any

from ceras import ops
from ceras.graph import composites
from ceras.graph.shapes import Shape
from ceras.layers.base.layer import Layer
from ceras.layers.core.arguments import as_number, keep_weight_options
from ceras.layers.core.families import along_axes
from ceras.session import Tensor, Variable, as_node


class BaseNormalization(Layer):
    """A subclass passes its constructor's `locals()`.

    Statistics and weights stay in at least 32 bits; only the result has the compute dtype.
    """

    axis: Any
    gamma: Variable | None = None
    beta: Variable | None = None

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        super().__init__(**arguments["kwargs"])
        keep_weight_options(self, arguments)
        self.epsilon = as_number("epsilon", arguments["epsilon"])
        self.center, self.scale = arguments["center"], arguments["scale"]
        self.supports_masking = True

    def _add_gamma_and_beta(self, shape: Shape, scale: bool, center: bool) -> None:
        if scale:
            self.gamma = self._add_configured_weight("gamma", shape, autocast=False)
        if center:
            self.beta = self._add_configured_weight("beta", shape, autocast=False)

    def _standardize(self, x: Any, axes: Any) -> tuple[Tensor, ...]:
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
