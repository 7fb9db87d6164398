"""What the engine keeps for each tensor."""

from ceras.graph.leaves import Data, Parameter
from ceras.graph.marks import VariableRead
from ceras.graph.node import Node, topological
from ceras.session.storage import Value


class Handle:
    """A tensor's node. Computing it replaces the node with its value."""

    __slots__ = ("__weakref__", "companion", "node", "value")

    def __init__(self, node: Node) -> None:
        self.node = node
        self.value: Value | None = None
        """Its result, if a gradient tape still needs its node."""
        self.companion: Handle | None = None
        """Computed with it, since it would otherwise keep the same expression alive."""

    @property
    def stored(self) -> Value | None:
        node = self.node
        if type(node.primitive) is VariableRead:
            node = node.inputs[0]
        return node.payload if type(node.primitive) is Data else self.value

    @property
    def has_value(self) -> bool:
        """Whether it can be computed, even in a trace."""
        return not any(node.is_a(Parameter) for node in topological([self.node]))
