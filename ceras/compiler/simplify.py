"""Rewrites that remove work: constants, equal nodes, chains of views and empty tensors."""

from collections.abc import Hashable

from ceras.graph.graph import ClosedGraph
from ceras.graph.node import SEVERAL, Kind, Node
from ceras.graph.results import Item
from ceras.graph.views import zeros_like


def _computable(node: Node) -> Node:
    """Kernels know no marks and no empty tensors."""
    if node.primitive.kind is Kind.MARK:
        return node.inputs[0]
    if node.dtype == SEVERAL:
        return node
    if not node.size:
        return zeros_like(node)
    if type(node.primitive) is Item:
        return node.primitive.simplified(node)
    for source in node.inputs:
        if not source.size:
            return node.primitive.without_empty_inputs(node)
    return node


def _simpler(node: Node) -> Node:
    return node.primitive.simplified(node) if (result := _computable(node)) is node else result


def _with_equals_merged(graph: ClosedGraph) -> ClosedGraph:
    first: dict[Hashable, Node] = {}
    merged = {node: node for node in graph.parameters}
    for node in graph.nodes:
        if node not in merged:
            inputs = tuple(map(merged.__getitem__, node.inputs))
            twin = node if inputs == node.inputs else node.copy(inputs)
            twin.serial = node.serial  # Creation order stays the order of the program.
            merged[node] = first.setdefault((node.primitive, inputs), twin)
    return ClosedGraph(graph.parameters, [merged[node] for node in graph.outputs])


def simplify(graph: ClosedGraph, optimizes: bool = True) -> ClosedGraph:
    # Control flow gives each result one buffer, so equal `Item` nodes must always merge.
    return _with_equals_merged(graph.rewrite(_simpler if optimizes else _computable))
