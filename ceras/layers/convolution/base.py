"""What all convolutions share: the window, the bias and the activation."""

from collections.abc import Callable
from typing import Any

from ceras.common.types import Sizes
from ceras.graph.shapes import Shape
from ceras.layers.base.input_spec import InputSpec
from ceras.layers.core.arguments import as_choice, as_integers
from ceras.layers.core.families import Spatial, along_axes, known_sizes
from ceras.layers.core.weight_options import WithBias
from ceras.session import Tensor


class BaseConv(Spatial, WithBias):
    """A subclass keeps its arguments, creates its kernels and applies them."""

    activation: Callable[[Tensor], Tensor] | None
    use_bias: bool
    _paddings: tuple[str, ...] = ("valid", "same")

    def _set_window(
        self,
        kernel_size: Sizes,
        strides: Sizes,
        padding: str,
        data_format: str | None,
        dilation_rate: Sizes,
    ) -> None:
        self._set_data_format(data_format)
        self.kernel_size = as_integers("kernel_size", kernel_size, self.rank)
        self.strides = as_integers("strides", strides, self.rank)
        self.dilation_rate = as_integers("dilation_rate", dilation_rate, self.rank)
        self.padding = as_choice("padding", padding, self._paddings)

    def _refuse_strided_dilation(self) -> None:
        if max(self.strides) > 1 and max(self.dilation_rate) > 1:
            raise ValueError(
                f"{type(self).__name__} cannot have both strides={self.strides} and "
                f"dilation_rate={self.dilation_rate}. Set one of them to 1."
            )

    @property
    def _window(self) -> dict[str, Any]:
        """The keyword arguments that every convolution op takes."""
        names = ("strides", "padding", "data_format", "dilation_rate")
        return {name: getattr(self, name) for name in names}

    def _add_kernels(self, channels: int) -> int:
        """Creates the kernels for this many input channels. Returns the output's channels."""
        raise NotImplementedError

    def _convolve(self, inputs: Tensor) -> Tensor:
        raise NotImplementedError

    def build(self, input_shape: Shape) -> None:
        (channels,) = known_sizes(input_shape, self._channel_axis)
        filters = self._add_kernels(channels)
        self.bias = self._add_configured_weight("bias", (filters,)) if self.use_bias else None
        self.input_spec = InputSpec(ndim=self.rank + 2, axes={self._channel_axis: channels})

    def call(self, inputs: Tensor) -> Tensor:
        outputs = self._convolve(inputs)
        if self.use_bias and self.bias is not None:
            outputs += along_axes(self.bias, self._channel_axis, outputs.ndim)
        return outputs if self.activation is None else self.activation(outputs)
