"""The base class of layers that modify one other layer."""

from collections.abc import Mapping
from typing import Any, Self

from ceras.common.registry import CustomObjectScope
from ceras.common.types import Config, Nested
from ceras.layers.base.layer import Layer


class Wrapper(Layer):
    """Holds `layer`, builds it and saves it. A subclass defines `call`."""

    def __init__(self, layer: Layer, **kwargs: Any) -> None:
        if not isinstance(layer, Layer):
            raise ValueError(
                f"{type(self).__name__} wraps a layer, such as `Dense(8)`, but got {layer!r}."
            )
        super().__init__(**kwargs)
        self.layer = layer

    def build(self, input_shape: Nested = None) -> None:
        if not self.layer.built:
            self.layer.build(input_shape)

    @classmethod
    def from_config(
        cls, config: Config, custom_objects: Mapping[str, object] | None = None
    ) -> Self:
        """Makes the wrapper and the layer inside it from what `get_config` returned."""
        with CustomObjectScope(custom_objects):
            return super().from_config(config)
