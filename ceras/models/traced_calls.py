"""Calling a network outside `fit` and `predict`, without running the Python of every layer again.

That is safe while all its layers are ceras's own and unchanged: their calls then do nothing but
build nodes. The result is as lazy as ever, and has its gradient, its mask and its logits.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from ceras.common import configs, tree
from ceras.common.cache import BoundedCache
from ceras.common.settings import settings
from ceras.common.tracking import last_assignment, unique
from ceras.common.types import Nested
from ceras.graph.calls import GraphCall
from ceras.graph.graph import ClosedGraph
from ceras.graph.origin import current_origin
from ceras.graph.results import results_of
from ceras.layers import Layer
from ceras.layers.base.calling import call_context
from ceras.layers.base.internals import flatten_layers, network_of, reads_on_host
from ceras.ops.nn.logits import logits_of, with_logits
from ceras.session import Tensor, as_node
from ceras.session.engine import engine
from ceras.session.scopes import context, flags_hold
from ceras.session.storage import data_node
from ceras.session.tracing import filled, trace

if TYPE_CHECKING:
    from ceras.models.network import Network

_MOST_TRACES, _MOST_SEEN = 16, 256
_NOT_CALLED = ("initializer", "constraint", "regularizer")
"""How the names end of the attributes that a layer's call does not use."""


def _is_users_code(value: object) -> bool:
    is_code = callable(value) and not isinstance(value, Layer)
    return is_code and not str(getattr(value, "__module__", "")).startswith("ceras.")


def _only_builds_nodes(layer: Layer) -> bool:
    if not configs.is_built_in(type(layer)) or reads_on_host(layer) or layer.activity_regularizer:
        return False
    used = [value for name, value in vars(layer).items() if not name.endswith(_NOT_CALLED)]
    parts = [
        layer.call,
        *(x for value in used for x in (value if type(value) is list else [value])),
    ]
    network = network_of(layer)
    return not any(map(_is_users_code, parts)) and (network is None or _has_own_ops(network))


def _has_own_ops(network: Network) -> bool:
    parts = ([x.operation, x.args, x.kwargs] for x in network.calls)
    return not any(map(_is_users_code, tree.flatten([*parts])))


class _TracedCall:
    def __init__(self, network: Network, inputs: list[Tensor]) -> None:
        def with_what_they_carry(stand_ins: list[Tensor]) -> Nested:
            outputs = tree.flatten(network.run(stand_ins))
            return [(x, x._keras_mask, logits_of(x)) for x in outputs]

        self.traced = traced = trace(with_what_they_carry, [(x.shape, x.dtype) for x in inputs])
        parameters = [*traced.arguments, *traced.variables.values(), *traced.constants]
        graph = ClosedGraph(parameters, [*traced.assignments.values(), *traced.outputs])
        self._call = GraphCall(graph, traced.named)

    def outputs(self, inputs: list[Tensor]) -> list[Tensor]:
        traced = self.traced
        constants = map(data_node, traced.constants.values())
        node = self._call(*map(as_node, inputs), *map(engine.read, traced.variables), *constants)
        results = results_of(node)
        for cell, result in zip(traced.assignments, results):
            engine.write(cell, result)
        outputs = []
        for output, mask, logits in filled(traced.outline, results[len(traced.assignments) :]):
            outputs.append(Tensor(output) if logits is None else with_logits(output, logits))
            outputs[-1]._keras_mask = mask and Tensor(mask)
        return outputs


class TracedCalls:
    """Those of one network."""

    def __init__(self) -> None:
        self._layers: list[Layer] = []
        self._state: list[tuple[int, Any]] | None = None
        self._is_safe = False
        self._calls: BoundedCache[_TracedCall] = BoundedCache(_MOST_TRACES)
        self._seen: BoundedCache[bool] = BoundedCache(_MOST_SEEN)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return TracedCalls, ()

    def _present_state(self) -> list[tuple[int, Any]]:
        return [(last_assignment(layer), type(layer).call) for layer in self._layers]

    def _forget_if_changed(self, network: Network) -> None:
        if self._present_state() != self._state:
            self._layers = unique(x for layer in network.layers for x in flatten_layers(layer))
            self._is_safe = all(map(_only_builds_nodes, self._layers)) and _has_own_ops(network)
            self._state = self._present_state()
            self._calls.clear()

    def _call_for(self, network: Network, inputs: list[Any]) -> _TracedCall | None:
        if context.scope is not None or context.open_tapes or settings.checks_numerics:
            return None
        if not all(isinstance(x, Tensor) and x._keras_mask is None for x in inputs):
            return None
        self._forget_if_changed(network)
        if not self._is_safe or any(logits_of(x) is not None for x in inputs):
            return None
        defaults = settings.floatx, settings.epsilon, settings.image_data_format
        mode = call_context.training, current_origin().scope, context.compute_dtype, defaults
        key: Hashable = mode, *((x.shape, x.dtype) for x in inputs)
        call = self._calls.find(key)
        if call is not None and flags_hold(call.traced.flags):
            return call
        # A trace costs more than a plain call, so shapes that never come again get none.
        is_new = self._seen.find(mode) and not self._seen.find(key)
        self._seen.put(mode, True)
        self._seen.put(key, True)
        if is_new:
            return None
        try:
            self._calls.put(key, call := _TracedCall(network, inputs))
        except (TypeError, AttributeError):  # It needs values, or gives more than tensors.
            self._is_safe, call = False, None
        self._state = self._present_state()
        return call

    def run(self, network: Network, inputs: list[Any]) -> Any:
        """What `network.run(inputs)` gives."""
        if (call := self._call_for(network, inputs)) is None:
            return network.run(inputs)
        return tree.pack_sequence_as(network.output, call.outputs(inputs))
