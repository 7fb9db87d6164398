"""A closed graph: a pure function from parameters to outputs."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from ceras.graph.assumptions import Assumptions, Values, comparing_formulas
from ceras.graph.leaves import Literal, parameter, parameter_like
from ceras.graph.node import Kind, Node, Primitive, in_creation_order, serial_of, topological
from ceras.graph.origin import building
from ceras.graph.sizes import Factor, are_plain, is_named, surely_equal, with_values

Rule = Callable[[Node], Node]


class ClosedGraph:
    """Outputs, and the parameters they are computed from. Equal structure makes equal graphs."""

    def __init__(self, parameters: Sequence[Node], outputs: Sequence[Node]) -> None:
        self.parameters = tuple(parameters)
        self.outputs = tuple(outputs)

    @cached_property
    def nodes(self) -> list[Node]:
        return in_creation_order(self.outputs)

    @cached_property
    def work(self) -> int:
        return sum(node.primitive.work(node) for node in self.nodes)

    @cached_property
    def digest(self) -> str:
        """A structural hash that is the same in every process."""
        numbers = {node: number for number, node in enumerate(self.parameters)}
        rows: list[object] = [(node.shape, node.dtype) for node in self.parameters]
        for node in topological(self.outputs):
            if node not in numbers:
                numbers[node] = len(numbers)
                rows.append((node.primitive, [numbers[source] for source in node.inputs]))
        rows.append([numbers[node] for node in self.outputs])
        with comparing_formulas():
            return hashlib.blake2b(repr(rows).encode(), digest_size=16).hexdigest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ClosedGraph) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"ClosedGraph({self.digest})"

    def apply(self, arguments: Sequence[Node]) -> list[Node]:
        """The outputs, rebuilt on `arguments` in place of the parameters."""
        replaced = dict(zip(self.parameters, arguments))
        for node in self.nodes:
            if node not in replaced:
                replaced[node] = node.with_inputs([replaced[source] for source in node.inputs])
        return [replaced[node] for node in self.outputs]

    def rewrite(self, rule: Rule) -> ClosedGraph:
        """Replaces each node, inputs first, with what `rule` makes of it."""
        rebuilt = rewritten(self.nodes, {node: node for node in self.parameters}, rule)
        return ClosedGraph(self.parameters, [rebuilt[node] for node in self.outputs])

    def with_sizes(self, change: Callable[[Any], Any]) -> ClosedGraph:
        """With `change` of each size, in its inner graphs too."""
        rebuilt = {x: parameter(tuple(map(change, x.shape)), x.dtype) for x in self.parameters}
        parameters = list(rebuilt.values())
        for node in self.nodes:
            if node not in rebuilt:
                rebuilt[node] = resized(node, [rebuilt[x] for x in node.inputs], change)
        return ClosedGraph(parameters, [rebuilt[node] for node in self.outputs])

    def with_values(self, values: Values) -> ClosedGraph:
        """An equal graph, whose names have other present values."""
        if all(values.get(name.text, name.value) == name.value for name in self.names):
            return self
        with Assumptions(), comparing_formulas():
            return self.with_sizes(lambda x: with_values(x, values))

    @cached_property
    def names(self) -> set[Factor]:
        """Those in its nodes all come from its parameters or from its attributes."""
        sized = (node.primitive for node in self.nodes if node.primitive.size_fields)
        return {*_names_in((*(x.shape for x in self.parameters), *sized))}

    @property
    def has_named_sizes(self) -> bool:
        return bool(self.names)


def _names_in(values: Iterable[Any]) -> Iterator[Factor]:
    for value in values:
        if type(value) is int:
            continue
        if isinstance(value, tuple):
            yield from _names_in(value)
        elif isinstance(value, Primitive):
            yield from _names_in([getattr(value, name) for name in value.size_fields])
        elif isinstance(value, ClosedGraph):
            yield from value.names
        elif is_named(value):
            yield from value.names()


def has_named_attributes(node: Node) -> bool:
    for name in node.primitive.size_fields:
        value = getattr(node.primitive, name)
        if not (type(value) is tuple and are_plain(value)) and any(_names_in([value])):
            return True
    return False


def resized(node: Node, inputs: Sequence[Node], change: Callable[[Any], Any]) -> Node:
    """`node` on inputs of other sizes, with `change` of those in its attributes."""
    if node.kind is Kind.INPUT:
        return node
    copy = node.primitive.with_sizes(change)(*inputs)
    copy.origin = node.origin
    only_reshapes = copy.kind is Kind.VIEW and copy.primitive.keeps_places
    return inputs[0] if only_reshapes and surely_equal(copy.shape, inputs[0].shape) else copy


def rewritten(nodes: Iterable[Node], kept: dict[Node, Node], rule: Rule) -> dict[Node, Node]:
    """Adds to `kept` what `rule` makes of each other node, once it reads what its inputs became."""
    outer = building.origin
    try:
        for node in nodes:
            if node not in kept:
                building.origin = node.origin
                # Always a new node, so that creation order stays the order of the program.
                inputs = tuple(map(kept.__getitem__, node.inputs))
                kept[node] = rule(Node(node.primitive, inputs, node.shape, node.dtype))
    finally:
        building.origin = outer
    return kept


def rewritten_since(start: int, results: Sequence[Node], rule: Rule) -> list[Node]:
    """`results`, with `rule` applied to the nodes that were made after the serial `start`."""
    nodes = sorted(topological(results, lambda x: x.serial > start), key=serial_of)
    rebuilt = rewritten(nodes, {x: x for x in nodes if x.serial < start}, rule)
    return [rebuilt[x] for x in results]


def close(
    parameters: Sequence[Node], outputs: Sequence[Node], is_outside: Callable[[Node], bool]
) -> tuple[ClosedGraph, list[Node]]:
    """Makes a graph whose outside nodes become further parameters, and lists those nodes."""
    own = {node: node for node in parameters}
    nodes = topological(outputs, lambda node: not is_outside(node))
    captured = {
        node: parameter_like(node) for node in nodes if node not in own and is_outside(node)
    }
    nodes.sort(key=serial_of)
    rebuilt = rewritten(nodes, own | captured, lambda node: node)
    graph = ClosedGraph([*parameters, *captured.values()], [rebuilt[node] for node in outputs])
    return graph, list(captured)


def built_before(serial: int) -> Callable[[Node], bool]:
    """The test of being outside a block that began at `serial`. Literals belong everywhere."""
    return lambda node: node.kind is Kind.INPUT or (node.serial < serial and not node.is_a(Literal))
