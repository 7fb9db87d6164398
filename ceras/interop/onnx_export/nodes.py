"""The primitives that only an export has, and rewrites that reach into inner graphs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ceras.graph.attention import Attention, AttentionGradient
from ceras.graph.composite import Composite, WithResult
from ceras.graph.composites import LogSoftmax, MaxPool, Softmax, Standardize
from ceras.graph.elementwise import applies
from ceras.graph.graph import ClosedGraph
from ceras.graph.node import Kind, Node, Primitive
from ceras.graph.windows import Window


@dataclass(frozen=True, eq=False, repr=False)
class Array(Primitive):
    """An initializer."""

    kind = Kind.CONSTANT
    array: np.ndarray
    label: str = "constant"

    __eq__, __hash__ = object.__eq__, object.__hash__


@dataclass(frozen=True)
class Mean(Primitive):
    kind = Kind.REDUCTION
    axes: tuple[int, ...]


@dataclass(frozen=True)
class SumPool(Primitive):
    kind = Kind.REDUCTION
    window: Window


@dataclass(frozen=True)
class AveragePool(SumPool):
    pass


@dataclass(frozen=True)
class LayerNormalization(Primitive):
    """The first result of a `Standardize`."""

    kind = Kind.REDUCTION
    axes: tuple[int, ...]
    epsilon: float


def unless_onnx_has_it(composite: Composite, node: Node) -> Sequence[Node] | None:
    if isinstance(composite, (Softmax, LogSoftmax)) and len(composite.axes) == 1:
        return None
    if isinstance(composite, MaxPool) and "float" in node.dtype:
        return None
    if isinstance(composite, Standardize):
        result = LayerNormalization(tuple(sorted(composite.axes)), composite.epsilon)(*node.inputs)
        return [result, *composite.body(node.inputs)[1:]]
    # A file must have one form at every size.
    if isinstance(composite, Attention):
        composite = replace(composite, in_blocks=False)
    elif isinstance(composite, AttentionGradient):
        composite = replace(composite, forward=replace(composite.forward, in_blocks=False))
    return composite.body(node.inputs)


def without_marks(node: Node) -> Node:
    if isinstance(node.primitive, WithResult):
        return node.primitive.composite(*node.inputs[1:])
    return node.inputs[0] if node.kind is Kind.MARK or applies(node, "copy") else node


def rewritten(graph: ClosedGraph, rule: Callable[[Node], Node]) -> ClosedGraph:
    def with_bodies(node: Node) -> Node:
        if bodies := [rewritten(body, rule) for body in node.primitive.bodies]:
            node = node.copy(node.inputs, node.primitive.with_bodies(bodies))
        return rule(node)

    return graph.rewrite(with_bodies)
