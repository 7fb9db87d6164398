"""Normalisation of each sample by its own statistics."""

from typing import Any

from ceras import ops
from ceras.common.types import Axes
from ceras.constraints import ConstraintLike
from ceras.graph.shapes import Shape, normalize_axes, normalize_axis
from ceras.initializers import InitializerLike
from ceras.layers.base.input_spec import InputSpec
from ceras.layers.base.layer import Layer
from ceras.layers.core.arguments import as_axes, as_integer, as_number
from ceras.layers.core.families import MaskPreserving, known_sizes
from ceras.layers.normalization.base import BaseNormalization
from ceras.regularizers import RegularizerLike
from ceras.session import Tensor


class LayerNormalization(BaseNormalization):
    """Standardises each sample over `axis`, then scales it by `gamma` and shifts it by `beta`.

    Args:
        axis: An axis, or a list of them. `gamma` and `beta` have their sizes.
        rms_scaling: Only divides by the standard deviation and scales. It is there to load old
            models; prefer `RMSNormalization`.

    The other arguments are those of `BatchNormalization`.
    """

    def __init__(
        self,
        axis: Axes = -1,
        epsilon: float = 1e-3,
        center: bool = True,
        scale: bool = True,
        beta_initializer: InitializerLike | None = "zeros",
        gamma_initializer: InitializerLike | None = "ones",
        beta_regularizer: RegularizerLike | None = None,
        gamma_regularizer: RegularizerLike | None = None,
        beta_constraint: ConstraintLike | None = None,
        gamma_constraint: ConstraintLike | None = None,
        *,
        rms_scaling: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(epsilon, center, scale, **kwargs)
        self._set_beta_options(beta_initializer, beta_regularizer, beta_constraint)
        self._set_gamma_options(gamma_initializer, gamma_regularizer, gamma_constraint)
        self.axis, self.rms_scaling = as_axes("axis", axis), rms_scaling
        self.autocast = False

    def build(self, input_shape: Shape) -> None:
        self.axis = sorted(normalize_axes(self.axis, len(input_shape)))
        self._add_gamma_and_beta(
            known_sizes(input_shape, self.axis),
            scale=self.scale or self.rms_scaling,
            center=self.center and not self.rms_scaling,
        )

    def call(self, inputs: Tensor) -> Tensor:
        standardized, _, variance = self._standardize(inputs, self.axis)
        if self.rms_scaling:
            standardized = inputs * ops.rsqrt(variance + self.epsilon)
        return self._scale_and_shift(standardized)


class GroupNormalization(BaseNormalization):
    """Standardises each group of channels of a sample over those channels and all of space.

    Args:
        groups: A divisor of the number of channels, or -1 for a group to each channel.

    The other arguments are those of `BatchNormalization`.
    """

    def __init__(
        self,
        groups: int = 32,
        axis: int = -1,
        epsilon: float = 1e-3,
        center: bool = True,
        scale: bool = True,
        beta_initializer: InitializerLike | None = "zeros",
        gamma_initializer: InitializerLike | None = "ones",
        beta_regularizer: RegularizerLike | None = None,
        gamma_regularizer: RegularizerLike | None = None,
        beta_constraint: ConstraintLike | None = None,
        gamma_constraint: ConstraintLike | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(epsilon, center, scale, **kwargs)
        self._set_beta_options(beta_initializer, beta_regularizer, beta_constraint)
        self._set_gamma_options(gamma_initializer, gamma_regularizer, gamma_constraint)
        self.groups = -1 if groups == -1 else as_integer("groups", groups)
        self.axis = as_integer("axis", axis, least=None)
        self.autocast = False

    def build(self, input_shape: Shape) -> None:
        (channels,) = known_sizes(input_shape, self.axis)
        if self.groups == -1:
            self.groups = channels
        if channels % self.groups:
            raise ValueError(
                f"{channels} channels cannot be divided into {self.groups} groups. Choose "
                "`groups` so that it divides the channels."
            )
        self._add_gamma_and_beta((channels,), self.scale, self.center)
        self.input_spec = InputSpec(ndim=len(input_shape), axes={self.axis: channels})

    def call(self, inputs: Tensor) -> Tensor:
        shape, axis = inputs.shape, normalize_axis(self.axis, inputs.ndim)
        split = (*shape[:axis], self.groups, shape[axis] // self.groups, *shape[axis + 1 :])
        others = [other for other in range(1, len(split)) if other != axis]
        standardized, *_ = self._standardize(ops.reshape(inputs, split), others)
        return self._scale_and_shift(ops.reshape(standardized, shape))


class RMSNormalization(Layer):
    """`scale * x / sqrt(mean(x ** 2) + epsilon)` over `axis`, with a learned `scale`."""

    def __init__(self, axis: Axes = -1, epsilon: float = 1e-6, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.axis, self.epsilon = as_axes("axis", axis), as_number("epsilon", epsilon)

    def build(self, input_shape: Shape) -> None:
        self.axis = [self.axis] if isinstance(self.axis, int) else sorted(self.axis)
        shape = known_sizes(input_shape, self.axis)
        self.scale = self.add_weight(shape=shape, initializer="ones", name="scale")

    def call(self, x: Tensor) -> Tensor:
        return ops.rms_normalization(x, self.scale, self.axis, self.epsilon)


class UnitNormalization(MaskPreserving):
    """Scales each sample to a Euclidean length of 1 over `axis`, which may be several."""

    def __init__(self, axis: Axes = -1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.axis = as_axes("axis", axis)

    def call(self, inputs: Tensor) -> Tensor:
        return ops.normalize(inputs, self.axis, epsilon=1e-12)
