"""A public graph shows the body of a composite, and then a node with the composite's name."""

from collections.abc import Sequence
from dataclasses import dataclass

from ceras.graph.composite import Composite, WithResult
from ceras.graph.composites import LogSoftmax, MaxPool, Softmax, Standardize, standardized_gradient
from ceras.graph.marks import Mark
from ceras.graph.node import Gradients, Node


@dataclass(frozen=True)
class Standardized(Mark):
    """Its inputs are the result of a `Standardize`, its input and its scale."""

    axes: tuple[int, ...]

    def gradient(self, node: Node, upstream: Node) -> Gradients:
        return None, standardized_gradient(upstream, node, node.inputs[2], self.axes), None


def shown(composite: Composite, node: Node) -> Sequence[Node]:
    result, *others = composite.body(node.inputs)
    if isinstance(composite, Standardize):
        result = Standardized(composite.axes)(result, *node.inputs, others[-1])
    elif isinstance(composite, (Softmax, LogSoftmax, MaxPool)):
        result = WithResult(composite)(result, *node.inputs)
    return [result, *others]
