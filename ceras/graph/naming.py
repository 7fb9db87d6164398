"""Names for the sizes that differ between graphs that were built with plain numbers.

Any naming is right in which each name has the value that it replaces. The better it shows which
sizes are equal, or products of each other, the better the kernels are.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from ceras.common.cache import BoundedCache
from ceras.graph import views
from ceras.graph.assumptions import Assumptions, Values, comparing_formulas
from ceras.graph.graph import ClosedGraph
from ceras.graph.leaves import parameter
from ceras.graph.node import Node
from ceras.graph.sizes import is_named, named_number, named_size, present_value

FEW_SHAPES = 4
"""After this many shapes of one computation, its kernels take their sizes as arguments."""
_MOST_SAMPLES = 16
_MOST_OUTLINES = 1024
Column = tuple[Any, ...]
"""One number, in each of the graphs that are compared. The present one is last."""


def _outline_and_numbers(graph: ClosedGraph) -> tuple[Hashable, list[Any]]:
    rows: list[tuple[Any, ...]] = []
    numbers: list[Any] = []

    def note(number: Any) -> Any:
        numbers.append(number)
        return number

    def visit(graph: ClosedGraph) -> ClosedGraph:
        places = {node: place for place, node in enumerate(graph.parameters)}
        numbers.extend(size for node in graph.parameters for size in node.shape)
        for node in graph.nodes:
            places.setdefault(node, len(places))
            node.primitive.with_sizes(note, visit)
            rows.append(
                (type(node.primitive), node.dtype, len(numbers), *map(places.get, node.inputs))
            )
        return graph

    visit(graph)
    return hash(tuple(rows)), numbers


class _Namer:
    def __init__(self, samples: Sequence[Sequence[Any]]) -> None:
        self._columns: Iterator[Column] = zip(*samples)
        self._values: list[dict[str, Any]] = [{} for _ in samples]
        self._known: dict[Column, Any] = {}
        self._inputs: Sequence[Node] = ()

    @property
    def values(self) -> Values:
        return self._values[-1]

    def graph(self, graph: ClosedGraph) -> ClosedGraph:
        rebuilt = {
            x: parameter(tuple(map(self._named, x.shape)), x.dtype) for x in graph.parameters
        }
        parameters = list(rebuilt.values())
        for node in graph.nodes:
            if node not in rebuilt:
                self._inputs = inputs = [rebuilt[source] for source in node.inputs]
                made = node.primitive.with_sizes(self._named, self.graph)(*inputs)
                made.origin = node.origin
                for size in filter(is_named, made.shape):
                    self._known.setdefault(self._column_of(size), size)
                # An axis of size 1 may be broadcast, which one with a name never is.
                shape = tuple(1 if present_value(size) == 1 else size for size in made.shape)
                rebuilt[node] = views.reshape(made, shape)
        return ClosedGraph(parameters, [rebuilt[node] for node in graph.outputs])

    def _column_of(self, size: Any) -> Column:
        return tuple(size.at(values) for values in self._values)

    def _products(self) -> Iterator[Any]:
        for shape in (node.shape for node in self._inputs):
            named = [*filter(is_named, shape)]
            for stop in range(len(named), 0, -1):
                yield from (math.prod(named[start:stop]) for start in range(stop))

    def _multiple(self, column: Column) -> Any:
        for size in (*self._products(), *self._known.values()):
            own = self._column_of(size)
            if own[-1] and all(n * own[-1] == column[-1] * m for n, m in zip(column, own)):
                found = size * column[-1] // own[-1]
                if self._column_of(found) == column:
                    return found
        return None

    def _named(self, number: Any) -> Any:
        column = next(self._columns)
        if number in (0, 1) or all(x == number for x in column) or number != number:
            return number
        is_size = isinstance(number, int) and number > 1
        if is_size and column not in self._known and (found := self._multiple(column)) is not None:
            self._known[column] = found
        if is_size and column in self._known:
            return self._known[column]
        name = f"{'size' if is_size else 'number'}{len(self.values)}"
        for values, value in zip(self._values, column):
            values[name] = value
        if is_size:
            self._known[column] = named_size(name, number)
        return self._known[column] if is_size else named_number(name, number)


class SizeHistory:
    """Remembers the numbers in graphs that differ in nothing else."""

    def __init__(self) -> None:
        self._samples: BoundedCache[list[list[Any]]] = BoundedCache(_MOST_OUTLINES)

    def generalized(self, graph: ClosedGraph) -> tuple[ClosedGraph, Values]:
        """After a few shapes, the graph with names for what has varied; and their values."""
        outline, numbers = _outline_and_numbers(graph)
        samples = self._samples.get(outline, list)
        if numbers in samples[:FEW_SHAPES]:
            return graph, {}
        if len(samples) < FEW_SHAPES:
            samples.append(numbers)
            return graph, {}
        namer = _Namer([*samples, numbers])
        is_new = any(
            len({*column}) == 1 != len({*column, x}) for x, *column in zip(numbers, *samples)
        )
        if is_new and len(samples) < _MOST_SAMPLES:
            samples.append(numbers)
        with Assumptions(), comparing_formulas():
            return namer.graph(graph), namer.values
