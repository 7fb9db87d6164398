"""A trace that is ready to run, at any values of its named sizes for which it holds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ceras.common import tree
from ceras.common.settings import settings
from ceras.common.types import Nested
from ceras.compiler.plan import Plan
from ceras.graph.assumptions import Values
from ceras.graph.graph import ClosedGraph
from ceras.graph.leaves import parameter
from ceras.graph.sizes import value_at
from ceras.graph.views import constant
from ceras.runtime.device import NO_NAMES, Device
from ceras.session.engine import Run, engine
from ceras.session.scopes import Freezable, flags_hold
from ceras.session.storage import Cell, Value, data_node
from ceras.session.tensor import Tensor, handle_of
from ceras.session.tracing import Trace, filled, trace


def trace_call(function: Callable[..., Any], structure: Nested, leaves: list[Any]) -> Trace:
    """`structure` is the arguments and the keyword arguments, and `leaves` is what they hold."""

    def call(stand_ins: list[Tensor]) -> Any:
        remaining = iter(stand_ins)
        given = [next(remaining) if isinstance(x, Tensor) else x for x in leaves]
        args, kwargs = tree.pack_sequence_as(structure, given)
        return function(*args, **kwargs)

    return trace(call, [(x.shape, x.dtype) for x in leaves if isinstance(x, Tensor)])


class Program:
    """Its graph takes the arguments, the variables and the constants."""

    def __init__(self, traced: Trace) -> None:
        self.written = list(traced.assignments)
        self.read = [cell for cell in traced.variables if cell not in traced.assignments]
        self.may_fault = engine.faults.code in traced.assignments
        self.constants = [value for value in traced.constants.values() if value.shape != ()]
        first = len(traced.arguments)
        self.updated = tuple(range(first, first + len(self.written)))
        self.graph = self._graph_of(traced)
        self.outline, self._flags, self._flags_hold_since = traced.outline, traced.flags, -1
        self.types = [(node.shape, node.dtype) for node in traced.outputs]
        places = {node.identity: place for place, node in enumerate(traced.arguments)}
        self.histories = [
            (history.difference(places), [places[i] for i in history if i in places])
            for history in traced.histories
        ]
        self._home: tuple[int, Device | None] = -1, None

    def _graph_of(self, traced: Trace) -> ClosedGraph:
        variables, flag = dict(traced.variables), engine.faults.code
        if self.written and flag not in variables:
            variables[flag] = parameter(flag.shape, flag.dtype)
            self.read.append(flag)
        outputs = engine.faults.guarded(variables, traced.assignments, traced.outputs)
        own = [*traced.arguments, *(variables[cell] for cell in (*self.written, *self.read))]
        literals = {
            node: constant(value.on_host(), value.dtype)
            for node, value in traced.constants.items()
            if value.shape == ()
        }
        if literals:
            outputs = ClosedGraph(list(literals), outputs).apply(list(literals.values()))
        return ClosedGraph([*own, *(x for x in traced.constants if x not in literals)], outputs)

    def flags_hold(self) -> bool:
        if self._flags_hold_since != Freezable.changes:
            if not flags_hold(self._flags):
                return False
            self._flags_hold_since = Freezable.changes
        return True

    @property
    def device(self) -> Device:
        if self._home[0] != Cell.moves:
            homes = (cell.home for cell in (*self.written, *self.read) if cell.home)
            self._home = Cell.moves, next(homes, None)
        return self._home[1] or engine.device

    def plan(self) -> Plan:
        return self.device.plan(self.graph, self.updated)


class SizedProgram:
    """A program with a value for each name."""

    def __init__(self, program: Program, values: Values = NO_NAMES) -> None:
        self.program, self._values = program, values
        self._outline = tree.map_structure(lambda x: value_at(x, values), program.outline)
        self._results = [
            (tuple(value_at(size, values) for size in shape), dtype, *history)
            for (shape, dtype), history in zip(program.types, program.histories)
        ]
        self._prepared: tuple[Any, Run] | None = None

    def run(self, arguments: Sequence[Tensor], times: int = 1) -> Any:
        """The results of the last of so many runs."""
        program, handles = self.program, [*map(handle_of, arguments)]
        with engine.exclusive():
            engine.compute(handles)
            key = (device := program.device), settings.for_plans
            if self._prepared is None or self._prepared[0] != key:
                run = engine.prepared(device, program.graph, program.updated, self._values)
                self._prepared = key, run
            buffers = [engine.computed(x).on(device) for x in handles]
            buffers += [cell.writable_buffer(device) for cell in program.written]
            buffers += [cell.value.on(device) for cell in program.read]
            buffers += [value.on(device) for value in program.constants]
            engine.faults.unread |= program.may_fault
            for _ in range(times):
                results = self._prepared[1](buffers)
        tensors = []
        for (shape, dtype, history, places), buffer in zip(self._results, results):
            node = engine.note_data(data_node(Value(shape, dtype, None, device, buffer)))
            for place in places:
                source = handles[place].node
                inherited = filter(engine.can_be_a_source, source.history or ())
                history = history.union([source.identity], inherited)
            node.history = history
            tensors.append(Tensor(node))
        return filled(self._outline, tensors)
