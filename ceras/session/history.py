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

    def own_bit(node: Node) -> int:
        return bit(node.identity) if passes_gradient(node) or node.is_a(VariableRead) else 0

    for node in topological(outputs, lambda x: x.history is None and passes_gradient(x)):
        mask = 0
        if passes_gradient(node):
            for source in node.inputs if node.history is None else ():
                mask |= masks[source] | own_bit(source)
            for identity in node.history or ():
                mask |= bit(identity)
        masks[node] = mask
    return [frozenset(i for i, flag in bits.items() if masks[node] & flag) for node in outputs]
