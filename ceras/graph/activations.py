"""Activations whose gradient, if it were taken step by step, would keep several tensors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ceras.graph.casts import cast
from ceras.graph.composite import Composite
from ceras.graph.composites import in_full_precision
from ceras.graph.elementwise import add, apply, mul, sub
from ceras.graph.node import Gradients, Node

_STEEPNESS, _CUBIC = math.sqrt(8 / math.pi), 0.044715


@dataclass(frozen=True)
class Kept(Composite):
    """Its input, which the compiler stores in the place of all that it is made from."""

    def body(self, inputs: Sequence[Node]) -> list[Node]:
        return [inputs[0]]

    def gradient(self, node: Node, upstream: Node) -> Gradients:
        return (upstream,)

    def batched(self, node: Node, inputs: Sequence[Node], count: int) -> Node:
        return self(*inputs)


@dataclass(frozen=True)
class Gelu(Composite):
    """`x` times the normal distribution function, or its approximation by `tanh`."""

    is_approximate: bool

    def _share(self, x: Node) -> Node:
        if not self.is_approximate:
            return mul(add(apply("erf", mul(x, math.sqrt(0.5))), 1), 0.5)
        # (1 + tanh(y)) / 2 is sigmoid(2 y), which is cheaper.
        return apply("sigmoid", mul(x, add(_STEEPNESS, mul(mul(x, x), _CUBIC * _STEEPNESS))))

    def body(self, inputs: Sequence[Node]) -> list[Node]:
        x, _ = in_full_precision(inputs[0])
        return [cast(mul(x, self._share(x)), inputs[0].dtype)]

    def gradient(self, node: Node, upstream: Node) -> Gradients:
        x, _ = in_full_precision(node.inputs[0])
        share, square = self._share(x), mul(x, x)
        if self.is_approximate:
            inner = add(_STEEPNESS, mul(square, 3 * _CUBIC * _STEEPNESS))
            density = mul(mul(share, sub(1, share)), inner)
        else:
            density = mul(apply("exp", mul(square, -0.5)), 1 / math.sqrt(2 * math.pi))
        return (mul(upstream, Kept()(cast(add(share, mul(x, density)), node.dtype))),)

    def batched(self, node: Node, inputs: Sequence[Node], count: int) -> Node:
        return self(*inputs)
