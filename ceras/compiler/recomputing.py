"""Where activations take gigabytes, the gradient computes some cheap ones again.

A normalisation's gradient keeps its input, so its result need not be kept too. Computing it
again costs one more pass over it.
"""

from ceras.graph.graph import ClosedGraph
from ceras.graph.node import Kind, Node, topological
from ceras.graph.sizes import typical
from ceras.graph.views import behind_views

LEAST_ELEMENTS = 1 << 28
"""Of the forward pass's products. As floats, they fill an eighth of a card with 8 GB."""
_SHARE = 3
"""One element is computed again for so many of those, which costs a step about 2%."""
_MOST_NODES = 40


def _recipe(node: Node) -> list[Node]:
    """The maps and views that give it from tensors that are stored, or small. It comes last."""

    def is_inlined(x: Node) -> bool:
        return x.kind in (Kind.MAP, Kind.VIEW) and typical(x.size) == typical(node.size)

    def is_step(x: Node) -> bool:
        narrows = x.kind is Kind.MAP and x.dtype != "float32" and len(x.inputs) == 1
        is_a_tail = narrows and behind_views(x.inputs[0]).kind in (Kind.PRODUCT, Kind.REDUCTION)
        return is_inlined(x) and not is_a_tail

    return [*filter(is_step, topological([node], is_step))]


def _normalises(steps: list[Node], large: set[Node]) -> bool:
    """Otherwise the kernel that makes its source would take it in, and store it twice."""
    nodes = topological(steps[-1:], lambda x: x not in large and x.kind in (Kind.MAP, Kind.VIEW))
    return any(x.kind is Kind.REDUCTION and x not in large for x in nodes)


def _chosen(graph: ClosedGraph) -> dict[Node, list[Node]]:
    products = [node for node in graph.nodes if node.kind is Kind.PRODUCT]
    total = sum(typical(node.size) for node in products if not node.origin.is_gradient)
    if total < LEAST_ELEMENTS:
        return {}
    kept = {x for node in graph.nodes if node.origin.is_gradient for x in node.inputs}
    operands = (
        behind_views(x) for node in products if node.origin.is_gradient for x in node.inputs
    )
    maps = dict.fromkeys(x for x in operands if x.kind is Kind.MAP and not x.origin.is_gradient)
    chosen, room = {}, total // _SHARE
    for node in sorted(maps, key=lambda node: (-typical(node.size), node.serial)):
        steps, size = _recipe(node), typical(node.size)
        large = {x for step in steps for x in step.inputs if 8 * typical(x.size) > size} - {*steps}
        is_source_kept = any(x in kept for x in steps[:-1] if x.kind is Kind.MAP)
        is_cheap = len(large) == 1 and is_source_kept and len(steps) <= _MOST_NODES
        if is_cheap and size <= room and _normalises(steps, large):
            chosen[node], room = steps, room - size
    return chosen


def with_activations_recomputed(graph: ClosedGraph) -> ClosedGraph:
    """For a lowered graph. `simplify` would undo it."""
    if not (chosen := _chosen(graph)):
        return graph
    copies, again = {x: x for x in graph.parameters}, dict[Node, Node]()

    def for_gradient(node: Node) -> Node:
        if node not in again and (source := behind_views(node)) in chosen:
            if node is not source:
                return node.copy([for_gradient(node.inputs[0])])
            own: dict[Node, Node] = {}
            for step in chosen[node]:
                own[step] = step.copy([own.get(x) or copies[x] for x in step.inputs])
                own[step].origin = step.origin._replace(is_gradient=True)
            again[node] = own[node]
        return again.get(node) or copies[node]

    for node in graph.nodes:
        if node not in copies:
            read = for_gradient if node.origin.is_gradient else copies.__getitem__
            copies[node] = node.copy([*map(read, node.inputs)])
    return ClosedGraph(graph.parameters, [copies[node] for node in graph.outputs])
