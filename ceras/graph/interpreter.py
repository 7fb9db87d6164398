"""Runs a graph in NumPy, by the primitives' own forms."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ceras.common import dtypes
from ceras.common.weak import WeakKeys
from ceras.graph.graph import ClosedGraph
from ceras.graph.leaves import Literal
from ceras.graph.node import SEVERAL, Arrays, Interpret, Kind, Node
from ceras.graph.shapes import Shape
from ceras.graph.sizes import is_named
from ceras.graph.views import Broadcast, Reshape

_NEED_NO_ROUNDING = {name: np.dtype(name) for name in ("float32", "int32", "bool")}
_FLOAT = _NEED_NO_ROUNDING["float32"]


def evaluate_node(node: Node, arrays: Arrays, exact: bool = False) -> Any:
    """One primitive on arrays. With `exact`, float32 is carried in float64."""
    with np.errstate(all="ignore"):
        return _in_its_dtype(node, node.primitive.run(node, arrays, _INTERPRETERS[exact]), exact)


def _in_its_dtype(node: Node, result: Any, exact: bool) -> Any:
    if node.dtype == SEVERAL:
        return result
    return dtypes.cast_array(result, "float64" if exact and node.dtype == "float32" else node.dtype)


class _Step(NamedTuple):
    node: Node
    compute: Callable[..., Any]
    inputs: list[int]
    """The places of their values."""
    place: int
    dtype: np.dtype | None
    """A result of this one needs no cast."""
    shape: Shape | None
    """That of a map, whose inputs may not have been broadcast."""
    spent: list[int]
    """The values that nothing needs after it."""


def _implied_views(graph: ClosedGraph) -> set[Node]:
    """The broadcasts, and the axes of size 1 before them, that only maps read."""
    implied, whole = set(), set(graph.outputs)
    for node in reversed(graph.nodes):
        if (primitive := node.primitive).kind is Kind.MAP:
            continue
        if node not in whole and (type(primitive) is Broadcast or _only_adds_first_axes(node)):
            implied.add(node)
        else:
            whole.update(node.inputs)
    return implied


def _only_adds_first_axes(node: Node) -> bool:
    if type(node.primitive) is not Reshape:
        return False
    old = node.inputs[0].shape
    return len(old) < len(node.shape) and node.shape[len(node.shape) - len(old) :] == old


class _Recipe:
    """A graph's steps. Literals, marks and the broadcasts that NumPy does by itself need none."""

    def __init__(self, graph: ClosedGraph, exact: bool) -> None:
        places = {node: place for place, node in enumerate(graph.parameters)}
        self.start: list[Any] = [None] * len(graph.parameters)
        """A place for each value, with the literals in theirs."""
        self.steps: list[_Step] = []
        implied = _implied_views(graph)
        for node in graph.nodes:
            if node in places:
                continue
            primitive = node.primitive
            if primitive.kind is Kind.MARK or node in implied:
                places[node] = places[node.inputs[0]]
                continue
            places[node] = place = len(self.start)
            self.start.append(None)
            if type(primitive) is Literal and not is_named(primitive.value):
                self.start[place] = evaluate_node(node, (), exact)
                self.start[place].setflags(write=False)
            else:
                inputs = [*map(places.__getitem__, node.inputs)]
                dtype = None if exact else _NEED_NO_ROUNDING.get(node.dtype)
                compute = primitive.on_arrays(node, _INTERPRETERS[exact])
                shape = node.shape if primitive.kind is Kind.MAP else None
                self.steps.append(_Step(node, compute, inputs, place, dtype, shape, []))
        self.outputs = [places[node] for node in graph.outputs]
        last_reader = {place: step for step in self.steps for place in step.inputs}
        for place in last_reader.keys() - self.outputs:
            last_reader[place].spent.append(place)


_recipes = {exact: WeakKeys[ClosedGraph, _Recipe]() for exact in (False, True)}


def _interpreted(graph: ClosedGraph, arguments: Arrays, exact: bool = False) -> list[Any]:
    if (recipe := _recipes[exact].get(graph)) is None:
        recipe = _recipes[exact][graph] = _Recipe(graph, exact)
    if exact:
        pairs = zip(graph.parameters, arguments)
        arguments = [x.astype(np.float64) if node.dtype == "float32" else x for node, x in pairs]
    values = [*arguments, *recipe.start[len(arguments) :]]
    value_at = values.__getitem__
    for node, compute, inputs, place, dtype, shape, spent in recipe.steps:
        result = compute(*map(value_at, inputs))
        if type(result) is not np.ndarray or result.dtype is not dtype:
            is_rounded = dtype is _FLOAT and type(result) is np.ndarray
            result = result.astype(dtype) if is_rounded else _in_its_dtype(node, result, exact)
        if shape is not None and result.shape != shape:
            result = np.broadcast_to(result, shape)
        values[place] = result
        for source in spent:
            values[source] = None
    return [*map(value_at, recipe.outputs)]


@np.errstate(all="ignore")
def interpret(graph: ClosedGraph, arguments: Arrays, exact: bool = False) -> list[Any]:
    """The graph's outputs. With `exact`, float32 is carried in float64."""
    return _interpreted(graph, arguments, exact)


_INTERPRETERS: dict[bool, Interpret] = {
    False: _interpreted,
    True: partial(_interpreted, exact=True),
}
