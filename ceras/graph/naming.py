"""Names for the sizes that differ between graphs that were built with plain numbers.

Any naming is right in which each name has the value that it replaces. The better it shows which
sizes are equal, or products of each other, the better the kernels are.
"""

import hashlib
import itertools
import math
from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ceras.common.cache import BoundedCache
from ceras.common.weak import WeakKeys
from ceras.graph import views
from ceras.graph.assumptions import Assumption, Assumptions, Values, comparing_formulas
from ceras.graph.calls import GraphCall
from ceras.graph.graph import ClosedGraph
from ceras.graph.leaves import parameter
from ceras.graph.node import Node
from ceras.graph.sizes import Size, is_named, named_number, named_size, present_value, substituted

FEW_SHAPES = 2
"""After this many shapes of one computation, its kernels take their sizes as arguments."""
_MOST_SAMPLES = 16
_MOST_OUTLINES = 128
_MOST_NAMINGS = 4
_MOST_TAILORED = 4
_NEIGHBOURS = 64
_RECENT_CALLS, _FREQUENT, _UNBROKEN = 128, 32, 16
Column = tuple[Any, ...]
"""One number, in each of the graphs that are compared. The present one is last."""


class _Numbers(NamedTuple):
    """A graph, taken apart into its numbers and all else."""

    outline: Hashable
    free: list[Any]
    """Those of its parameters and its attributes."""
    shapes: list[Any]
    """The sizes that follow from them."""

    @classmethod
    def of(cls, graph: ClosedGraph) -> "_Numbers":
        free: list[Any] = []
        shapes: list[Any] = []

        def note(number: Any) -> int:
            free.append(number)
            return 0

        def inner(graph: ClosedGraph) -> Any:
            if (numbers := _inner_numbers.get(graph)) is None:
                numbers = cls.of(graph)
                digest = hashlib.blake2b(repr(numbers.outline).encode()).digest()
                numbers = _inner_numbers[graph] = numbers._replace(outline=digest)
            free.extend(numbers.free)
            shapes.extend(numbers.shapes)
            return numbers.outline

        def blanked(primitive: Any) -> Any:
            # The commonest have quicker ways.
            if (kind := type(primitive)) is views.Reshape or kind is views.Broadcast:
                free.extend(primitive.shape)
                return kind, len(primitive.shape)
            if kind is views.Slice:
                free.extend((*primitive.starts, *primitive.shape))
                return kind, primitive.steps
            if kind is GraphCall:
                return inner(primitive.graph)
            return primitive.with_sizes(note, inner)

        def outline(graph: ClosedGraph) -> Any:
            places = dict(zip(graph.parameters, itertools.count()))
            free.extend([size for node in graph.parameters for size in node.shape])
            rows: list[Hashable] = [(len(node.shape), node.dtype) for node in graph.parameters]
            place_of = places.get
            for node in graph.nodes:
                if node not in places:
                    places[node] = len(places)
                    primitive = node.primitive
                    blank = blanked(primitive) if primitive.size_fields else primitive
                    rows.append((blank, *map(place_of, node.inputs)))
                    shapes.extend(node.shape)
            return *rows, *map(place_of, graph.outputs)

        return cls(outline(graph), free, shapes)


_inner_numbers: WeakKeys[ClosedGraph, _Numbers] = WeakKeys()
"""The graph of a layer's call comes again and again."""


class _Naming:
    """A graph with names, which may stand for others of its outline without being made again."""

    def __init__(self, graph: ClosedGraph, free: list[Any], shapes: list[Any]) -> None:
        self.graph = graph
        self._formulas = {x.text: x for x in (*free, *shapes) if is_named(x)}
        self._sizes = {x.text for x in shapes if is_named(x)}
        self._places: dict[str, int] = {}
        """Where each name stands by itself."""
        for place, number in enumerate(free):
            for name in number.names() if is_named(number) else ():
                if self._places.setdefault(name.text, place) == place and name.least:
                    self._sizes.add(number.text)
        numbers = [*free, *shapes]
        self._expected = [*map(_exactly, numbers)]
        self._named = [(place, x.text) for place, x in enumerate(numbers) if is_named(x)]

    def values_for(self, numbers: _Numbers) -> Values | None:
        values = {name: numbers.free[place] for name, place in self._places.items()}
        try:
            found = {text: _exactly(x.at(values)) for text, x in self._formulas.items()}
        except ZeroDivisionError:
            return None
        expected = self._expected.copy()
        for place, text in self._named:
            expected[place] = found[text]
        free = [x if type(x) is int else _exactly(x) for x in numbers.free]
        is_equal = expected == free + numbers.shapes
        # An axis of size 1 may be broadcast, which one with a name never is.
        return values if is_equal and all(found[text] > 1 for text in self._sizes) else None


def _exactly(number: Any) -> Any:
    """NaN equals itself in this form, and -0.0 is not 0.0."""
    return (repr(number),) if isinstance(number, float) else number


class _Namer:
    def __init__(self, samples: Sequence[Sequence[Any]]) -> None:
        self._columns: Iterator[Column] = zip(*samples)
        self._values: list[dict[str, Any]] = [{} for _ in samples]
        self._known: dict[Column, Any] = {}
        self._inputs: Sequence[Node] = ()
        self.free: list[Any] = []
        self.shapes: list[Any] = []
        """What stands for the `_Numbers` of the graph."""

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
                self.shapes.extend(shape)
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
        self.free.append(self._formula(number))
        return self.free[-1]

    def _formula(self, number: Any) -> Any:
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


class Repeats:
    """Tells when some sizes come so often that they deserve kernels of their own.

    It counts calls and never seconds, so that a seeded run changes its kernels at the same step.
    """

    def __init__(self) -> None:
        self.tailored = 0
        self._recent: deque[Hashable] = deque(maxlen=_RECENT_CALLS)
        self.note = self._recent.append

    def is_frequent(self) -> bool:
        """Of the sizes that were noted last."""
        return self.tailored < _MOST_TAILORED and self._recent.count(self._recent[-1]) >= _FREQUENT

    def is_unbroken(self) -> bool:
        """A short last batch is frequent in short epochs, but never comes twice in a row."""
        recent = self._recent
        if self.tailored >= _MOST_TAILORED or len(recent) < _UNBROKEN:
            return False
        return all(recent[-n] == recent[-1] for n in range(2, _UNBROKEN + 1))


@dataclass
class _Family:
    """What is known of the graphs of one outline."""

    samples: list[list[Any]] = field(default_factory=list)
    literal: list[list[Any]] = field(default_factory=list)
    """The numbers for which the graph stays as it is."""
    namings: list[_Naming] = field(default_factory=list)
    repeats: Repeats = field(default_factory=Repeats)


class SizeHistory:
    """Remembers the numbers in graphs that differ in nothing else."""

    def __init__(self) -> None:
        self._families: BoundedCache[_Family] = BoundedCache(_MOST_OUTLINES)

    def generalized(self, graph: ClosedGraph) -> tuple[ClosedGraph, Values]:
        """After a few shapes, the graph with names for what has varied; and their values."""
        numbers = _Numbers.of(graph)
        family, free = self._families.get(numbers.outline, _Family), numbers.free
        family.repeats.note(hash(tuple(free)))
        if free in family.literal:
            return graph, {}
        if len(family.samples) < FEW_SHAPES or family.repeats.is_frequent():
            family.repeats.tailored += len(family.samples) >= FEW_SHAPES
            family.samples.append(free)
            family.literal.append(free)
            return graph, {}
        for naming in family.namings:
            if (values := naming.values_for(numbers)) is not None:
                return naming.graph, values
        namer = _Namer([*family.samples, free])
        if len(family.samples) < _MOST_SAMPLES:
            family.samples.append(free)
        with Assumptions(), comparing_formulas():
            naming = _Naming(namer.graph(graph), namer.free, namer.shapes)
        family.namings = [*family.namings[1 - _MOST_NAMINGS :], naming]
        return naming.graph, namer.values


def solved_names(assumptions: Assumptions) -> dict[str, Any]:
    """For each name that is assumed to equal a number, or a formula of other names, that one."""
    solved: dict[str, Any] = {}
    for number, relation, *_ in assumptions:
        if relation != "==" or not is_named(difference := substituted(number, solved)):
            continue
        names = [*difference.names()]
        found = {}
        if len({x.text for x in names}) == 1 and _fixes_its_name(difference):
            found = {names[0].text: names[0].value}
        elif isinstance(difference, Size):
            alone = [x for x in names if names.count(x) == 1]
            # The largest is the likeliest to be the sum or the product of the others.
            for name in sorted(alone, key=lambda x: (x.value, x.text)):
                if (sign := difference.terms.get((name,))) in (1, -1):
                    found = {name.text: Size({(name,): 1}) - difference * sign}
        solved = {name: substituted(x, found) for name, x in solved.items()} | found
    return solved


def _fixes_its_name(number: Any) -> bool:
    """Whether `number == 0` fails at the next values too, as `size % 2 == 0` does not."""
    name = next(number.names())
    assumption = Assumption(number, "==", False, "")
    others = (name.value + step for step in range(-_NEIGHBOURS, _NEIGHBOURS + 1) if step)
    return not any(assumption.holds_for({name.text: x}) for x in others if x > 0)
