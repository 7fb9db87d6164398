"""Changes of dtype, and the base of all elementwise primitives."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ceras.common import dtypes
from ceras.graph import views
from ceras.graph.interpreter import evaluate_node
from ceras.graph.node import Arrays, Gradients, Kind, Node, Primitive, Type
from ceras.graph.shapes import is_one


@dataclass(frozen=True)
class Elementwise(Primitive):
    """Its inputs all have its shape."""

    kind, keeps_places = Kind.MAP, True

    def batched(self, node: Node, inputs: Sequence[Node], count: int) -> Node:
        return self(*views.for_each(node, inputs, count))

    def simplified(self, node: Node) -> Node:
        values = [views.uniform_value(source) for source in node.inputs]
        if None not in values:
            pairs = zip(values, node.inputs)
            arrays = [np.asarray(value, dtypes.numpy_dtype(x.dtype)) for value, x in pairs]
            return views.constant(evaluate_node(node, arrays), node.dtype, node.shape)
        if (simpler := self.shortcut(node, values)) is not None:
            return simpler
        # Work on repeated values is done once, before they are repeated.
        if not all(source.is_a(views.Broadcast) for source in node.inputs):
            return node
        small = [source.inputs[0] for source in node.inputs]
        shaped = [source.shape for source in small if source.rank]
        shape = tuple(1 if all(map(is_one, x)) else n for n, *x in zip(node.shape, *shaped))
        if shaped and shape == node.shape:
            return node
        inputs = [views.broadcast(source, shape if shaped else ()) for source in small]
        return views.broadcast(self(*inputs), node.shape)

    def shortcut(self, node: Node, values: Sequence[float | None]) -> Node | None:
        """An input that equals the node, given the values of those that are constants."""
        return None


@dataclass(frozen=True)
class Cast(Elementwise):
    """Floats saturate into integers, and NaN becomes 0."""

    dtype: str

    def result(self, inputs: Sequence[Node]) -> Type:
        return inputs[0].shape, self.dtype

    def evaluate(self, node: Node, arrays: Arrays) -> np.ndarray:
        return arrays[0]

    def gradient(self, node: Node, upstream: Node) -> Gradients:
        return (cast(upstream, node.inputs[0].dtype),)


@dataclass(frozen=True)
class Bitcast(Elementwise):
    dtype: str

    def result(self, inputs: Sequence[Node]) -> Type:
        return inputs[0].shape, self.dtype

    def evaluate(self, node: Node, arrays: Arrays) -> np.ndarray:
        return arrays[0].astype(node.inputs[0].dtype).view(self.dtype)

    def gradient(self, node: Node, upstream: Node) -> Gradients:
        return (None,)


def cast(node: Node, dtype: str) -> Node:
    return node if node.dtype == dtype else Cast(dtype)(node)


def bitcast(node: Node, dtype: str) -> Node:
    if {dtypes.itemsize(node.dtype), dtypes.itemsize(dtype)} not in ({4}, {8}):
        raise ValueError(
            f"Cannot view {node.dtype} as {dtype}: both must be 32 bits wide, or both 64."
        )
    return Bitcast(dtype)(node)
