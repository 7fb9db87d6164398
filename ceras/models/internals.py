"""What the rest of ceras may know of a model's structure beyond its public interface.

`layers.base.internals` has what holds for any layer, and `training.internals` the rest.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ceras.layers import InputLayer
    from ceras.models.model import Model
    from ceras.models.network import Network
    from ceras.models.sequential import Sequential


def is_functional(owner: object) -> bool:
    """Whether it is a model that was given `inputs` and `outputs`."""
    from ceras.models.model import Model

    return isinstance(owner, Model) and owner._is_functional


def required_network(model: Model) -> Network:
    """Like `network_of`, but raises an `AttributeError` for a model without one."""
    if model._call_network is None:
        raise AttributeError(
            f"Model {model.name!r} has no symbolic inputs or outputs. Begin it with `Input`."
        )
    return model._call_network


def input_layer_of(model: Sequential) -> InputLayer | None:
    """The one that it was given or has inferred, which `layers` leaves out."""
    return model._input_layer
