"""The layers for what DLPrimitives has and Keras lacks. Images have their channels last.

Saved models name these classes and their arguments, so both must stay.
"""

import math
from collections.abc import Sequence
from typing import Any

from ceras import activations, initializers, ops
from ceras.activations import ActivationLike
from ceras.common import dtypes, registry
from ceras.common.types import Sizes
from ceras.graph import composites, products
from ceras.graph.shapes import UNKNOWN, Shape
from ceras.graph.windows import Window
from ceras.initializers import InitializerLike
from ceras.layers import BatchNormalization, Layer, Wrapper
from ceras.layers.base.internals import drop_weight
from ceras.layers.convolution.base import BaseConv
from ceras.layers.core.families import Weightless
from ceras.ops.image.taps import FILTERS, filter_taps, nearest_taps, resample
from ceras.ops.nn.layout import window_over
from ceras.ops.nn.pooling import window_means
from ceras.session import Tensor, as_node

_STORED_AXES = {2: (1, 0), 4: (2, 3, 1, 0)}


def stored_axes(rank: int) -> tuple[int, ...]:
    """The transpose that takes a parameter from its layout in DLPrimitives to that in a layer."""
    return _STORED_AXES.get(rank, tuple(range(rank)))


def file_axes(rank: int) -> tuple[int, ...]:
    """The inverse of `stored_axes`."""
    return tuple(map(stored_axes(rank).index, range(rank)))


class Parameter(Layer):
    """Gives a weight. It ignores its input, which only ties it into the network.

    The weight is laid out like a kernel of its rank, so that other layers can share it.
    """

    def __init__(
        self,
        shape: Sequence[int],
        value_dtype: str = "float32",
        is_learned: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.shape, self.value_dtype, self.is_learned = tuple(shape), value_dtype, is_learned

    def build(self, input_shape: Shape) -> None:
        shape = [self.shape[axis] for axis in stored_axes(len(self.shape))]
        self.value = self.add_weight(
            shape, "zeros", self.value_dtype, trainable=self.is_learned, name="value"
        )

    def call(self, inputs: Tensor) -> Tensor:
        return ops.transpose(self.value, file_axes(len(self.shape)))


class Objective(Weightless):
    """Passes its input on, and adds `weight` times its sum to the loss."""

    def __init__(self, weight: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.weight = weight

    def call(self, inputs: Tensor) -> Tensor:
        total = ops.sum(ops.cast(inputs, dtypes.promote(inputs.dtype, "float32")))
        self.add_loss(total * self.weight)
        return inputs


class Tied(Wrapper):
    """A layer with some weights of other layers. A tie is `[attribute, owner, its attribute]`."""

    def __init__(self, layer: Layer, ties: list[list[Any]], **kwargs: Any) -> None:
        super().__init__(layer, **kwargs)
        self.ties = ties

    def build(self, input_shape: Shape | None = None) -> None:
        super().build(input_shape)
        for attribute, owner, owners_attribute in self.ties:
            own, shared = getattr(self.layer, attribute), getattr(owner, owners_attribute)
            # Not `setattr`, which would move the weight behind the layer's others.
            vars(self.layer)[attribute] = shared
            drop_weight(self.layer, own)

    def call(self, inputs: Tensor) -> Tensor:
        return self.layer(inputs)


class UnbiasedBatchNormalization(BatchNormalization):
    """Its moving variance follows the unbiased variance of each batch, as in PyTorch.

    `use_global_stats` says whether training uses the moving statistics and leaves them alone. With
    None, it does when the layer is not `trainable`.
    """

    def __init__(
        self,
        axis: int = -1,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        use_global_stats: bool | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(axis, momentum, epsilon, center, scale, **kwargs)
        self.use_global_stats = use_global_stats

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:  # type: ignore[override]
        is_fixed = not self.trainable if self.use_global_stats is None else self.use_global_stats
        if is_fixed or not training:
            return super().call(inputs, False)
        axes = [axis for axis in range(inputs.ndim) if axis != self.axis % inputs.ndim]
        standardized, mean, variance = self._standardize(inputs, axes)
        count = math.prod(inputs.shape[axis] for axis in axes)
        correction = 1 if count is UNKNOWN else count / max(count - 1, 1)
        pairs = (self.moving_mean, mean), (self.moving_variance, variance * correction)
        for average, value in pairs:
            average.assign(average * self.momentum + ops.ravel(value) * (1 - self.momentum))
        return self._scale_and_shift(standardized)


class GroupedConv2DTranspose(BaseConv):
    """A `Conv2DTranspose` without padding that can have groups, and strides with dilation."""

    rank = 2

    def __init__(
        self,
        filters: int,
        kernel_size: Sizes,
        strides: Sizes = 1,
        output_padding: Sequence[int] = (0, 0),
        dilation_rate: Sizes = 1,
        groups: int = 1,
        activation: ActivationLike | None = None,
        use_bias: bool = True,
        kernel_initializer: InitializerLike = "glorot_uniform",
        bias_initializer: InitializerLike = "zeros",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.kernel_initializer = initializers.get(kernel_initializer)
        self.bias_initializer = initializers.get(bias_initializer)
        self._set_window(kernel_size, strides, "valid", "channels_last", dilation_rate)
        self.activation, self.use_bias = activations.get(activation), use_bias
        self.filters, self.output_padding, self.groups = filters, tuple(output_padding), groups

    def _add_kernels(self, channels: int) -> int:
        shape = (*self.kernel_size, self.filters // self.groups, channels)
        self.kernel = self._add_configured_weight("kernel", shape)
        return self.filters

    def _convolve(self, inputs: Tensor) -> Tensor:
        x, kernel = as_node(inputs), as_node(self.kernel)
        window = window_over(x, self.kernel_size, self.strides, "valid", self.dilation_rate)
        axes = zip(x.shape[1:3], self.strides, window.spans, self.output_padding)
        space = tuple((length - 1) * stride + span + extra for length, stride, span, extra in axes)
        return Tensor(products.conv_input_gradient(x, kernel, window, self.groups, space))


class PaddedPooling2D(Weightless):
    """Pooling with `((top, bottom), (left, right))` of padding, which is in no maximum or mean."""

    def __init__(
        self,
        mode: str,
        pool_size: Sequence[int],
        strides: Sequence[int],
        padding: Sequence[Sequence[int]],
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.mode, self.pool_size, self.strides = mode, tuple(pool_size), tuple(strides)
        self.padding: Any = tuple(map(tuple, padding))

    def call(self, inputs: Tensor) -> Tensor:
        window = Window(self.pool_size, self.strides, (1, 1), self.padding)
        pool = composites.max_pool if self.mode == "max" else window_means
        return Tensor(pool(as_node(inputs), window))


class Interpolation2D(Weightless):
    """Resizes to `size`. Along each axis, output `i` lies at `(i + shift) * step` in the input.

    Input pixel `j` reaches from `j` to `j + 1`. With `is_linear`, the two nearest are blended;
    `align_corners` then puts pixel `j` at `j` exactly.
    """

    def __init__(
        self,
        size: Sequence[int],
        steps: Sequence[float],
        shift: float = 0.0,
        is_linear: bool = False,
        align_corners: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.size, self.steps, self.shift = tuple(size), tuple(steps), shift
        self.is_linear, self.align_corners = is_linear, align_corners

    def _resized(self, x: Tensor, axis: int, count: int, step: float) -> Tensor:
        places = (ops.arange(count, dtype="float32") + self.shift) * step
        if not self.is_linear:
            return resample(x, axis, nearest_taps(ops.floor(places), x.shape[axis]))
        centres = places if self.align_corners else places - 0.5
        taps = filter_taps(centres, x.shape[axis], FILTERS["bilinear"], "repeat")
        return resample(x, axis, taps).astype(x.dtype)

    def call(self, inputs: Tensor) -> Tensor:
        for axis, (count, step) in enumerate(zip(self.size, self.steps), 1):
            inputs = self._resized(inputs, axis, count, step)
        return inputs


_CLASSES = (
    GroupedConv2DTranspose,
    Interpolation2D,
    Objective,
    PaddedPooling2D,
    Parameter,
    Tied,
    UnbiasedBatchNormalization,
)
registry.register("interop.dlprimitives", {cls.__name__: cls for cls in _CLASSES})
