"""Runs a graph in NumPy, by the primitives' own forms."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ceras.common import dtypes
from ceras.common.weak import WeakKeys
from ceras.graph.graph import ClosedGraph
from ceras.graph.leaves import Literal
from ceras.graph.node import SEVERAL, Arrays, Interpret, Kind, Node
from ceras.graph.sizes import is_named
from ceras.graph.views import Broadcast

_NEED_NO_ROUNDING = {name: np.dtype(name) for name in ("float32", "int32", "bool")}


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
    inputs: list[int]
    """The places of their values."""
    place: int
    dtype: np.dtype | None
    """A result of this one needs no cast."""
    spent: list[int]
    """The values that nothing needs after it."""


class _Recipe:
    """A graph's steps. Literals, marks and the broadcasts that NumPy does by itself need none."""

    def __init__(self, graph: ClosedGraph) -> None:
        places = {node: place for place, node in enumerate(graph.parameters)}
        self.literals: list[tuple[Node, int, np.ndarray]] = []
        self.steps: list[_Step] = []
        self.size = len(graph.parameters)
        whole = {x for n in graph.nodes if n.primitive.kind is not Kind.MAP for x in n.inputs}
        whole.update(graph.outputs)
        for node in graph.nodes:
            if node in places:
                continue
            primitive = node.primitive
            if primitive.kind is Kind.MARK or (type(primitive) is Broadcast and node not in whole):
                places[node] = places[node.inputs[0]]
                continue
            places[node], self.size = self.size, self.size + 1
            if type(primitive) is Literal and not is_named(primitive.value):
                (array := evaluate_node(node, ())).setflags(write=False)
                self.literals.append((node, places[node], array))
            else:
                inputs, dtype = (
                    [*map(places.__getitem__, node.inputs)],
                    _NEED_NO_ROUNDING.get(node.dtype),
                )
                self.steps.append(_Step(node, inputs, places[node], dtype, []))
        self.outputs = [places[node] for node in graph.outputs]
        last_reader = {place: step for step in self.steps for place in step.inputs}
        for place in last_reader.keys() - self.outputs:
            last_reader[place].spent.append(place)


_recipes: WeakKeys[ClosedGraph, _Recipe] = WeakKeys()


@np.errstate(all="ignore")
def interpret(graph: ClosedGraph, arguments: Arrays, exact: bool = False) -> list[Any]:
    """The graph's outputs. With `exact`, float32 is carried in float64."""
    if (recipe := _recipes.get(graph)) is None:
        recipe = _recipes[graph] = _Recipe(graph)
    values: list[Any] = [*arguments, *[None] * (recipe.size - len(arguments))]
    for node, place, array in recipe.literals:
        values[place] = evaluate_node(node, (), exact) if exact else array
    for place, node in enumerate(graph.parameters if exact else ()):
        if node.dtype == "float32":
            values[place] = values[place].astype(np.float64)
    value_at, inner = values.__getitem__, _INTERPRETERS[exact]
    for node, inputs, place, dtype, spent in recipe.steps:
        result = node.primitive.run(node, [*map(value_at, inputs)], inner)
        if exact or type(result) is not np.ndarray or result.dtype is not dtype:
            result = _in_its_dtype(node, result, exact)
        if node.primitive.kind is Kind.MAP and result.shape != node.shape:
            result = np.broadcast_to(result, node.shape)
        values[place] = result
        for source in spent:
            values[source] = None
    return [*map(value_at, recipe.outputs)]


_INTERPRETERS: dict[bool, Interpret] = {False: interpret, True: partial(interpret, exact=True)}
