"""What the engine keeps for each tensor."""

from ceras.graph.leaves import Parameter
from ceras.graph.marks import VariableRead
from ceras.graph.node import Node, topological
from ceras.session.storage import Value, data_node, is_lazy


class Handle:
    """A tensor's node. Computing it replaces the node with its value."""

    __slots__ = ("__weakref__", "companion", "node")

    def __init__(self, node: Node) -> None:
        self.node = node
        self.companion: Handle | None = None
        """Computed with it, since it would otherwise keep the same expression alive."""

    @property
    def stored(self) -> Value | None:
        node = self.node
        if node.payload is None and type(node.primitive) is VariableRead:
            return node.inputs[0].payload
        return node.payload

    def settle(self, value: Value, history: frozenset[int]) -> None:
        """Drops the node, which other expressions may still hold, for one that is only a value."""
        old, node = self.node, data_node(value)
        node.serial, node.identity, node.history = old.serial, old.identity, history
        self.node = node

    @property
    def has_value(self) -> bool:
        """Whether it can be computed, even in a trace."""
        return not any(node.is_a(Parameter) for node in topological([self.node], is_lazy))
