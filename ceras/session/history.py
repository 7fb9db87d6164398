"""What tensors were derived from, for the gradients that may still be asked of them."""

from collections.abc import Callable, Sequence

from ceras.graph.gradients import passes_gradient
from ceras.graph.marks import VariableRead
from ceras.graph.node import Node, topological


def histories(outputs: Sequence[Node], matters: Callable[[int], bool]) -> list[frozenset[int]]:
    """For each output, the identities that its gradient could reach and that `matter`."""
    bits: dict[int, int] = {}
    masks: dict[Node, int] = {}

    def bit(identity: int) -> int:
        return bits.setdefault(identity, 1 << len(bits)) if matters(identity) else 0

    def is_open(node: Node) -> bool:
        if passes := passes_gradient(node):
            masks[node] = sum(map(bit, node.history or ()))
        return passes and node.history is None

    # A node's own identity, and what lies behind it.
    reached: dict[Node, int] = {}
    for node in topological(outputs, is_open):
        if node not in masks:
            reached[node] = bit(node.identity) if type(node.primitive) is VariableRead else 0
            continue
        mask = masks[node]
        for source in node.inputs if node.history is None else ():
            mask |= reached[source]
        masks[node], reached[node] = mask, mask | bit(node.identity)
    return [frozenset(i for i, flag in bits.items() if masks.get(x, 0) & flag) for x in outputs]
