"""The nodes behind a lazy tensor."""

from ceras.graph.calls import GraphCall
from ceras.graph.composite import expanded
from ceras.graph.contraction import Contraction
from ceras.graph.graph import close
from ceras.graph.node import Kind
from ceras.session import as_node


def nodes_of(tensor):
    """Inputs first, with their bodies in the place of layers' calls and of `einsum`."""
    graph, _ = close([], [as_node(tensor)], lambda node: node.kind is Kind.INPUT)
    return expanded(
        graph,
        lambda x, node: x.body(node.inputs) if isinstance(x, (GraphCall, Contraction)) else None,
    ).nodes
