"""Primitives whose value is their first input. Only gradients tell them apart."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ceras.graph.graph import ClosedGraph, built_before, close
from ceras.graph.leaves import parameter_like
from ceras.graph.node import Arrays, Gradients, Kind, Node, Primitive, next_serial


@dataclass(frozen=True)
class Mark(Primitive):
    kind = Kind.MARK

    def evaluate(self, node: Node, arrays: Arrays) -> np.ndarray:
        return arrays[0]


@dataclass(frozen=True)
class StopGradient(Mark):
    passes_gradient = False

    def batched(self, node: Node, inputs: Sequence[Node], count: int) -> Node:
        return self(*inputs)


def stop_gradient(x: Node) -> Node:
    return StopGradient()(x)


@dataclass(frozen=True)
class VariableRead(Mark):
    """A variable's value. Its node has the variable's identity."""

    passes_gradient = False


@dataclass(frozen=True)
class CustomGradient(Mark):
    """Its inputs are the result, the arguments that have a gradient, and what `rule` captures."""

    size_fields = ("rule",)
    rule: ClosedGraph

    def gradient(self, node: Node, upstream: Node) -> Gradients:
        captured = node.inputs[1 + len(self.rule.outputs) :]
        return None, *self.rule.apply([upstream, *captured]), *[None] * len(captured)


def with_custom_gradient(
    result: Node, arguments: Sequence[Node], rule: Callable[[Node], Sequence[Node]]
) -> Node:
    """`result`, whose gradients for `arguments` are `rule(upstream)`."""
    start = next_serial()
    upstream = parameter_like(result)
    graph, captured = close([upstream], rule(upstream), built_before(start))
    return CustomGradient(graph)(result, *arguments, *captured)
