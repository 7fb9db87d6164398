"""Dtype policies: which dtype a layer stores its weights in, and which it computes in."""

from __future__ import annotations

from typing import Any, TypeAlias

from ceras.common import registry
from ceras.common.dtypes import standardize_dtype, standardize_input_dtype
from ceras.common.hooks import adaptable
from ceras.common.settings import settings
from ceras.common.types import Config, DTypeLike


class DTypePolicy:
    """A pair of dtypes for a layer.

    Args:
        name: A dtype, used for both weights and arithmetic; or `"mixed_float16"` or
            `"mixed_bfloat16"`, which keep the weights in float32.
    """

    def __init__(self, name: str | None = None) -> None:
        self.name: str = global_policy().name if name is None else name
        if self.name in ("mixed_float16", "mixed_bfloat16"):
            self.compute_dtype, self.variable_dtype = self.name.removeprefix("mixed_"), "float32"
        else:
            self.compute_dtype = self.variable_dtype = standardize_input_dtype(self.name)

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name}

    @classmethod
    @adaptable
    def from_config(cls, config: dict[str, Any]) -> DTypePolicy:
        return cls(**config)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DTypePolicy) and other.name == self.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f'<DTypePolicy "{self.name}">'


DTypePolicyLike: TypeAlias = DTypePolicy | DTypeLike | Config
"""A policy, its name or its config; or a dtype. It is what a layer takes as `dtype`."""

registry.register("", {"DTypePolicy": DTypePolicy, "FloatDTypePolicy": DTypePolicy})
_global_policy: DTypePolicy | None = None


def global_policy() -> DTypePolicy:
    """The policy of layers that are given no `dtype`."""
    return _global_policy or DTypePolicy(settings.floatx)


def set_global_policy(policy: DTypePolicy | str | None) -> None:
    """Sets the policy of layers created from now on. `None` restores the default."""
    global _global_policy
    _global_policy = None if policy is None else get_policy(policy)


def get_policy(identifier: DTypePolicyLike | None) -> DTypePolicy:
    if identifier is None:
        return global_policy()
    if isinstance(identifier, DTypePolicy):
        return identifier
    if isinstance(identifier, dict):
        return DTypePolicy(identifier["config"]["name"])
    return DTypePolicy(identifier if isinstance(identifier, str) else standardize_dtype(identifier))
