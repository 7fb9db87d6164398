"""Which of a layer's variables each saved array belongs to.

A file lists trainable weights first. So the order within an inner model depends on what was frozen
when it was saved, which the model that loads it need not know.
"""

from collections import defaultdict
from collections.abc import Iterator

from ceras.common.tracking import unique
from ceras.layers import Layer, Wrapper
from ceras.layers.base.internals import is_learnable
from ceras.layers.recurrent import TimeDistributed
from ceras.models import Model
from ceras.saving.legacy.entries import current_name
from ceras.saving.legacy.h5_layout import Saved
from ceras.session import Variable


def written_order(layer: Layer) -> list[Variable]:
    return layer.trainable_weights + layer.non_trainable_weights


def saved_order(layer: Layer, saved: Saved) -> list[Variable]:
    """The likeliest order that fits the arrays, or else the one that the layer would write."""
    fitting = (order for order in _orders(layer, saved) if _fits(order, saved))
    return next(fitting, None) or written_order(layer)


def _orders(layer: Layer, saved: Saved) -> Iterator[list[Variable]]:
    weights = layer.weights
    if len(weights) != len(saved):
        return
    yield _by_layer_names(layer, saved)
    yield sorted(weights, key=lambda variable: not variable.trainable)
    yield sorted(weights, key=lambda variable: not is_learnable(variable))
    yield weights


def _fits(order: list[Variable], saved: Saved) -> bool:
    # All four weights of a batch normalisation have one shape, so their names must decide.
    return len(order) == len(saved) and all(
        variable.shape == array.shape
        and ("moving_" not in name.rpartition("/")[2] or "moving_" in variable.name)
        for variable, (name, array) in zip(order, saved)
    )


def _members(layer: Layer) -> list[Layer]:
    """The layers with weights in a model and in its inner models."""
    if isinstance(layer, Model):
        return unique(member for inner in layer.layers for member in _members(inner))
    if isinstance(layer, (Wrapper, TimeDistributed)) and isinstance(layer.layer, Model):
        return _members(layer.layer)
    return [layer] if layer.weights else []


def _by_layer_names(layer: Layer, saved: Saved) -> list[Variable]:
    """Nothing, unless the path of each array names one of the inner layers."""
    members = _members(layer)
    by_name = {member.name: member for member in members}
    if members == [layer] or len(by_name) < len(members):
        return []
    places: dict[str, list[int]] = defaultdict(list)
    for place, (path, _) in enumerate(saved):
        scopes = path.split("/")[:-1]
        # The name of a layer may itself have held slashes.
        runs = (scopes[a:b] for a in range(len(scopes)) for b in range(len(scopes), a, -1))
        names = (current_name("/".join(run)) for run in runs)
        places[next((name for name in names if name in by_name), "")].append(place)
    found: dict[int, Variable] = {}
    for name, member in by_name.items():
        if len(places[name]) != len(member.weights):
            return []
        found |= zip(places[name], saved_order(member, [saved[x] for x in places[name]]))
    return [found[place] for place in sorted(found)]
