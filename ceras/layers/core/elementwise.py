"""Layers that pass values on or blank them."""

from typing import Any

from ceras import ops
from ceras.common.types import Nested
from ceras.layers.core.families import MaskPreserving
from ceras.session import Tensor, TensorLike


class Identity(MaskPreserving):
    """Returns its inputs."""

    def call(self, inputs: Nested) -> Nested:
        return inputs


class Masking(MaskPreserving):
    """Masks the time steps whose features all equal `mask_value`, and sets them to zero.

    Shapes: `(batch, time, features)` stays, and the mask is `(batch, time)`.
    """

    def __init__(self, mask_value: TensorLike = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.mask_value = mask_value

    def compute_mask(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        return ops.any(ops.not_equal(inputs, self.mask_value), axis=-1)

    def call(self, inputs: Tensor) -> Tensor:
        return ops.where(self.compute_mask(inputs)[..., None], inputs, 0)
