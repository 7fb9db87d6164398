"""Transposed convolutions."""

from typing import Any

from ceras import activations, ops
from ceras.activations import ActivationLike
from ceras.common.types import Sizes
from ceras.constraints import ConstraintLike
from ceras.initializers import InitializerLike
from ceras.layers.convolution.base import BaseConv
from ceras.layers.core.arguments import (
    as_integer,
    as_integers,
    with_defaults,
)
from ceras.layers.core.weight_options import WithKernel
from ceras.regularizers import RegularizerLike
from ceras.session import Tensor


class _ConvTranspose(BaseConv, WithKernel):
    def __init__(
        self,
        filters: int,
        kernel_size: Sizes,
        strides: Sizes = 1,
        padding: str = "valid",
        output_padding: Sizes | None = None,
        data_format: str | None = None,
        dilation_rate: Sizes = 1,
        activation: ActivationLike | None = None,
        use_bias: bool = True,
        kernel_initializer: InitializerLike | None = "glorot_uniform",
        bias_initializer: InitializerLike | None = "zeros",
        kernel_regularizer: RegularizerLike | None = None,
        bias_regularizer: RegularizerLike | None = None,
        activity_regularizer: RegularizerLike | None = None,
        kernel_constraint: ConstraintLike | None = None,
        bias_constraint: ConstraintLike | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(activity_regularizer=activity_regularizer, **kwargs)
        self._set_kernel_options(kernel_initializer, kernel_regularizer, kernel_constraint)
        self._set_bias_options(bias_initializer, bias_regularizer, bias_constraint)
        self._set_window(kernel_size, strides, padding, data_format, dilation_rate)
        self.activation, self.use_bias = activations.get(activation), use_bias
        self._refuse_strided_dilation()
        self.filters = as_integer("filters", filters)
        self.output_padding = None
        if output_padding is not None:
            self.output_padding = as_integers("output_padding", output_padding, self.rank, least=0)
            if any(extra >= stride for extra, stride in zip(self.output_padding, self.strides)):
                raise ValueError(
                    f"`output_padding` must be less than the strides {self.strides}, but got "
                    f"{output_padding!r}."
                )

    def _add_kernels(self, channels: int) -> int:
        shape = (*self.kernel_size, self.filters, channels)
        self.kernel = self._add_configured_weight("kernel", shape)
        return self.filters

    def _convolve(self, inputs: Tensor) -> Tensor:
        return ops.conv_transpose(
            inputs, self.kernel, output_padding=self.output_padding, **self._window
        )


class Conv1DTranspose(_ConvTranspose):
    """`Conv2DTranspose` for sequences of shape `(batch, steps, channels)`."""

    rank = 1


@with_defaults(strides=(1, 1), dilation_rate=(1, 1))
class Conv2DTranspose(_ConvTranspose):
    """The transpose of a `Conv2D`: its strides enlarge the image.

    Args:
        padding: `"same"` gives `size * stride` outputs. `"valid"` keeps the window's overhang.
        output_padding: Chooses among the sizes that a strided `Conv2D` would shrink to the
            input's. It is less than the stride.

    The other arguments are those of `Conv2D`. The kernel's shape is
    `(*kernel_size, filters, channels)`.
    """

    rank = 2


class Conv3DTranspose(_ConvTranspose):
    """`Conv2DTranspose` for volumes of shape `(batch, depth, height, width, channels)`."""

    rank = 3

    # In Keras, this layer alone takes `data_format` before `output_padding`.
    def __init__(
        self,
        filters: int,
        kernel_size: Sizes,
        strides: Sizes = (1, 1, 1),
        padding: str = "valid",
        data_format: str | None = None,
        output_padding: Sizes | None = None,
        dilation_rate: Sizes = (1, 1, 1),
        activation: ActivationLike | None = None,
        use_bias: bool = True,
        kernel_initializer: InitializerLike | None = "glorot_uniform",
        bias_initializer: InitializerLike | None = "zeros",
        kernel_regularizer: RegularizerLike | None = None,
        bias_regularizer: RegularizerLike | None = None,
        activity_regularizer: RegularizerLike | None = None,
        kernel_constraint: ConstraintLike | None = None,
        bias_constraint: ConstraintLike | None = None,
        **kwargs: Any,
    ) -> None:
        window = (kernel_size, strides, padding, output_padding, data_format, dilation_rate)
        super().__init__(
            filters,
            *window,
            activation,
            use_bias,
            activity_regularizer=activity_regularizer,
            **kwargs,
        )
        self._set_kernel_options(kernel_initializer, kernel_regularizer, kernel_constraint)
        self._set_bias_options(bias_initializer, bias_regularizer, bias_constraint)
