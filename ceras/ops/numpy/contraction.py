"""`einsum`, lowered to batched matrix products."""

import math
import re
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

from ceras.graph import products, views
from ceras.graph.casts import cast
from ceras.graph.elementwise import mul
from ceras.graph.node import Node
from ceras.graph.reductions import reduce
from ceras.graph.shapes import UNKNOWN, broadcast_shapes, is_repeated, sizes_differ
from ceras.graph.sizes import typical
from ceras.ops.numpy.selection import diagonal
from ceras.ops.operands import promoted
from ceras.session import Tensor, TensorLike, as_node, operation

__all__ = ["einsum"]

_TERM = re.compile(r"([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)")
Labels = list[str]
"""A letter for each axis. Those under an ellipsis are numbered from the last."""


class _Factor(NamedTuple):
    node: Node
    labels: Labels

    @property
    def sizes(self) -> dict[str, Any]:
        return dict(zip(self.labels, self.node.shape))

    def arranged(self, *groups: Sequence[str]) -> Node:
        """One axis for each group. A label that this factor lacks has size 1."""
        sizes = self.sizes
        order = [self.labels.index(label) for group in groups for label in group if label in sizes]
        shape = tuple(math.prod(sizes.get(label, 1) for label in group) for group in groups)
        return views.reshape(views.permute(self.node, order), shape)

    def keeping(self, wanted: Sequence[str]) -> "_Factor":
        """Sums over every other label."""
        axes = [axis for axis, label in enumerate(self.labels) if label not in wanted]
        node = reduce("add", self.node, axes) if axes else self.node
        return _Factor(node, [label for label in self.labels if label in wanted])


def _labels(term: str, rank: int) -> Labels:
    if not (match := _TERM.fullmatch(term)):
        raise ValueError(f"{term!r} may hold only letters and one '...'")
    before, ellipsis, after = match.groups()
    hidden = rank - len(before + after) if ellipsis else 0
    return [*before, *(f".{number}" for number in range(hidden, 0, -1)), *after]


def _parse(subscripts: str, nodes: Sequence[Node]) -> tuple[list[_Factor], Labels]:
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    if len(terms := inputs.split(",")) != len(nodes):
        raise ValueError("there must be one term for each operand")
    factors = [_Factor(node, _labels(term, node.rank)) for term, node in zip(terms, nodes)]
    if any(len(labels) != node.rank for node, labels in factors):
        raise ValueError("each term must have one letter for each axis of its operand")
    known = {label for factor in factors for label in factor.labels}
    if not arrow:
        output = "..." + "".join(sorted(x for x in known if x.isalpha() and inputs.count(x) == 1))
    hidden = sum(not label.isalpha() for label in known)
    result = _labels(output, hidden + len(output) - len("..."))
    if len(known.intersection(result)) != len(result):
        raise ValueError("each letter of the output must be there once, and in some input")
    return factors, result


def _without_repeats(factor: _Factor) -> _Factor:
    """A label that is there twice stands for a diagonal."""
    node, labels = factor
    for label in factor.labels:
        while len(axes := [axis for axis, other in enumerate(labels) if other == label]) > 1:
            if sizes_differ(node.shape[axes[0]], node.shape[axes[1]]):
                raise ValueError(f"the axes named {label!r} must have one size")
            node = as_node(diagonal(Tensor(node), 0, *axes[:2]))
            labels = [*(x for axis, x in enumerate(labels) if axis not in axes[:2]), label]
    return _Factor(node, labels)


def _without_broadcast_axes(factors: list[_Factor]) -> list[_Factor]:
    """Drops each axis of size 1 that is longer in another factor."""
    sizes: dict[str, Any] = {}
    for factor in factors:
        for label, size in factor.sizes.items():
            try:
                (sizes[label],) = broadcast_shapes((sizes.get(label, 1),), (size,))
            except ValueError:
                raise ValueError(
                    f"the axes named {label!r} must have one size, or size 1"
                ) from None
    result = []
    for factor in factors:
        kept = [x for x, size in factor.sizes.items() if not is_repeated(size, sizes[x])]
        shape = tuple(sizes[label] for label in kept)
        result.append(_Factor(views.reshape(factor.node, shape), kept))
    return result


def _product(a: _Factor, b: _Factor, wanted: Labels) -> _Factor:
    """Contracts two factors. The labels in `wanted` remain, in that order where it is free."""
    a, b = a.keeping(wanted + b.labels), b.keeping(wanted + a.labels)
    remaining = [label for label in dict.fromkeys(wanted) if label in a.labels + b.labels]
    unshared = [label for label in remaining if (label in a.labels) != (label in b.labels)]
    if unshared and unshared[-1] in a.labels and set(unshared) & set(b.labels):
        a, b = b, a
    larger = b if typical(b.node.size) > typical(a.node.size) else a
    summed = [label for label in larger.labels if label not in wanted]
    if not summed or not unshared:
        labels = larger.labels if summed else remaining
        pair = (factor.arranged(*([label] for label in labels)) for factor in (a, b))
        return _Factor(mul(*pair), labels).keeping(wanted)
    batch = [label for label in remaining if label not in unshared]
    rows, columns = ([label for label in x.labels if label in unshared] for x in (a, b))
    stack = [batch] if batch else []
    result = products.matmul(a.arranged(*stack, rows, summed), b.arranged(*stack, summed, columns))
    labels, sizes = batch + rows + columns, a.sizes | b.sizes
    return _Factor(views.reshape(result, tuple(sizes[label] for label in labels)), labels)


def _cost(a: _Factor, b: _Factor) -> Any:
    return math.prod(typical(size) for size in (a.sizes | b.sizes).values() if size is not UNKNOWN)


@operation
def einsum(subscripts: str, *operands: TensorLike, **kwargs: Any) -> Tensor:
    """A sum of products in Einstein's notation, such as `"bij,bjk->bik"` or `"...i,ij"`.

    Of several operands, the pair that is cheapest to contract goes first.
    """
    if kwargs:
        raise TypeError(f"`einsum` has no options, but got {', '.join(kwargs)}. Leave them out.")
    nodes = promoted(*operands) if operands else []
    try:
        factors, output = _parse(subscripts, nodes)
        factors = _without_broadcast_axes([*map(_without_repeats, factors)])
    except ValueError as error:
        shapes = ", ".join(str(node.shape) for node in nodes)
        raise ValueError(f"Cannot apply {subscripts!r} to shapes {shapes}: {error}.") from None
    dtype = "int32" if nodes[0].dtype == "int8" else nodes[0].dtype
    if nodes[0].dtype in ("bool", "int8"):
        factors = [_Factor(cast(node, "int32"), labels) for node, labels in factors]
    while len(factors) > 1:
        a, b = min(combinations(factors, 2), key=lambda pair: _cost(*pair))
        factors = [factor for factor in factors if factor is not a and factor is not b]
        factors.append(_product(a, b, output + [x for other in factors for x in other.labels]))
    return Tensor(cast(factors[0].keeping(output).arranged(*([x] for x in output)), dtype))
