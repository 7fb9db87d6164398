"""Nodes that are about to be computed outside a trace, and the plan that they can share."""

import itertools
from collections.abc import Hashable, Mapping, Sequence
from types import MappingProxyType

import numpy as np

from ceras.graph import views
from ceras.graph.graph import ClosedGraph, has_named_attributes, resized
from ceras.graph.interpreter import evaluate_node, interpret
from ceras.graph.leaves import Literal, Parameter, parameter, parameter_like
from ceras.graph.node import Node, serial_of, topological
from ceras.graph.sizes import pinned
from ceras.session.storage import Value

# The interpreter does this many operations in less time than a compiler needs to start.
_SMALL_WORK = 1 << 22
_NOTHING: Mapping[Node, Value] = MappingProxyType({})
NO_VALUE = (
    "This tensor has no value: it stands for data inside a compiled step, a loop body or a model "
    "that is being built. Use `ops` in place of NumPy, and `ops.cond` or `ops.where` in place of "
    "`if`. To look at values, call `model.compile(..., run_eagerly=True)`, or remove "
    "`@ceras.function`."
)


def _is_on_host(node: Node) -> bool:
    return node.payload is not None and node.payload.device is None


def _is_lifted(node: Node) -> bool:
    literal = node.primitive
    return (
        isinstance(literal, Literal)
        and node.dtype == "float32"
        and literal.text not in ("0.0", "1.0")
    )


class Expression:
    """Splits nodes into a structure and its inputs. Float literals are one more input."""

    def __init__(self, outputs: Sequence[Node], known: Mapping[Node, Value] = _NOTHING) -> None:
        """`known` has values that are not stored in their nodes."""
        self._known = known
        self._walk(outputs)
        if any(has_named_attributes(x) for x in self.computed if x.primitive.size_fields):
            self._walk(self._with_plain_sizes())
        self._lifted = [x for x in self.computed if not x.inputs and _is_lifted(x)]
        literals = np.array([views.uniform_value(node) for node in self._lifted], "float32")
        self.inputs = [*self.leaves.values(), Value(literals.shape, "float32", literals)]

    def _walk(self, outputs: Sequence[Node]) -> None:
        self.outputs = outputs
        self.leaves: dict[Node, Value] = {}
        self.nodes = topological(outputs, self._must_be_computed)
        self.computed = [node for node in self.nodes if node not in self.leaves]

    def _must_be_computed(self, node: Node) -> bool:
        value = node.payload or self._known.get(node)
        if value is None and type(node.primitive) is views.Slice and _is_on_host(node.inputs[0]):
            # Batches cut from one array differ only in their offset, which must not enter the plan.
            array = evaluate_node(node, [node.inputs[0].payload.on_host()])
            value = Value(node.shape, node.dtype, array)
        if value is not None:
            self.leaves[node] = value
        elif isinstance(node.primitive, Parameter):
            raise TypeError(NO_VALUE)
        return value is None

    def _with_plain_sizes(self) -> list[Node]:
        """Values are wanted, so the names in them stand for the values that they have now."""
        copies = {node: node for node in self.leaves}
        for node in self.computed:
            copies[node] = resized(node, [copies[source] for source in node.inputs], pinned)
        return [copies[node] for node in self.outputs]

    @property
    def is_on_host(self) -> bool:
        return all(x.array is not None or x.device is None or x.shape == () for x in self.inputs)

    @property
    def work(self) -> int:
        return sum(node.primitive.work(node) for node in self.computed)

    @property
    def is_small(self) -> bool:
        total = 0
        for node in self.computed:
            if (total := total + node.primitive.work(node)) > _SMALL_WORK:
                return False
        return True

    def structure(self) -> Hashable:
        """Equal for expressions whose `graph` is equal, and much faster to make."""
        numbers = dict(zip(self.nodes, itertools.count()))
        leaves, lifted, number = self.leaves, set(self._lifted), numbers.get
        rows = [
            (node in leaves, node.shape, node.dtype)
            if node in leaves or node in lifted
            else (node.primitive, *map(number, node.inputs))
            for node in self.nodes
        ]
        return *rows, *map(number, self.outputs)

    def open_graph(self) -> ClosedGraph:
        """Its own nodes, of which the leaves and the lifted literals count as parameters."""
        graph = ClosedGraph([*self.leaves, *self._lifted], self.outputs)
        graph.nodes = sorted(self.computed, key=serial_of)
        return graph

    def closed(self, graph: ClosedGraph) -> ClosedGraph:
        """The `open_graph`, or that with named sizes, as a function of `inputs`."""
        count, literals = len(self.leaves), self.inputs[-1]
        parameters = [*map(parameter_like, graph.parameters[:count])]
        vector = parameter(literals.shape, literals.dtype)
        cuts = (views.slice_axis(vector, 0, place, 1) for place in range(len(self._lifted)))
        outputs = graph.apply([*parameters, *(views.reshape(x, ()) for x in cuts)])
        return ClosedGraph([*parameters, vector], outputs)

    def graph(self) -> ClosedGraph:
        return self.closed(self.open_graph())

    def interpreted(self) -> list[np.ndarray]:
        *arrays, literals = (value.on_host() for value in self.inputs)
        return interpret(self.open_graph(), [*arrays, *map(np.asarray, literals)])
