"""Sums of products over labelled axes, as batched matrix products."""

import math
import string
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, combinations
from typing import Any, NamedTuple

import numpy as np

from ceras.graph import products, views
from ceras.graph.composite import Composite
from ceras.graph.elementwise import mul
from ceras.graph.gradients import pull_back
from ceras.graph.node import Arrays, Gradients, Interpret, Node, Type
from ceras.graph.reductions import reduce
from ceras.graph.shapes import UNKNOWN
from ceras.graph.sizes import typical

_SHORT_WORK = 1 << 13
"""NumPy's plain loops do so much in the time that building a body takes."""
Labels = Sequence[str]
"""One for each axis."""


class Factor(NamedTuple):
    node: Node
    labels: Labels

    @property
    def sizes(self) -> dict[str, Any]:
        return dict(zip(self.labels, self.node.shape))

    def arranged(self, *groups: Sequence[str]) -> Node:
        """One axis for each group. A label that this factor lacks has size 1."""
        node, labels = self
        order, shape = [], []
        for group in groups:
            size = 1
            for label in group:
                if label in labels:
                    order.append(axis := labels.index(label))
                    size *= node.shape[axis]
            shape.append(size)
        return views.reshape(views.permute(node, order), tuple(shape))

    def keeping(self, wanted: Sequence[str]) -> "Factor":
        """Sums over every other label."""
        axes = [axis for axis, label in enumerate(self.labels) if label not in wanted]
        if not axes:
            return self
        return Factor(reduce("add", self.node, axes), [x for x in self.labels if x in wanted])


def _product(a: Factor, b: Factor, wanted: Labels) -> Factor:
    """Contracts two factors. The labels in `wanted` remain, in that order where it is free."""
    a, b = a.keeping([*wanted, *b.labels]), b.keeping([*wanted, *a.labels])
    remaining = [label for label in dict.fromkeys(wanted) if label in (*a.labels, *b.labels)]
    unshared = [label for label in remaining if (label in a.labels) != (label in b.labels)]
    if unshared and unshared[-1] in a.labels and set(unshared) & set(b.labels):
        a, b = b, a
    larger = b if typical(b.node.size) > typical(a.node.size) else a
    summed = [label for label in larger.labels if label not in wanted]
    if not summed or not unshared:
        labels = larger.labels if summed else remaining
        pair = (factor.arranged(*([label] for label in labels)) for factor in (a, b))
        return Factor(mul(*pair), labels).keeping(wanted)
    batch = [label for label in remaining if label not in unshared]
    rows, columns = ([label for label in x.labels if label in unshared] for x in (a, b))
    stack = [batch] if batch else []
    result = products.matmul(a.arranged(*stack, rows, summed), b.arranged(*stack, summed, columns))
    labels, sizes = batch + rows + columns, a.sizes | b.sizes
    return Factor(views.reshape(result, tuple(sizes[label] for label in labels)), labels)


def _cost(pair: tuple[Factor, Factor]) -> Any:
    a, b = pair
    return math.prod(typical(size) for size in (a.sizes | b.sizes).values() if size is not UNKNOWN)


def contracted(factors: list[Factor], output: Labels) -> Node:
    """Each label has one size, and is at most once in a factor. The cheapest pair goes first."""
    while len(factors) > 1:
        a, b = factors if len(factors) == 2 else min(combinations(factors, 2), key=_cost)
        factors = [factor for factor in factors if factor is not a and factor is not b]
        factors.append(_product(a, b, [*output, *(x for other in factors for x in other.labels)]))
    return factors[0].keeping(output).arranged(*([x] for x in output))


@lru_cache(256)
def _subscripts(terms: tuple[tuple[str, ...], ...], output: tuple[str, ...]) -> str:
    letters = dict(zip(dict.fromkeys(chain(*terms)), string.ascii_letters))
    *inputs, result = ("".join(map(letters.__getitem__, labels)) for labels in (*terms, output))
    return f"{','.join(inputs)}->{result}"


@dataclass(frozen=True)
class Contraction(Composite):
    """`contracted` as one node, which a plain loop makes and looks up far sooner."""

    terms: tuple[tuple[str, ...], ...]
    output: tuple[str, ...]

    def _sizes(self, inputs: Sequence[Node]) -> dict[str, Any]:
        return dict(zip(chain(*self.terms), chain(*[node.shape for node in inputs])))

    def result(self, inputs: Sequence[Node]) -> Type:
        return tuple(map(self._sizes(inputs).__getitem__, self.output)), inputs[0].dtype

    def body(self, inputs: Sequence[Node]) -> list[Node]:
        return [contracted([*map(Factor, inputs, self.terms)], self.output)]

    def run(self, node: Node, arrays: Arrays, interpret: Interpret) -> Any:
        if node.dtype != "float32" or self.work(node) > _SHORT_WORK:
            return super().run(node, arrays, interpret)
        return np.einsum(_subscripts(self.terms, self.output), *arrays)

    def gradient(self, node: Node, upstream: Node) -> Gradients:
        return pull_back(self.body, node.inputs, {0: upstream}, range(len(node.inputs)))

    def work(self, node: Node) -> int:
        if len(self.terms) > 2:
            return super().work(node)
        return (
            node.size
            + math.prod(self._sizes(node.inputs).values()) // products.TERMS_IN_A_MAPS_TIME
        )
