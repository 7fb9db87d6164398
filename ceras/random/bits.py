"""Random bits, and the uniform and normal numbers made from them."""

import math
from typing import Any, NamedTuple

from ceras.graph import views
from ceras.graph.casts import cast
from ceras.graph.elementwise import Operand, add, apply, mul, sub, where
from ceras.graph.node import Node
from ceras.graph.shapes import Shape
from ceras.graph.views import iota
from ceras.ops.collectives import current_share, share_of_step
from ceras.random.seed_generator import SeedGenerator, SeedLike, draw_seed
from ceras.session import as_node, is_tracing

_BRANCH_STEP, _RANK_STEP = 0x85EBCA6B, 0x9E3779B9
_LOW_WORD = 2**31 - 1
"""The branch that gives the second half of 64 bits."""
# Giles (2010), "Approximating the erfinv function", highest power first.
_CENTRE: tuple[float, ...] = (
    2.81022636e-08,
    3.43273939e-07,
    -3.5233877e-06,
    -4.39150654e-06,
    0.00021858087,
)
_CENTRE += (-0.00125372503, -0.00417768164, 0.246640727, 1.50140941)
_TAIL: tuple[float, ...] = (
    -0.000200214257,
    0.000100950558,
    0.00134934322,
    -0.00367342844,
    0.00573950773,
)
_TAIL += (-0.0076224613, 0.00943887047, 1.00167406, 2.83297682)


def _polynomial(coefficients: tuple[float, ...], x: Node) -> Node:
    result: Any = coefficients[0]
    for coefficient in coefficients[1:]:
        result = add(mul(result, x), coefficient)
    return result


def _erfinv(x: Node) -> Node:
    """Cheaper than `ops.erfinv`, because draws need neither its range nor its gradient."""
    w = mul(apply("log", mul(sub(1, x), add(1, x))), -1)
    centre, tail = _polynomial(_CENTRE, sub(w, 2.5)), _polynomial(_TAIL, sub(apply("sqrt", w), 3))
    return mul(where(apply("lt", w, 5), centre, tail), x)


class Stream(NamedTuple):
    """One draw's numbers. Each depends only on the key, the counter and its own index."""

    key: Node
    counter: Node

    @classmethod
    def from_seed(cls, seed: SeedLike | None) -> "Stream":
        pair = as_node(draw_seed(seed))
        stream = cls(*(views.reshape(views.slice_axis(pair, 0, place, 1), ()) for place in (0, 1)))
        # Outside a step, a draw with no seed makes data or weights, which the ranks must share.
        is_noise = seed is None and (is_tracing() or share_of_step() is not None)
        return stream.of_this_rank() if is_noise or isinstance(seed, SeedGenerator) else stream

    def of_this_rank(self) -> "Stream":
        """All ranks hold the same seeds, so that any number of them can resume a run."""
        rank = current_share().rank
        return self._replace(key=add(self.key, rank * _RANK_STEP % 2**31)) if rank else self

    def branch(self, number: Operand) -> "Stream":
        """An independent stream for each `number`."""
        return self._replace(key=apply("philox", number, _BRANCH_STEP, self.key))

    def bits(self, shape: Shape, dtype: str = "uint32") -> Node:
        if dtype == "uint64":
            high, low = (cast(x.bits(shape), dtype) for x in (self, self.branch(_LOW_WORD)))
            return apply("or", apply("shl", high, 32), low)
        indices = cast(views.reshape(iota((math.prod(shape),)), shape), "uint32")
        return apply("philox", indices, self.counter, self.key)

    def uniform(self, shape: Shape, dtype: str = "float32") -> Node:
        """Strictly between 0 and 1, in float32 or float64."""
        word, spare, digits = ("uint64", 12, 52) if dtype == "float64" else ("uint32", 9, 23)
        return mul(add(cast(apply("shr", self.bits(shape, word), spare), dtype), 0.5), 2.0**-digits)

    def normal(self, shape: Shape, bound: float = math.inf) -> Node:
        """Standard normal float32 within `bound` of 0, by the inverse of the distribution."""
        centred = mul(sub(self.uniform(shape), 0.5), 2 * math.erf(bound / math.sqrt(2)))
        return mul(_erfinv(centred), math.sqrt(2))
