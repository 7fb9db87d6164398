"""`function`: trace Python once, then replay one plan."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from ceras.common import tree
from ceras.common.cache import BoundedCache
from ceras.common.settings import settings
from ceras.common.types import Nested
from ceras.compiler.plan import Plan
from ceras.graph.graph import ClosedGraph
from ceras.graph.leaves import parameter
from ceras.graph.naming import SizeHistory
from ceras.graph.views import constant
from ceras.runtime.device import NO_NAMES, Device
from ceras.session.engine import Run, engine
from ceras.session.scopes import Freezable, context, flags_hold
from ceras.session.storage import Cell, Value, data_node
from ceras.session.symbolic import SymbolicTensor
from ceras.session.tensor import Tensor, convert_to_tensor, handle_of
from ceras.session.tensor_base import TensorBase
from ceras.session.tracing import Trace, filled, trace

_TRACE_CAPACITY = 64


def trace_call(function: Callable[..., Any], structure: Nested, leaves: list[Any]) -> Trace:
    """`structure` is the arguments and the keyword arguments, and `leaves` is what they hold."""

    def call(stand_ins: list[Tensor]) -> Any:
        remaining = iter(stand_ins)
        given = [next(remaining) if isinstance(x, Tensor) else x for x in leaves]
        args, kwargs = tree.pack_sequence_as(structure, given)
        return function(*args, **kwargs)

    return trace(call, [(x.shape, x.dtype) for x in leaves if isinstance(x, Tensor)])


class Program:
    """A trace, ready to run. Its graph takes the arguments, the variables and the constants."""

    def __init__(self, traced: Trace, sizes: SizeHistory | None = None) -> None:
        """`sizes` has seen the function's other traces."""
        self.written = list(traced.assignments)
        self._read = [cell for cell in traced.variables if cell not in traced.assignments]
        self._may_fault = engine.faults.code in traced.assignments
        self._constants = [value for value in traced.constants.values() if value.shape != ()]
        first = len(traced.arguments)
        self._updated = tuple(range(first, first + len(self.written)))
        self.graph, self._values = self._graph_of(traced), NO_NAMES
        if sizes is not None:
            self.graph, self._values = sizes.generalized(self.graph)
        self._outline, self._flags, self._flags_hold_since = traced.outline, traced.flags, -1
        self._types = [(node.shape, node.dtype) for node in traced.outputs]
        places = {node.identity: place for place, node in enumerate(traced.arguments)}
        self._histories = [
            (history.difference(places), [places[i] for i in history if i in places])
            for history in traced.histories
        ]
        self._prepared: tuple[Any, Run] | None = None
        self._home: tuple[int, Device | None] = -1, None

    def _graph_of(self, traced: Trace) -> ClosedGraph:
        variables, flag = dict(traced.variables), engine.faults.code
        if self.written and flag not in variables:
            variables[flag] = parameter(flag.shape, flag.dtype)
            self._read.append(flag)
        outputs = engine.faults.guarded(variables, traced.assignments, traced.outputs)
        own = [*traced.arguments, *(variables[cell] for cell in (*self.written, *self._read))]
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
            homes = (cell.home for cell in (*self.written, *self._read) if cell.home)
            self._home = Cell.moves, next(homes, None)
        return self._home[1] or engine.device

    def plan(self) -> Plan:
        return self.device.plan(self.graph, self._updated)

    def run(self, arguments: list[Tensor]) -> Any:
        handles = [*map(handle_of, arguments)]
        with engine.exclusive():
            engine.compute(handles)
            key = (device := self.device), settings.for_plans
            if self._prepared is None or self._prepared[0] != key:
                self._prepared = (
                    key,
                    engine.prepared(device, self.graph, self._updated, self._values),
                )
            buffers = [engine.computed(x).on(device) for x in handles]
            buffers += [cell.writable_buffer(device) for cell in self.written]
            buffers += [cell.value.on(device) for cell in self._read]
            buffers += [value.on(device) for value in self._constants]
            engine.faults.unread |= self._may_fault
            results = self._prepared[1](buffers)
        tensors = []
        for (shape, dtype), buffer, (history, places) in zip(self._types, results, self._histories):
            node = data_node(Value(shape, dtype, None, device, buffer))
            for place in places:
                source = handles[place].node
                inherited = filter(engine.can_be_a_source, source.history or ())
                history = history.union([source.identity], inherited)
            node.history = history
            tensors.append(Tensor(node))
        return filled(self._outline, tensors)


def _as_argument(leaf: Any) -> Any:
    """Arrays and floats become inputs of the plan. Everything else is part of its key."""
    is_data = isinstance(leaf, (float, np.ndarray, np.generic)) and not isinstance(leaf, str)
    return convert_to_tensor(leaf) if is_data else leaf


def _key(leaf: object) -> tuple[Any, Any]:
    if isinstance(leaf, Tensor):
        return leaf.shape, leaf.dtype
    by_value = isinstance(leaf, Hashable) and not isinstance(leaf, TensorBase)
    return type(leaf), leaf if by_value else id(leaf)


class Function:
    def __init__(self, python_function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, python_function, updated=())
        self.python_function = python_function
        self._traces: BoundedCache[tuple[list[Program], list[Any]]] = BoundedCache(_TRACE_CAPACITY)
        self._sizes = SizeHistory()

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.bind(*args, **kwargs)()

    def bind(self, *args: Any, **kwargs: Any) -> Callable[[], Any]:
        """The call with these arguments, for a loop that need not look at them each time."""
        structure = args, kwargs
        leaves = [*map(_as_argument, tree.flatten(structure))]
        is_symbolic = any(isinstance(leaf, SymbolicTensor) for leaf in leaves)
        if context.scope is not None or context.open_tapes or is_symbolic:
            args, kwargs = tree.pack_sequence_as(structure, leaves)
            return lambda: self.python_function(*args, **kwargs)
        key = tree.outline(structure), context.compute_dtype, *map(_key, leaves)
        # The key holds some arguments by id, so they must stay alive.
        others = [leaf for leaf in leaves if not isinstance(leaf, Tensor)]
        programs, _ = self._traces.get(key, lambda: ([], others))
        tensors = [leaf for leaf in leaves if isinstance(leaf, Tensor)]

        def run() -> Any:
            for program in programs:
                if program.flags_hold():
                    return program.run(tensors)
            traced = trace_call(self.python_function, structure, leaves)
            programs.append(program := Program(traced, self._sizes))
            return program.run(tensors)

        return run


def function(python_function: Callable[..., Any]) -> Callable[..., Any]:
    """Compiles a function of tensors, with its assignments, into one plan.

    The Python code runs once for each combination of shapes, dtypes, nesting, `trainable` flags
    and arguments that are neither arrays nor floats. Later calls only launch the plan.
    """
    return Function(python_function)
