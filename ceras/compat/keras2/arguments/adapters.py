"""The old arguments that take more than a new name. Each function gets today's method first."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

import numpy as np

from ceras import layers, ops
from ceras.common import registry, tree
from ceras.compat.keras2.spellings import warn
from ceras.layers import Layer
from ceras.layers.preprocessing.adapting import batches_of
from ceras.layers.recurrent.cell import GatedCell
from ceras.session import Tensor

Result = TypeVar("Result")


def adapt(
    original: Callable[..., None],
    layer: Layer,
    data: Iterable[object],
    batch_size: int | None = None,
    steps: int | None = None,
) -> None:
    warn("adapt(batch_size=, steps=)", "Pass just the samples to learn from.")
    original(layer, batches_of(data, steps, (batch_size or 32) if steps else None))


def from_config(
    original: Callable[..., Result],
    cls: type,
    config: Mapping[str, object],
    custom_objects: Mapping[str, object] | None,
) -> Result:
    with registry.CustomObjectScope(custom_objects):
        return original(cls, config)


def get_initial_state(
    original: Callable[..., list[Tensor]],
    layer: layers.RNN | GatedCell | layers.StackedRNNCells,
    inputs: Tensor | None = None,
    batch_size: int | None = None,
    dtype: str | None = None,
) -> Tensor | list[Tensor]:
    warn("get_initial_state(inputs=, dtype=)", "Pass only `batch_size`.")
    if inputs is not None:
        batch_size = tree.flatten(inputs)[0].shape[0]
    states = original(layer, batch_size)
    if dtype is not None:
        states = tree.map_structure(lambda x: ops.cast(x, dtype), states)
    # A cell with one state gave it without a list.
    is_single = not isinstance(layer, layers.RNN) and not tree.is_nested(layer.state_size)
    return states[0] if is_single else states


def reset_states(
    original: Callable[..., None], layer: layers.RNN, states: Iterable[np.ndarray] | None
) -> None:
    if states is None:
        return original(layer)
    warn("reset_states(states)", "Assign to each of `layer.states`.")
    variables, values = tree.flatten(layer.states or []), tree.flatten(states)
    if (wanted := [x.shape for x in variables]) != (given := [np.shape(x) for x in values]):
        raise ValueError(
            f"Layer {layer.name!r} keeps states of shapes {wanted}, but got {given}. Only a "
            "stateful layer that is built has any."
        )
    for variable, value in zip(variables, values):
        variable.assign(value)
