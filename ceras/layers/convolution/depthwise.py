"""Convolutions that filter each channel by itself."""

from typing import Any

from ceras import activations, constraints, initializers, ops, regularizers
from ceras.activations import ActivationLike
from ceras.common.types import Sizes
from ceras.constraints import ConstraintLike
from ceras.initializers import InitializerLike
from ceras.layers.convolution.base import BaseConv
from ceras.layers.core.arguments import as_integer, with_defaults
from ceras.regularizers import RegularizerLike
from ceras.session import Tensor


class _DepthwiseConv(BaseConv):
    def __init__(
        self,
        kernel_size: Sizes,
        strides: Sizes = 1,
        padding: str = "valid",
        depth_multiplier: int = 1,
        data_format: str | None = None,
        dilation_rate: Sizes = 1,
        activation: ActivationLike | None = None,
        use_bias: bool = True,
        depthwise_initializer: InitializerLike | None = "glorot_uniform",
        bias_initializer: InitializerLike | None = "zeros",
        depthwise_regularizer: RegularizerLike | None = None,
        bias_regularizer: RegularizerLike | None = None,
        activity_regularizer: RegularizerLike | None = None,
        depthwise_constraint: ConstraintLike | None = None,
        bias_constraint: ConstraintLike | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(activity_regularizer=activity_regularizer, **kwargs)
        self.depthwise_initializer = initializers.get(depthwise_initializer)
        self.depthwise_regularizer = regularizers.get(depthwise_regularizer)
        self.depthwise_constraint = constraints.get(depthwise_constraint)
        self._set_bias_options(bias_initializer, bias_regularizer, bias_constraint)
        self._set_window(kernel_size, strides, padding, data_format, dilation_rate)
        self.activation, self.use_bias = activations.get(activation), use_bias
        self.depth_multiplier = as_integer("depth_multiplier", depth_multiplier)

    def _add_kernels(self, channels: int) -> int:
        shape = (*self.kernel_size, channels, self.depth_multiplier)
        self.kernel = self._add_configured_weight("kernel", shape, "depthwise")
        return channels * self.depth_multiplier

    def _convolve(self, inputs: Tensor) -> Tensor:
        return ops.depthwise_conv(inputs, self.kernel, **self._window)


class DepthwiseConv1D(_DepthwiseConv):
    """`DepthwiseConv2D` for sequences of shape `(batch, steps, channels)`."""

    rank = 1


@with_defaults(strides=(1, 1), dilation_rate=(1, 1))
class DepthwiseConv2D(_DepthwiseConv):
    """Convolves each channel with `depth_multiplier` filters of its own.

    The other arguments are those of `Conv2D`, with `depthwise_` for `kernel_`. The kernel's shape
    is `(*kernel_size, channels, depth_multiplier)`, and the output has
    `channels * depth_multiplier` channels.
    """

    rank = 2


class _SeparableConv(BaseConv):
    def __init__(
        self,
        filters: int,
        kernel_size: Sizes,
        strides: Sizes = 1,
        padding: str = "valid",
        data_format: str | None = None,
        dilation_rate: Sizes = 1,
        depth_multiplier: int = 1,
        activation: ActivationLike | None = None,
        use_bias: bool = True,
        depthwise_initializer: InitializerLike | None = "glorot_uniform",
        pointwise_initializer: InitializerLike | None = "glorot_uniform",
        bias_initializer: InitializerLike | None = "zeros",
        depthwise_regularizer: RegularizerLike | None = None,
        pointwise_regularizer: RegularizerLike | None = None,
        bias_regularizer: RegularizerLike | None = None,
        activity_regularizer: RegularizerLike | None = None,
        depthwise_constraint: ConstraintLike | None = None,
        pointwise_constraint: ConstraintLike | None = None,
        bias_constraint: ConstraintLike | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(activity_regularizer=activity_regularizer, **kwargs)
        self.depthwise_initializer = initializers.get(depthwise_initializer)
        self.depthwise_regularizer = regularizers.get(depthwise_regularizer)
        self.depthwise_constraint = constraints.get(depthwise_constraint)
        self.pointwise_initializer = initializers.get(pointwise_initializer)
        self.pointwise_regularizer = regularizers.get(pointwise_regularizer)
        self.pointwise_constraint = constraints.get(pointwise_constraint)
        self._set_bias_options(bias_initializer, bias_regularizer, bias_constraint)
        self._set_window(kernel_size, strides, padding, data_format, dilation_rate)
        self.activation, self.use_bias = activations.get(activation), use_bias
        self.filters = as_integer("filters", filters)
        self.depth_multiplier = as_integer("depth_multiplier", depth_multiplier)

    def _add_kernels(self, channels: int) -> int:
        spread = (*self.kernel_size, channels, self.depth_multiplier)
        mixed = (*(1,) * self.rank, channels * self.depth_multiplier, self.filters)
        self.depthwise_kernel = self._add_configured_weight("depthwise_kernel", spread, "depthwise")
        self.pointwise_kernel = self._add_configured_weight("pointwise_kernel", mixed, "pointwise")
        return self.filters

    def _convolve(self, inputs: Tensor) -> Tensor:
        kernels = (self.depthwise_kernel, self.pointwise_kernel)
        return ops.separable_conv(inputs, *kernels, **self._window)


class SeparableConv1D(_SeparableConv):
    """`SeparableConv2D` for sequences of shape `(batch, steps, channels)`."""

    rank = 1


@with_defaults(strides=(1, 1), dilation_rate=(1, 1))
class SeparableConv2D(_SeparableConv):
    """A `DepthwiseConv2D`, then a 1 by 1 convolution that mixes its channels into `filters`.

    The `depthwise_` and `pointwise_` arguments are for those two kernels. The other arguments are
    those of `Conv2D`.
    """

    rank = 2
