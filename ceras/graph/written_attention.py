"""Finds attention that is written out as a product, masks, a softmax and a product."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial, reduce
from itertools import pairwise
from typing import NamedTuple

from ceras.graph import views
from ceras.graph.attention import FEWEST_ROWS, Operands, attention
from ceras.graph.casts import Cast, cast
from ceras.graph.composites import Softmax
from ceras.graph.contraction import Contraction
from ceras.graph.control import While
from ceras.graph.elementwise import add, applies, apply, div, mul, neg
from ceras.graph.gradients import SHORTCUTS, Shortcut
from ceras.graph.graph import ClosedGraph
from ceras.graph.node import Node
from ceras.graph.products import Matmul
from ceras.graph.shapes import UNKNOWN, Shape
from ceras.graph.sizes import is_named, surely_equal, typical

_MOST_STEPS = 12
_LEAST_MASKING = -1e4
"""A logit that is set to this or less counts as masked."""
_DTYPES = ("float32", "float16", "bfloat16")
Path = list[Node]
"""Nodes that each read the next."""


def _paths(node: Node, is_end: Callable[[Node], bool], steps: int = _MOST_STEPS) -> Iterator[Path]:
    """Through what keeps each element apart, and is not only repeated."""
    if is_end(node):
        yield [node]
    elif steps and node.dtype in _DTYPES:
        is_arithmetic = applies(node, "add", "sub", "mul", "div", "where")
        if is_arithmetic or node.is_a(Cast, views.Reshape, views.Permute):
            for source in node.inputs:
                yield from ([node, *x] for x in _paths(source, is_end, steps - 1 - is_arithmetic))


def _is_softmax(node: Node, fewest_queries: int) -> bool:
    if not isinstance(softmax := node.primitive, Softmax) or UNKNOWN in node.shape:
        return False
    queries, keys = map(typical, (0, 0, *node.shape)[-2:])
    is_large = queries >= fewest_queries and keys >= FEWEST_ROWS
    return is_large and softmax.axes == (node.rank - 1,) and node.dtype in _DTYPES


def _is_product(node: Node) -> bool:
    return node.is_a(Matmul, Contraction) and len(node.inputs) == 2


def _opened(product: Node) -> Path:
    """Views of a `Matmul`, which comes last; or nothing."""
    if not isinstance(product.primitive, Contraction):
        return [product]
    path = product.primitive.body(product.inputs)
    while path[-1].is_a(views.Reshape, views.Permute):
        path.append(path[-1].inputs[0])
    return path if path[-1].is_a(Matmul) and path[-1] not in product.inputs else []


def _moves(node: Node) -> bool:
    view = node.primitive
    return isinstance(view, views.Permute) and not view.keeps_order(node.inputs[0].shape)


def _small(part: Node, shape: Shape) -> Node:
    """An operand that is as large as the scores, with four axes and not repeated."""
    if len(shape) > 4:
        return views.reshape(part, (-1, *shape[-3:]))
    part = part.inputs[0] if part.is_a(views.Broadcast) else part
    return views.reshape(part, (1, 1, 1, 1, *part.shape)[-4:]) if part.rank else part


def _factor(path: Path, shape: Shape) -> list[Node] | None:
    """What multiplies the weights on their way to the product, as dropout does."""
    factors = []
    for node, weights in pairwise(path):
        if _moves(node) or node.inputs.count(weights) != 1:
            return None
        if len(node.inputs) == 1:
            continue
        others = [x for x in node.inputs if x is not weights]
        if not surely_equal(node.shape, shape):
            return None
        if applies(node, "mul"):
            factors.append(_small(others[0], shape))
        elif applies(node, "where") and weights is node.inputs[1] and _value(others[1]) == 0:
            factors.append(cast(_small(others[0], shape), "float32"))
        else:
            return None
    return factors


def _value(node: Node) -> float | None:
    return None if is_named(value := views.uniform_value(node)) else value


class _Logits(NamedTuple):
    masks: list[Node]
    biases: list[Node]
    scales: list[Node]

    def take(self, node: Node, scores: Node, shape: Shape) -> bool:
        """Notes one step, if it comes before those that are noted, in the order of `Attention`."""
        if node.inputs.count(scores) != 1 or not surely_equal(node.shape, shape):
            return False
        others = [x for x in node.inputs if x is not scores]
        first, is_first = _small(others[0], shape), scores is node.inputs[0]
        if applies(node, "where"):
            is_kept, fill = scores is node.inputs[1], _value(others[1])
            self.masks.append(first if is_kept else apply("not", first))
            return fill is not None and fill <= _LEAST_MASKING and not self.biases + self.scales
        if applies(node, "add", "sub"):
            self.biases.append(first if applies(node, "add") else neg(first))
            return not self.scales and (is_first or applies(node, "add"))
        first = cast(first, "float32")
        self.scales.append(first if applies(node, "mul") else div(1, first))
        return is_first or applies(node, "mul")


def _query_and_key(path: Path, shape: Shape) -> tuple[Node, Node] | None:
    """Each as `(batch, length, depth)`, if the views in `path` give its product that shape."""
    (a, b), moves = path[-1].inputs, [x for x in path if _moves(x)]
    if moves:
        *batch, rows, columns = range(len(shape))
        is_swap = moves[0].primitive == views.Permute((*batch, columns, rows))
        if len(moves) > 1 or not is_swap or not surely_equal(moves[0].shape, shape):
            return None
    query, key = (a, views.swap_last_axes(b))[:: -1 if moves else 1]
    return (query, key) if surely_equal((query.shape[1], key.shape[1]), shape[-2:]) else None


def _attention(weights: Path, scores: Path, value: Node) -> Node | None:
    """`weights` leads to the softmax, and `scores` from there to a product."""
    shape, logits = weights[-1].shape, _Logits([], [], [])
    steps = [(x, y) for x, y in pairwise(scores) if len(x.inputs) > 1]
    last = max((scores.index(y) for _, y in steps), default=0)
    if any(map(_moves, scores[:last])) or not all(logits.take(*x, shape) for x in steps):
        return None
    opened, factors = _opened(scores[-1]), _factor(weights, shape)
    if (
        not opened
        or factors is None
        or not (pair := _query_and_key(scores[last:-1] + opened, shape))
    ):
        return None
    if not surely_equal(value.shape[:2], pair[1].shape[:2]):
        return None
    heads = (1, *shape)[-3]
    query, key, by_head = (
        views.permute(views.reshape(x, (-1, heads, *x.shape[1:])), (0, 2, 1, 3))
        for x in (*pair, value)
    )
    operands = Operands(
        query,
        key,
        by_head,
        reduce(mul, logits.scales, views.constant(1, "float32")),
        reduce(add, logits.biases) if logits.biases else None,
        reduce(lambda x, y: apply("and", x, y), logits.masks) if logits.masks else None,
        factor=reduce(mul, factors) if factors else None,
    )
    return views.permute(attention(operands), (0, 2, 1, 3))


def as_attention(node: Node, fewest_queries: int = FEWEST_ROWS) -> Shortcut | None:
    """The same values as a product's, from an `Attention`."""
    is_softmax = partial(_is_softmax, fewest_queries=fewest_queries)
    if not _is_product(node) or not any(next(_paths(x, is_softmax), None) for x in node.inputs):
        return None
    if not (outer := _opened(node)) or node.dtype not in _DTYPES:
        return None
    first, value = outer[-1].inputs
    for weights in _paths(first, is_softmax):
        if not surely_equal(first.shape[1:], weights[-1].shape[-2:]):
            continue
        for scores in _paths(weights[-1].inputs[0], _is_product):
            if result := _attention(weights, scores, value):
                result = views.reshape(result, outer[-1].shape)
                for view in outer[-2::-1]:
                    result = view.primitive(result)
                return Shortcut(result, [*weights, *scores])
    return None


def with_attention_found(graph: ClosedGraph) -> ClosedGraph:
    """Wherever nothing else needs the weights, which then need not be computed."""
    is_softmax = partial(_is_softmax, fewest_queries=1)
    if not any(is_softmax(node) or node.is_a(While) for node in graph.nodes):
        return graph
    readers = Counter(source for node in graph.nodes for source in set(node.inputs))
    readers.update(graph.outputs)
    shared = {id(node.primitive) for node in graph.nodes if readers[node] > 1}

    def rule(node: Node) -> Node:
        if isinstance(loop := node.primitive, While):
            body = with_attention_found(loop.body)
            return node.copy(node.inputs, While(loop.condition, body))
        if (found := as_attention(node, fewest_queries=1)) is None:
            return node
        softmax = next(filter(is_softmax, found.skipped))
        return node if id(softmax.primitive) in shared else found.result

    return graph.rewrite(rule)


SHORTCUTS.append(as_attention)
