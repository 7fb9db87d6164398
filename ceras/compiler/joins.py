"""The gradient of a split, such as that of a cell's gates, stored by the kernel of its parts."""

from functools import reduce

from ceras.graph import views
from ceras.graph.elementwise import add, applies
from ceras.graph.graph import ClosedGraph
from ceras.graph.node import Node
from ceras.graph.sizes import are_plain, surely_equal
from ceras.kernels.primitives import Join

_MOST_PARTS = 6
_WIDEST_VECTOR = 16
Terms = list[tuple[int, Node]]
"""What is summed, each with the column at which it begins."""


def _terms(node: Node, known: dict[Node, Terms]) -> Terms | None:
    """If it only sums what is padded with zeros along the last axis."""
    if applies(node, "add") and all(x in known for x in node.inputs):
        return [term for x in node.inputs for term in known[x]][: 4 * _MOST_PARTS + 1]
    if not isinstance(pad := node.primitive, views.Pad) or pad.fill.value or {*pad.steps} != {1}:
        return None
    (source,), start = node.inputs, pad.starts[-1]
    if not surely_equal(source.shape[:-1], node.shape[:-1]):
        return None
    if not are_plain((start, source.shape[-1], node.shape[-1])):
        return None
    return [(start + offset, x) for offset, x in known.get(source, [(0, source)])]


def _joined(node: Node, terms: Terms, copies: dict[Node, Node]) -> Node | None:
    length = terms[0][1].shape[-1]
    starts = range(0, node.shape[-1], length)
    if any(x.shape[-1] != length or start not in starts for start, x in terms):
        return None
    if length % _WIDEST_VECTOR or node.shape[-1] % length:
        return None
    if len(starts) > _MOST_PARTS or not len(starts) <= len(terms) <= 4 * _MOST_PARTS:
        return None
    parts = [[copies[x] for start, x in terms if start == own] for own in starts]
    if not all(parts):
        return None
    (join := Join(length)(*(reduce(add, x) for x in parts))).origin = node.origin
    return views.reshape(join, node.shape)


def with_joins(graph: ClosedGraph) -> ClosedGraph:
    """For the step of a loop, where that saves a launch."""
    known: dict[Node, Terms] = {}
    copies = {x: x for x in graph.parameters}
    for node in graph.nodes:
        if node not in copies:
            if terms := _terms(node, known):
                known[node] = terms
            joined = _joined(node, terms, copies) if terms else None
            copies[node] = joined or node.copy([copies[source] for source in node.inputs])
    return ClosedGraph(graph.parameters, [copies[node] for node in graph.outputs])
