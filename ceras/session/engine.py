"""The engine owns the device, runs pending work, and caches plans. `Session` is its public face."""

import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, Protocol

import numpy as np

from ceras.common.cache import BoundedCache
from ceras.common.settings import settings
from ceras.common.weak import WeakValues
from ceras.graph.assumptions import Values
from ceras.graph.graph import ClosedGraph
from ceras.graph.interpreter import interpret
from ceras.graph.leaves import Data
from ceras.graph.naming import SizeHistory
from ceras.graph.node import Node, topological
from ceras.graph.sizes import surely_equal
from ceras.runtime.device import NO_NAMES, Device, Executable
from ceras.runtime.selection import choose_device
from ceras.session.expression import Expression
from ceras.session.faults import Faults
from ceras.session.handles import Handle
from ceras.session.history import histories
from ceras.session.numerics import compile_graph
from ceras.session.scopes import context
from ceras.session.storage import Cell, Value, cells, data_node, is_trainable

Run = Callable[[Sequence[Any]], list[Any]]
"""An executable, with the values of its named sizes."""
_PLAN_CAPACITY = 128
_MOST_PENDING_ASSIGNMENTS = 8
"""A variable that is assigned more often than this is in a loop that reads nothing."""
_DEEPEST_IDLE_CHAIN = 256


class Recorder(Protocol):
    """A gradient tape."""

    def records(self, node: Node) -> bool: ...


class Engine:
    def __init__(self) -> None:
        self.faults = Faults()
        self.tapes: WeakValues[int, Recorder] = WeakValues()
        self.interprets_small = True
        """Whether small expressions on host data are spared the wait for a compiler."""
        self._device: Device | None = None
        self._lock = threading.RLock()
        self._plans: BoundedCache[Any] = BoundedCache(_PLAN_CAPACITY)
        self._sizes = SizeHistory()
        self._pending: Counter[Cell] = Counter()
        self._handles: WeakValues[int, Handle] = WeakValues()
        self._lazy: WeakValues[int, Handle] = WeakValues()

    @property
    def device(self) -> Device:
        """It is chosen when first needed."""
        if context.device is not None:
            return context.device
        if self._device is None:
            with self._lock:
                self._device = self._device or choose_device()
        return self._device

    def exclusive(self) -> AbstractContextManager[Any]:
        """A block in which no other thread uses the device or the variables."""
        return self._lock

    def use(self, device: Device | None) -> None:
        self.compute([])
        with self._lock:
            self._device = device
            self._plans.clear()

    def device_for(self, homes: Iterable[Device | None]) -> Device:
        """Work follows the variables that `Model.to` has placed."""
        return next(filter(None, homes), None) or self.device

    def track(self, handle: Handle) -> None:
        """For a tensor that is made outside a trace."""
        self._handles.setdefault(handle.node.identity, handle)
        if handle.stored is None:
            self._lazy[id(handle)] = handle

    def can_be_a_source(self, identity: int) -> bool:
        """Whether a gradient could still be asked for."""
        return identity in cells or identity in self._handles

    def flush(self) -> None:
        if self._pending and context.scope is None:
            self.compute([], on_device=True)

    def read(self, cell: Cell) -> Node:
        return cell.read(cell.current()) if context.scope is None else context.scope.read(cell)

    def write(self, cell: Cell, node: Node) -> None:
        if context.scope is not None:
            context.scope.write(cell, node)
            return
        with self._lock:
            if node.is_a(Data) and node.payload.array is not None:
                self._pending.pop(cell, None)
                cell.store(Value(cell.shape, cell.dtype, node.payload.array))
                return
            cell.pending = node
            self._pending[cell] += 1
            if self._pending[cell] > _MOST_PENDING_ASSIGNMENTS:
                self.compute([])

    def _cached(self, device: Device, key: Hashable, make: Callable[[], Any]) -> Any:
        # A check names layers, which are no part of a key.
        if settings.checks_numerics:
            return make()
        return self._plans.get((device, key, settings.for_plans), make)

    def prepared(
        self,
        device: Device,
        graph: ClosedGraph,
        updated: tuple[int, ...] = (),
        values: Values = NO_NAMES,
    ) -> Run:
        """The graph's first outputs will overwrite the parameters numbered in `updated`."""
        known: list[Executable] = self._cached(device, (graph, updated), list)
        run = next((x for x in known if not values or x.holds_for(values)), None)
        if run is None:
            known.append(run := compile_graph(device, graph, updated))
        return partial(run, values=values) if values else run

    def to_host(self, value: Value) -> np.ndarray:
        with self._lock:
            if context.scope is None:
                self.faults.raise_if_set()
            return value.on_host()

    def value_of(self, node: Node) -> Value:
        return node.payload if node.is_a(Data) else self.evaluate([node])[0]

    def evaluate(
        self, nodes: Sequence[Node], on_device: bool = False, any_size: bool = False
    ) -> list[Value]:
        """A new value for each node. With `any_size`, host inputs are never sent to the device."""
        expression = Expression(nodes)
        nodes = expression.outputs
        on_device = on_device or settings.checks_numerics or not self.interprets_small
        is_small = not on_device and expression.is_small

        def prepare() -> Run:
            graph, values = self._sizes.generalized(expression.graph())
            return self.prepared(device, graph, (), values)

        with self._lock:
            if (any_size or is_small) and expression.is_on_host:
                arrays = interpret(expression.graph(), [x.on_host() for x in expression.inputs])
                return [Value(x.shape, x.dtype, array) for x, array in zip(nodes, arrays)]
            device = self.device_for(value.home for value in expression.inputs)
            run = self._cached(device, expression.structure(), prepare)
            buffers = run([value.on(device) for value in expression.inputs])
        return [Value(x.shape, x.dtype, None, device, buffer) for x, buffer in zip(nodes, buffers)]

    def compute(self, wanted: Sequence[Handle], on_device: bool = False) -> None:
        """Computes tensors, together with the pending assignments and the handles they outdate."""
        with self._lock:
            # A scope may be on a loader's thread, while another is halfway through a step.
            assigned = list(self._pending) if context.scope is None else []
            handles = {
                x: None for own in wanted for x in (own, own.companion) if x and x.stored is None
            }
            if assigned:
                handles |= dict.fromkeys(self._outdated_handles())
            elif not handles:
                return
            nodes = [handle.node for handle in handles]
            try:
                values = self.evaluate([*self._updates(assigned), *nodes], on_device)
            except (MemoryError, FloatingPointError):
                # They would fail again at every read.
                for cell in assigned:
                    del self._pending[cell]
                    cell.pending = None
                raise
            self.faults.unread |= self.faults.code in assigned
            for cell, value in zip(assigned, values):
                del self._pending[cell]
                cell.store(value)
            lost = histories(nodes, self.can_be_a_source)
            for handle, value, history in zip(handles, values[len(assigned) :], lost):
                self._settle(handle, value, history)

    def computed(self, handle: Handle) -> Value:
        if (value := handle.stored) is None:
            self.compute([handle])
        return value or self.computed(handle)

    def _updates(self, assigned: list[Cell]) -> list[Node]:
        faults = self.faults
        if not faults.unread and faults.code not in self._pending:
            return [cell.current() for cell in assigned]
        code = faults.code.current()
        return [faults.guard(code, x, data_node(x.value), x.current()) for x in assigned]

    def _settle(self, handle: Handle, value: Value, history: frozenset[int]) -> None:
        self._lazy.discard(id(handle))
        old = handle.node
        if any(tape.records(old) for tape in self.tapes.values()):
            handle.value = value
            return
        node = handle.node = data_node(value)
        node.serial, node.identity, node.history = old.serial, old.identity, history

    def _outdated_handles(self) -> list[Handle]:
        """Lazy tensors that would keep old values, or an ever longer chain of nodes, alive."""
        handles = self._lazy.values()
        assigned = {cell.identity for cell in self._pending}
        depth: dict[Node, int] = {}
        stale: set[Node] = set()
        for node in topological(handle.node for handle in handles):
            depth[node] = 1 + max(map(depth.__getitem__, node.inputs), default=0)
            if node.identity in assigned or not stale.isdisjoint(node.inputs):
                stale.add(node)
        handles = [x for x in handles if x.node in stale or depth[x.node] > _DEEPEST_IDLE_CHAIN]
        weights = histories([x.node for x in handles], is_trainable)
        # A tensor whose weights all still stand may yet be asked for their gradient.
        return [x for x, found in zip(handles, weights) if not found or found & assigned]


engine = Engine()


def check_ids(ids: Node, count: int, what: str, advice: str) -> None:
    """Makes the next read raise "`what` 12 is out of range. `advice`" unless 0 <= ids < count."""
    if surely_equal(ids.size, 0):
        return
    faults = context.faults or engine.faults
    flag = faults.code, faults.culprit
    code, culprit = map(engine.read, flag)
    for cell, node in zip(flag, faults.after_check(code, culprit, ids, count, what, advice)):
        engine.write(cell, node)
