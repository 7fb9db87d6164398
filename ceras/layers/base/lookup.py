"""Layers to and from their configs."""

from collections.abc import Mapping
from typing import Any

from ceras.common import configs
from ceras.common.hooks import adaptable
from ceras.common.types import Config
from ceras.layers.base.layer import Layer


@adaptable
def serialize(layer: Layer) -> dict[str, Any]:
    """A layer's class and config, in JSON's types."""
    return configs.serialize(layer)


@adaptable
def deserialize(config: Config, custom_objects: Mapping[str, Any] | None = None) -> Any:
    """The layer that `serialize` described."""
    return configs.deserialize(config, custom_objects, "layers")
