"""A whole graph as one node, which is far quicker to make and to look up than its nodes are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ceras.graph.composite import Composite
from ceras.graph.gradients import by_input, connected_gradients
from ceras.graph.graph import ClosedGraph, rewritten
from ceras.graph.node import SEVERAL, Arrays, Gradients, Interpret, Node, Type, in_creation_order
from ceras.graph.results import WithSeveralResults


@dataclass(frozen=True)
class GraphCall(Composite, WithSeveralResults):
    size_fields = ("graph",)
    graph: ClosedGraph
    named: Sequence[tuple[tuple[str, ...], Node]] = field(compare=False, repr=False)
    """The paths of some of the graph's nodes, for whoever inspects it."""

    def results(self, inputs: Sequence[Node]) -> list[Type]:
        return [(node.shape, node.dtype) for node in self.graph.outputs]

    def result(self, inputs: Sequence[Node]) -> Type:
        first, *others = self.graph.outputs
        return super().result(inputs) if others else (first.shape, first.dtype)

    def copies(self, inputs: Sequence[Node], nodes: Sequence[Node]) -> list[Node]:
        """Some of the graph's nodes, built on `inputs`."""
        given = dict(zip(self.graph.parameters, inputs))
        return [*map(rewritten(in_creation_order(nodes), given, lambda x: x).__getitem__, nodes)]

    def body(self, inputs: Sequence[Node]) -> list[Node]:
        return self.copies(inputs, self.graph.outputs)

    def run(self, node: Node, arrays: Arrays, interpret: Interpret) -> Any:
        results = interpret(self.graph, arrays)
        return results if node.dtype == SEVERAL else results[0]

    def work(self, node: Node) -> int:
        return self.graph.work

    def needed_gradient(self, node: Node, upstream: Node, needed: Sequence[bool]) -> Gradients:
        return self.gradient_of_several(node, {0: upstream}, needed)

    def gradient_of_several(
        self, node: Node, upstream: Mapping[int, Node], needed: Sequence[bool]
    ) -> Gradients:
        wanted = [number for number, is_needed in enumerate(needed) if is_needed]
        return by_input(wanted, connected_gradients(self.body, node.inputs, upstream, wanted), node)
