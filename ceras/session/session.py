"""The session: it owns the device, runs pending work, and caches plans."""

from __future__ import annotations

import itertools
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ceras.common.cache import BoundedCache
from ceras.common.settings import settings
from ceras.common.weak import WeakValues
from ceras.graph.graph import Graph
from ceras.graph.node import Node, topological
from ceras.runtime.device import Device, Executable
from ceras.runtime.interpreter import interpret
from ceras.runtime.selection import choose_device
from ceras.session.direct import DirectUse
from ceras.session.expression import Expression
from ceras.session.faults import Faults
from ceras.session.history import histories
from ceras.session.numerics import compile_graph
from ceras.session.scopes import context
from ceras.session.storage import Cell, Value, cells, data_node, is_trainable

if TYPE_CHECKING:
    from ceras.session.tape import GradientTape
    from ceras.session.tensor import Tensor

FEW_SHAPES = 4
"""After this many shapes of one computation, its kernels take their sizes as arguments."""
_PLAN_CAPACITY = 128
_MOST_PENDING_ASSIGNMENTS = 8
"""A variable that is assigned more often than this is in a loop that reads nothing."""
_DEEPEST_IDLE_CHAIN = 256


class Session(DirectUse):
    """Decides when and where tensors are computed. Scripts need not name the default one."""

    def __init__(self) -> None:
        super().__init__()
        self._device: Device | None = None
        self._lock = threading.RLock()
        self._plans: BoundedCache[Executable] = BoundedCache(_PLAN_CAPACITY)
        self._outlines: BoundedCache[itertools.count[int]] = BoundedCache(8 * _PLAN_CAPACITY)
        self._pending: Counter[Cell] = Counter()
        self._faults = Faults()
        self._handles: WeakValues[int, Tensor] = WeakValues()
        self._lazy: WeakValues[int, Tensor] = WeakValues()
        self._tapes: WeakValues[int, GradientTape] = WeakValues()
        self._interprets_small = True

    @property
    def device(self) -> Device:
        """The device in use, with its `name` and `kind`. It is chosen when first needed."""
        if context.device is not None:
            return context.device
        if self._device is None:
            with self._lock:
                self._device = self._device or choose_device()
        return self._device

    def _device_for(self, values: Iterable[Value]) -> Device:
        """Work follows the variables that `Model.to` has placed."""
        return next((value.home for value in values if value.home), None) or self.device

    def flush(self) -> None:
        """Runs all pending assignments on the device, as one plan. In a trace, does nothing."""
        if self._pending and context.scope is None:
            self._compute([], on_device=True)

    def _use(self, device: Device | None) -> None:
        with self._lock:
            self._device = device
            self._plans.clear()

    def _read_cell(self, cell: Cell) -> Node:
        return cell.read(cell.current()) if context.scope is None else context.scope.read(cell)

    def _write_cell(self, cell: Cell, node: Node) -> None:
        if context.scope is not None:
            context.scope.write(cell, node)
            return
        with self._lock:
            if node.op == "data" and node.payload.array is not None:
                self._pending.pop(cell, None)
                cell.store(Value(cell.shape, cell.dtype, node.payload.array))
                return
            cell.pending = node
            self._pending[cell] += 1
            if self._pending[cell] > _MOST_PENDING_ASSIGNMENTS:
                self._compute([])

    def _plan(self, device: Device, key: Hashable, make: Callable[[], Executable]) -> Executable:
        # A check names layers, which are no part of a key.
        if settings.checks_numerics:
            return make()
        return self._plans.get((device, key, settings.for_plans), make)

    def _executable(
        self, device: Device, graph: Graph, updated: tuple[int, ...] = (), varies: bool = False
    ) -> Executable:
        return self._plan(
            device, (graph, updated), lambda: compile_graph(device, graph, updated, varies)
        )

    def _compile_expression(self, device: Device, expression: Expression) -> Executable:
        shapes_seen = self._outlines.get(expression.outline(), itertools.count)
        return compile_graph(device, expression.graph(), (), next(shapes_seen) >= FEW_SHAPES)

    def _to_host(self, value: Value) -> np.ndarray:
        with self._lock:
            if context.scope is None:
                self._faults.raise_if_set()
            return value.on_host()

    def _evaluate(
        self, nodes: Sequence[Node], on_device: bool = False, any_size: bool = False
    ) -> list[Value]:
        """A new value for each node. With `any_size`, host inputs are never sent to the device."""
        expression = Expression(nodes)
        on_device = on_device or settings.checks_numerics or not self._interprets_small
        is_small = not on_device and expression.is_small
        with self._lock:
            if (any_size or is_small) and expression.is_on_host:
                arrays = interpret(expression.graph(), [x.on_host() for x in expression.inputs])
                return [Value(x.shape, x.dtype, array) for x, array in zip(nodes, arrays)]
            device = self._device_for(expression.inputs)
            make = partial(self._compile_expression, device, expression)
            run = self._plan(device, expression.structure(), make)
            buffers = run([value.on(device) for value in expression.inputs])
        return [Value(x.shape, x.dtype, None, device, buffer) for x, buffer in zip(nodes, buffers)]

    def _compute(self, wanted: Sequence[Tensor], on_device: bool = False) -> None:
        """Computes tensors, together with the pending assignments and the handles they outdate."""
        with self._lock:
            # A scope may be on a loader's thread, while another is halfway through a step.
            assigned = list(self._pending) if context.scope is None else []
            # Logits that stayed lazy would keep the whole forward pass alive.
            logits = [x._keras_logits for x in wanted if x._keras_logits is not None]
            tensors = {id(x): x for x in (*wanted, *logits) if x._stored() is None}
            if assigned:
                tensors |= {id(x): x for x in self._outdated_handles()}
            elif not tensors:
                return
            nodes = [tensor._node for tensor in tensors.values()]
            try:
                values = self._evaluate([*self._updates(assigned), *nodes], on_device)
            except (MemoryError, FloatingPointError):
                # They would fail again at every read.
                for cell in assigned:
                    del self._pending[cell]
                    cell.pending = None
                raise
            self._faults.unread |= self._faults.code in assigned
            for cell, value in zip(assigned, values):
                del self._pending[cell]
                cell.store(value)
            lost = histories(nodes, self._can_be_a_source)
            for tensor, value, history in zip(tensors.values(), values[len(assigned) :], lost):
                self._settle(tensor, value, history)

    def _updates(self, assigned: list[Cell]) -> list[Node]:
        faults = self._faults
        if not faults.unread and faults.code not in self._pending:
            return [cell.current() for cell in assigned]
        code = faults.code.current()
        return [faults.guard(code, x, data_node(x.value), x.current()) for x in assigned]

    def _can_be_a_source(self, identity: int) -> bool:
        return identity in cells or identity in self._handles

    def _settle(self, tensor: Tensor, value: Value, history: frozenset[int]) -> None:
        self._lazy.discard(id(tensor))
        old = tensor._node
        if any(tape._records(old) for tape in self._tapes.values()):
            tensor._value = value
            return
        node = tensor._node = data_node(value)
        node.serial, node.identity, node.history = old.serial, old.identity, history

    def _outdated_handles(self) -> list[Tensor]:
        """Lazy tensors that would keep old values, or an ever longer chain of nodes, alive."""
        handles = self._lazy.values()
        assigned = {cell.identity for cell in self._pending}
        depth: dict[Node, int] = {}
        stale: set[Node] = set()
        for node in topological(handle._node for handle in handles):
            depth[node] = 1 + max(map(depth.__getitem__, node.inputs), default=0)
            if node.identity in assigned or not stale.isdisjoint(node.inputs):
                stale.add(node)
        handles = [x for x in handles if x._node in stale or depth[x._node] > _DEEPEST_IDLE_CHAIN]
        weights = histories([x._node for x in handles], is_trainable)
        # A tensor whose weights all still stand may yet be asked for their gradient.
        return [x for x, found in zip(handles, weights) if not found or found & assigned]


_default = Session()


def get_default_session() -> Session:
    """The one session of this process."""
    return _default


def check_ids(ids: Node, count: int, what: str, advice: str) -> None:
    """Makes the next read raise "`what` 12 is out of range. `advice`" unless 0 <= ids < count."""
    if ids.size == 0:
        return
    faults = context.faults or _default._faults
    flag = faults.code, faults.culprit
    code, culprit = map(_default._read_cell, flag)
    for cell, node in zip(flag, faults.after_check(code, culprit, ids, count, what, advice)):
        _default._write_cell(cell, node)
