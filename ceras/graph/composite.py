"""A primitive with a body of other primitives. It lives until it is lowered."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ceras.graph.gradients import by_input, pull_back
from ceras.graph.graph import ClosedGraph, rewritten_since
from ceras.graph.leaves import parameter
from ceras.graph.marks import Mark
from ceras.graph.node import (
    SEVERAL,
    Arrays,
    Gradients,
    Interpret,
    Kind,
    Node,
    Primitive,
    Type,
    next_serial,
    topological,
)
from ceras.graph.results import Item
from ceras.graph.views import for_each


@dataclass(frozen=True)
class Composite(Primitive):
    """Its body serves the interpreter, and any gradient or target that has no better way."""

    kind = Kind.COMPOSITE

    def body(self, inputs: Sequence[Node]) -> list[Node]:
        """Its results, in other primitives."""
        raise NotImplementedError

    def run(self, node: Node, arrays: Arrays, interpret: Interpret) -> Any:
        results = interpret(_closed_body(self, *((x.shape, x.dtype) for x in node.inputs)), arrays)
        return results if node.dtype == SEVERAL else results[0]

    def gradient_of_several(
        self, node: Node, upstream: Mapping[int, Node], needed: Sequence[bool]
    ) -> Gradients:
        wanted = [number for number, is_needed in enumerate(needed) if is_needed]
        return by_input(wanted, pull_back(self.body, node.inputs, upstream, wanted), node)

    def work(self, node: Node) -> int:
        return _closed_body(self, *((x.shape, x.dtype) for x in node.inputs)).work


@lru_cache(256)
def _closed_body(composite: Composite, *types: Type) -> ClosedGraph:
    parameters = [parameter(*kind) for kind in types]
    return ClosedGraph(parameters, composite.body(parameters))


@dataclass(frozen=True)
class WithResult(Mark):
    """Gives its first input the gradient of a composite of its second, whose result it is."""

    size_fields = ("composite",)
    composite: Composite

    def gradient(self, node: Node, upstream: Node) -> Gradients:
        return None, *self.composite.gradient(node, upstream)

    def batched(self, node: Node, inputs: Sequence[Node], count: int) -> Node | None:
        result, x = for_each(node, inputs, count)
        alone = self.composite.batched(self.composite(node.inputs[1]), [x], count)
        if alone is None or not isinstance(alone.primitive, Composite):
            return None
        return WithResult(alone.primitive)(result, x)


Expansion = Callable[[Composite, Node], Sequence[Node] | None]
"""What stands for the results of a composite's node, or None if it stays."""


def its_body(composite: Composite, node: Node) -> Sequence[Node]:
    return composite.body(node.inputs)


def _has_composites(graph: ClosedGraph) -> bool:
    return any(
        node.kind is Kind.COMPOSITE or any(map(_has_composites, node.primitive.bodies))
        for node in graph.nodes
    )


def expanded(graph: ClosedGraph, expansion: Expansion = its_body) -> ClosedGraph:
    """With the composites replaced, in inner graphs and in each other's bodies too."""
    several: dict[Node, Sequence[Node]] = {}

    def rule(node: Node) -> Node:
        primitive = node.primitive
        if isinstance(primitive, Item) and node.inputs[0] in several:
            return several[node.inputs[0]][primitive.index]
        if primitive.bodies:
            bodies = [expanded(body, expansion) for body in primitive.bodies]
            return node.copy(node.inputs, primitive.with_bodies(bodies))
        if not isinstance(primitive, Composite):
            return node
        start = next_serial()
        if (results := expansion(primitive, node)) is None:
            return node
        nodes = topological(results, lambda x: x.serial > start)
        if any(x.serial > start and (x.is_a(Composite) or x.primitive.bodies) for x in nodes):
            results = rewritten_since(start, results, rule)
        if node.dtype != SEVERAL:
            return results[0]
        several[node] = results
        return node

    return graph.rewrite(rule) if _has_composites(graph) else graph
