"""Pooling over all of space."""

from typing import Any

from ceras import ops
from ceras.common import dtypes
from ceras.layers.core.families import Spatial, Weightless
from ceras.session import Tensor


class _GlobalPooling(Spatial, Weightless):
    def __init__(
        self, data_format: str | None = None, keepdims: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self._set_data_format(data_format)
        self.keepdims = keepdims


class _GlobalMaxPooling(_GlobalPooling):
    def call(self, inputs: Tensor) -> Tensor:
        return ops.max(inputs, self._spatial_axes, self.keepdims)


class _GlobalAveragePooling(_GlobalPooling):
    def call(self, inputs: Tensor) -> Tensor:
        return ops.mean(inputs, self._spatial_axes, self.keepdims)


class GlobalMaxPooling1D(_GlobalMaxPooling):
    """The largest value over time: `(batch, steps, channels)` to `(batch, channels)`."""

    rank = 1


class GlobalMaxPooling2D(_GlobalMaxPooling):
    """The largest value of each channel: `(batch, height, width, channels)` to `(batch, channels)`.

    Args:
        data_format: `"channels_last"` or `"channels_first"`. By default, `image_data_format()`.
        keepdims: Whether the spatial axes stay, with size 1.
    """

    rank = 2


class GlobalMaxPooling3D(_GlobalMaxPooling):
    """`GlobalMaxPooling2D` for volumes of shape `(batch, depth, height, width, channels)`."""

    rank = 3


class GlobalAveragePooling1D(_GlobalAveragePooling):
    """The mean over the steps that are not masked, or 0 if all are.

    Shapes: `(batch, steps, channels)` to `(batch, channels)`.
    """

    rank = 1

    def call(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        if mask is None:
            return super().call(inputs)
        kept = ops.expand_dims(ops.cast(mask, "bool"), self._channel_axis)
        values = ops.cast(ops.where(kept, inputs, 0), dtypes.promote(inputs.dtype, "float32"))
        total, count = (ops.sum(x, self._spatial_axes, self.keepdims) for x in (values, kept))
        return ops.cast(total / ops.maximum(count, 1), self.compute_dtype)

    def compute_mask(self, inputs: Tensor, mask: Tensor | None = None) -> None:
        """The mask ends here, with the time axis."""


class GlobalAveragePooling2D(_GlobalAveragePooling):
    """The mean of each channel. The arguments and shapes are those of `GlobalMaxPooling2D`."""

    rank = 2


class GlobalAveragePooling3D(_GlobalAveragePooling):
    """`GlobalAveragePooling2D` for volumes of shape `(batch, depth, height, width, channels)`."""

    rank = 3
