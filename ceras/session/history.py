"""What tensors were derived from, for the gradients that may still be asked of them."""

from collections.abc import Callable, Sequence
from itertools import compress

from ceras.graph.gradients import passes_gradient
from ceras.graph.marks import VariableRead
from ceras.graph.node import Node, topological


def histories(outputs: Sequence[Node], matters: Callable[[int], bool]) -> list[frozenset[int]]:
    """For each output, the identities that its gradient could reach and that `matter`."""
    # A bit stands for one identity, or for all that a computed tensor was derived from.
    bits: dict[frozenset[int], int] = {}
    masks: dict[Node, int] = {}
    reached: dict[Node, int] = {}
    """A node's own identity, and what lies behind it."""

    def bit(identities: frozenset[int]) -> int:
        return bits.setdefault(identities, 1 << len(bits))

    for node in topological(outputs, lambda node: node.history is None and passes_gradient(node)):
        mask, counts = 0, type(node.primitive) is VariableRead
        if not counts and (counts := passes_gradient(node)):
            if node.history is None:
                for source in node.inputs:
                    mask |= reached[source]
            elif node.history:
                mask = bit(node.history)
        masks[node] = mask
        if counts and matters(node.identity):
            mask |= bit(frozenset([node.identity]))
        reached[node] = mask
    nothing: frozenset[int] = frozenset()
    stale = {identity for identity in nothing.union(*bits) if not matters(identity)}
    digits = {masks[node]: map("1".__eq__, reversed(bin(masks[node]))) for node in outputs}
    found = {mask: nothing.union(*compress(bits, flags)) - stale for mask, flags in digits.items()}
    return [found[masks[node]] for node in outputs]
