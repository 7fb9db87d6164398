"""Nodes that are about to be computed outside a trace, and the plan that they can share."""

from collections.abc import Hashable, Sequence

import numpy as np

from ceras.graph import views
from ceras.graph.graph import ClosedGraph, has_named_attributes, resized
from ceras.graph.interpreter import evaluate_node
from ceras.graph.leaves import Data, Literal, Parameter, parameter
from ceras.graph.node import Node, topological
from ceras.graph.sizes import pinned
from ceras.session.storage import Value

# The interpreter does this many operations in less time than a compiler needs to start.
_SMALL_WORK = 1 << 22
NO_VALUE = (
    "This tensor has no value: it stands for data inside a compiled step, a loop body or a model "
    "that is being built. Use `ops` in place of NumPy, and `ops.cond` or `ops.where` in place of "
    "`if`. To look at values, call `model.compile(..., run_eagerly=True)`, or remove "
    "`@ceras.function`."
)


def _is_host_slice(node: Node) -> bool:
    """Batches cut from one array differ only in their offset, which must not enter the plan."""
    if not node.is_a(views.Slice):
        return False
    return node.inputs[0].is_a(Data) and node.inputs[0].payload.device is None


def _is_lifted(node: Node) -> bool:
    literal = node.primitive
    return (
        isinstance(literal, Literal)
        and node.dtype == "float32"
        and literal.text not in ("0.0", "1.0")
    )


def _with_plain_sizes(outputs: Sequence[Node]) -> list[Node]:
    """Values are wanted, so the names in them stand for the values that they have now."""
    copies: dict[Node, Node] = {}
    for node in topological(outputs):
        copies[node] = resized(node, [copies[source] for source in node.inputs], pinned)
    return [copies[node] for node in outputs]


class Expression:
    """Splits nodes into a structure and its inputs. Float literals are one more input."""

    def __init__(self, outputs: Sequence[Node]) -> None:
        self.outputs = outputs
        self.nodes = topological(outputs, lambda node: not _is_host_slice(node))
        if any(node.is_a(Parameter) for node in self.nodes):
            raise TypeError(NO_VALUE)
        if any(map(has_named_attributes, self.nodes)):
            self.outputs = _with_plain_sizes(outputs)
            self.nodes = topological(self.outputs, lambda node: not _is_host_slice(node))
        self._leaves = [node for node in self.nodes if node.is_a(Data) or _is_host_slice(node)]
        self._lifted = [node for node in self.nodes if _is_lifted(node)]
        literals = np.array([views.uniform_value(node) for node in self._lifted], "float32")
        self.inputs = [
            *map(self._value_of, self._leaves),
            Value(literals.shape, "float32", literals),
        ]

    @staticmethod
    def _value_of(leaf: Node) -> Value:
        if leaf.is_a(Data):
            return leaf.payload
        array = evaluate_node(leaf, [leaf.inputs[0].payload.array])
        return Value(leaf.shape, leaf.dtype, array)

    @property
    def is_on_host(self) -> bool:
        return all(value.array is not None or value.shape == () for value in self.inputs)

    @property
    def work(self) -> int:
        return sum(node.primitive.work(node) for node in self.nodes)

    @property
    def is_small(self) -> bool:
        return self.work <= _SMALL_WORK

    def structure(self) -> Hashable:
        """Equal for expressions whose `graph` is equal, and much faster to make."""
        numbers = {node: number for number, node in enumerate(self.nodes)}
        inputs = {*self._leaves, *self._lifted}
        rows = (
            (node.is_a(Literal), node.shape, node.dtype)
            if node in inputs
            else (node.primitive, *map(numbers.get, node.inputs))
            for node in self.nodes
        )
        return *rows, *map(numbers.get, self.outputs)

    def graph(self) -> ClosedGraph:
        parameters = [parameter(value.shape, value.dtype) for value in self.inputs]
        rebuilt = dict(zip(self._leaves, parameters))
        for place, node in enumerate(self._lifted):
            rebuilt[node] = views.reshape(views.slice_axis(parameters[-1], 0, place, 1), ())
        for node in sorted(self.nodes, key=lambda node: node.serial):
            if node not in rebuilt:
                rebuilt[node] = node.with_inputs([rebuilt[source] for source in node.inputs])
        return ClosedGraph(parameters, [rebuilt[node] for node in self.outputs])
