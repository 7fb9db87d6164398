"""Dtype policies, by name and by config."""

from typing import Any

from ceras.common import configs
from ceras.common.policy import DTypePolicy, DTypePolicyMap, Int4DTypePolicy, QuantizedDTypePolicy
from ceras.common.policy import get_policy as get
from ceras.common.types import Config

FloatDTypePolicy = DTypePolicy

__all__ = [
    "DTypePolicy",
    "DTypePolicyMap",
    "FloatDTypePolicy",
    "Int4DTypePolicy",
    "QuantizedDTypePolicy",
    "deserialize",
    "get",
    "serialize",
]


def serialize(dtype_policy: DTypePolicy) -> Config:
    """A policy's class and config, in JSON's types."""
    return configs.serialize(dtype_policy)


def deserialize(config: Config, custom_objects: dict[str, Any] | None = None) -> DTypePolicy:
    """The inverse of `serialize`."""
    return configs.deserialize(config, custom_objects)
