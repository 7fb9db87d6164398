"""What the compiler asks a kernel to compute."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

from ceras.graph.assumptions import Values
from ceras.graph.node import Node, topological
from ceras.graph.sizes import value_at


class Domain(NamedTuple):
    """Elements as `(outer, depth, inner)`. A reduction runs along `depth`."""

    outer: int
    depth: int
    inner: int

    @property
    def size(self) -> int:
        return self.outer * self.depth * self.inner


@dataclass(eq=False)
class Group:
    """Nodes that one kernel computes together. All between them and `inputs` is inlined."""

    domain: Domain
    members: list[Node] = field(default_factory=list)
    inputs: dict[Node, Hashable] = field(default_factory=dict)
    """The nodes that are loaded, with their buffers."""
    outputs: dict[Node, Hashable] = field(default_factory=dict)
    """The members that are stored, with their buffers."""

    @cached_property
    def nodes(self) -> list[Node]:
        """The members, the inputs and all between them."""
        return topological(self.members, lambda node: node not in self.inputs)

    def at(self, values: Values) -> "Group":
        """With numbers for its named sizes."""
        number = partial(value_at, values=values)
        copies: dict[Node, Node] = {}
        for node in self.nodes:
            inputs = [] if node in self.inputs else [copies[source] for source in node.inputs]
            shape = tuple(map(number, node.shape))
            copies[node] = Node(node.primitive.with_sizes(number), inputs, shape, node.dtype)
        loaded, stored = (
            {copies[x]: y for x, y in part.items()} for part in (self.inputs, self.outputs)
        )
        return Group(
            Domain(*map(number, self.domain)), [copies[x] for x in self.members], loaded, stored
        )
