"""Runs two loops that do not wait for each other as one, so that they share their launches."""

from itertools import pairwise

from ceras.compiler.loops import Loop
from ceras.graph.control import Scan
from ceras.graph.elementwise import sub
from ceras.graph.graph import ClosedGraph
from ceras.graph.node import SEVERAL, Node
from ceras.graph.results import Item, index_of, results_of
from ceras.graph.sizes import surely_equal
from ceras.graph.views import constant
from ceras.kernels.primitives import LoopStep

_MOST_NODES_APART = 2000
"""What follows the first loop must wait for the second, and so holds its memory longer."""


def _loop(node: Node) -> Loop:
    assert isinstance(node.primitive, Loop)
    return node.primitive


def _may_join(node: Node) -> bool:
    """Not with calls to the host inside, whose order other processes rely on."""
    if not isinstance(loop := node.primitive, Loop) or loop.chunks is not None or loop.mirrored:
        return False
    return all(x.dtype != SEVERAL for x in loop.body.nodes)


def _as_one(first: Node, second: Node, copies: dict[Node, Node]) -> dict[Node, list[Node]]:
    """The results of each."""
    a, b = _loop(first), _loop(second)
    is_mirrored = a.reverse != b.reverse
    last = constant(a.length - 1, "int32")
    # Equal bodies may be one object, with the same parameters.
    body = b.body.with_sizes(lambda size: size)
    body = body.rewrite(lambda x: sub(last, x) if is_mirrored and x.is_a(LoopStep) else x)

    def woven(of_a: tuple, of_b: tuple) -> tuple:
        """All carries come first."""
        return *of_a[: a.carries], *of_b[: b.carries], *of_a[a.carries :], *of_b[b.carries :]

    both = ClosedGraph(
        woven(a.body.parameters, body.parameters), woven(a.body.outputs, body.outputs)
    )
    mirrored = woven((False,) * len(a.types), (is_mirrored,) * len(b.types))
    loop = Loop(
        both, a.carries + b.carries, a.length, a.reverse, None, woven(a.types, b.types), mirrored
    )
    node = loop(*(copies[x] for x in woven(first.inputs, second.inputs)))
    node.origin = first.origin
    owners = woven((first,) * len(a.types), (second,) * len(b.types))
    results = [*zip(owners, results_of(node))]
    return {x: [item for owner, item in results if owner is x] for x in (first, second)}


def _waiting(graph: ClosedGraph, first: Node, second: Node) -> dict[Node, None] | None:
    """What needs the first and precedes the second. None if the two cannot run together."""
    start, stop = graph.nodes.index(first), graph.nodes.index(second)
    if stop - start > _MOST_NODES_APART:
        return None
    waiting = {first: None}
    for node in graph.nodes[start : stop + 1]:
        if not waiting.keys().isdisjoint(node.inputs):
            waiting[node] = None
    return None if second in waiting else waiting


def scans_with_twins(graph: ClosedGraph) -> set[int]:
    """The ids of the primitives of those that will share the device, once they are loops."""
    found: set[int] = set()
    scans = [(node, x) for node in graph.nodes if isinstance(x := node.primitive, Scan)]
    for (first, a), (second, b) in pairwise(scans):
        if (
            id(a) not in found
            and surely_equal(a.length, b.length)
            and _waiting(graph, first, second)
        ):
            found |= {id(a), id(b)}
    return found


def _joined(graph: ClosedGraph, first: Node, second: Node) -> ClosedGraph | None:
    if (waiting := _waiting(graph, first, second)) is None:
        return None
    stop, copies = graph.nodes.index(second), {x: x for x in graph.parameters}
    results: dict[Node, list[Node]] = {}
    earlier = (x for x in graph.nodes[: stop + 1] if x not in waiting)
    for node in (*earlier, *waiting, *graph.nodes[stop + 1 :]):
        if node is second:
            results = _as_one(first, second, copies)
        elif node.is_a(Item) and node.inputs[0] in results:
            copies[node] = results[node.inputs[0]][index_of(node)]
        elif node is not first and node not in copies:
            copies[node] = node.copy([copies[source] for source in node.inputs])
    return ClosedGraph(graph.parameters, [copies[node] for node in graph.outputs])


def with_twins_joined(graph: ClosedGraph) -> ClosedGraph:
    """Such as the two directions of a recurrent layer. Each loop takes at most one other."""
    while True:
        loops = [*filter(_may_join, graph.nodes)]
        pairs = (x for x in pairwise(loops) if surely_equal(*(_loop(y).length for y in x)))
        if (joined := next(filter(None, (_joined(graph, *pair) for pair in pairs)), None)) is None:
            return graph
        graph = joined
