"""Attention and its gradient, as composites.

Most devices have kernels for them. In the bodies, long sequences go through a block of queries at a
time, so that memory is linear in the length. The blocks are a scan, whose gradient computes each
block's scores again in place of keeping them.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ceras.common import dtypes
from ceras.graph import control, views
from ceras.graph.casts import cast
from ceras.graph.composite import Composite
from ceras.graph.composites import softmax
from ceras.graph.elementwise import add, apply, copy, div, mul, where
from ceras.graph.gradients import by_input, pull_back
from ceras.graph.indexing import take
from ceras.graph.leaves import parameter
from ceras.graph.node import Gradients, Kind, Node, Type, next_serial, topological
from ceras.graph.products import matmul
from ceras.graph.results import WithSeveralResults, results_of
from ceras.graph.shapes import broadcast_shapes, is_one, shapes_differ, sizes_differ
from ceras.graph.sizes import is_named, reaches, typical
from ceras.graph.views import iota

MASKED = -1e38
"""Finite, so that a row with every key masked attends evenly and gives no NaN."""
FEWEST_ROWS = 16
"""With fewer queries or keys, as in decoding, the scores are no larger than the operands."""
_SCORES_IN_A_BLOCK = 1 << 23
_FEWEST_QUERIES = 128
"""Every block reads all keys and values, and adds to all their gradients."""
Multiply = Callable[[Node, Node], Node]


class Operands(NamedTuple):
    query: Node
    """`(batch, targets, heads, depth)`."""
    key: Node
    """`(batch, sources, key heads, depth)`. Neighbouring heads share a key head."""
    value: Node
    scale: Node
    bias: Node | None = None
    """It broadcasts to `(batch, heads, targets, sources)`, as `scale` and `mask` do."""
    mask: Node | None = None
    dropout_key: Node | None = None
    dropout_counter: Node | None = None
    factor: Node | None = None
    """It multiplies the weights, and broadcasts like `bias`."""


@dataclass(frozen=True)
class Attention(Composite, WithSeveralResults):
    """`dropout(softmax(query @ key.T * scale + bias)) @ value` for each head."""

    given: tuple[str, ...]
    """Which of the `Operands` its inputs are."""
    is_causal: bool = False
    soft_cap: float | None = None
    dropout: float = 0.0
    zeroes_masked: bool = False
    """Whether a row with every key masked gives 0, rather than attending evenly."""
    in_blocks: bool | None = None
    """False rules out kernels too. By default, the body has blocks where the scores are large."""

    def operands(self, inputs: Sequence[Node]) -> Operands:
        return Operands(**dict(zip(self.given, inputs)))

    def results(self, inputs: Sequence[Node]) -> list[Type]:
        query, _, value, *_ = inputs
        return [((*query.shape[:3], value.shape[3]), value.dtype)]

    def _block_size(self, x: Operands) -> int | None:
        batch, targets, heads, _ = x.query.shape
        if self.in_blocks is False or not x.query.size * x.key.size:
            return None
        keys = batch * heads * x.key.shape[1]
        is_wanted = self.in_blocks or reaches(keys * targets, 2 * _SCORES_IN_A_BLOCK)
        if not is_wanted or not reaches(targets, 2 * _FEWEST_QUERIES):
            return None
        most = max(0 if self.in_blocks else _SCORES_IN_A_BLOCK // typical(keys), _FEWEST_QUERIES)
        return most if is_named(targets) else math.ceil(targets / max(targets // most, 1))

    def body(self, inputs: Sequence[Node]) -> list[Node]:
        x = self.operands(inputs)
        batch, targets, heads, depth = x.query.shape
        if (size := self._block_size(x)) is None:
            return [self.attended(x, iota((targets,)), targets)]
        count = -(-targets // size)
        padded = views.embed(x.query, (0,) * 4, (1,) * 4, (batch, count * size, heads, depth))
        blocks = views.reshape(padded, (batch, count, size, heads, depth))
        wholes = views.permute(blocks, (1, 0, 2, 3, 4)), iota((count,))

        start = next_serial()
        block, number = (parameter(whole.shape[1:], whole.dtype) for whole in wholes)
        rows = apply("min", add(mul(number, size), iota((size,))), targets - 1)
        bias, mask, factor = (y and _rows_of(y, rows) for y in (x.bias, x.mask, x.factor))
        own = x._replace(
            query=block, scale=_rows_of(x.scale, rows), bias=bias, mask=mask, factor=factor
        )
        result = self.attended(own, rows, targets)
        sequences = dict(zip((block, number), wholes))
        (stacked,) = control.scan(start, {}, sequences, {}, [result], count, False)

        joined = views.permute(stacked, (1, 0, 2, 3, 4))
        joined = views.reshape(joined, (batch, count * size, *result.shape[2:]))
        return [views.slice_axis(joined, 1, 0, targets)]

    def allowed(self, x: Operands, rows: Node) -> Node | None:
        """Which keys the queries at `rows` may see."""
        if not self.is_causal:
            return x.mask
        earlier = apply("le", iota(x.key.shape[1:2]), views.reshape(rows, (rows.size, 1)))
        return earlier if x.mask is None else apply("and", x.mask, earlier)

    def logits(self, x: Operands, scores: Node, rows: Node, masked: float = MASKED) -> Node:
        scores = mul(cast(scores, dtypes.promote(scores.dtype, "float32")), x.scale)
        if self.soft_cap is not None:
            scores = mul(apply("tanh", div(scores, self.soft_cap)), self.soft_cap)
        if x.bias is not None:
            scores = add(scores, x.bias)
        allowed = self.allowed(x, rows)
        return scores if allowed is None else where(allowed, scores, masked)

    def dropped(self, x: Operands, weights: Node, rows: Node, all_targets: int) -> Node:
        weights = weights if x.factor is None else mul(weights, x.factor)
        if x.dropout_key is None or x.dropout_counter is None:
            return weights
        batch, heads, targets, sources = weights.shape
        lines = cast(views.reshape(iota((batch * heads,)), (batch, heads, 1, 1)), "uint32")
        lines = add(mul(lines, all_targets), cast(views.reshape(rows, (targets, 1)), "uint32"))
        places = add(mul(lines, sources), cast(iota((sources,)), "uint32"))
        bits = apply("philox", places, x.dropout_counter, x.dropout_key)
        kept = apply("le", int(self.dropout * 2**32), bits)
        return where(kept, mul(weights, 1 / (1 - self.dropout)), 0)

    def attended(
        self,
        x: Operands,
        rows: Node,
        all_targets: int,
        with_keys: Multiply = matmul,
        with_values: Multiply = matmul,
    ) -> Node:
        """For the queries at `rows`."""
        query, key, value = (views.permute(part, (0, 2, 1, 3)) for part in x[:3])
        batch, heads, targets, depth = query.shape
        _, key_heads, sources, _ = key.shape
        # Heads that share a key are more rows of one product, so keys are never repeated.
        grouped = (batch, key_heads, heads // key_heads * targets)
        scores = with_keys(views.reshape(query, (*grouped, depth)), views.swap_last_axes(key))
        scores = views.reshape(scores, (batch, heads, targets, sources))
        # The copy keeps `written_attention` from finding this again.
        weights = copy(softmax(self.logits(x, scores, rows), -1))
        if self.zeroes_masked and (allowed := self.allowed(x, rows)):
            weights = where(allowed, weights, 0)
        weights = self.dropped(x, weights, rows, all_targets)
        mixed = with_values(views.reshape(cast(weights, value.dtype), (*grouped, sources)), value)
        mixed = views.reshape(mixed, (batch, heads, targets, value.shape[-1]))
        return views.permute(mixed, (0, 2, 1, 3))

    def gradient_of_several(
        self, node: Node, upstream: Mapping[int, Node], needed: Sequence[bool]
    ) -> Gradients:
        wanted = tuple(number for number, is_needed in enumerate(needed) if is_needed)
        parts = results_of(AttentionGradient(self, wanted)(*node.inputs, upstream[0]))
        return by_input(wanted, parts, node)


@dataclass(frozen=True)
class AttentionGradient(Composite, WithSeveralResults):
    """Its inputs are those of `forward`, and then the gradient of its result."""

    forward: Attention
    wanted: tuple[int, ...]
    """The inputs whose gradients are its results."""

    def results(self, inputs: Sequence[Node]) -> list[Type]:
        return control.types_of([inputs[number] for number in self.wanted])

    def body(self, inputs: Sequence[Node]) -> list[Node]:
        # What it computes again, `simplify` merges with the forward pass.
        return pull_back(self.forward.body, inputs[:-1], {0: inputs[-1]}, self.wanted)


def _is_arithmetic(node: Node) -> bool:
    return node.kind is Kind.MAP or node.is_a(views.Broadcast, views.Reshape)


def _rebuilt(mask: Node) -> Node:
    """A copy of how a mask is made from its rows and columns. Inside a loop, none is stored."""
    copies: dict[Node, Node] = {}
    for node in filter(_is_arithmetic, topological([mask], _is_arithmetic)):
        copies[node] = node.copy([copies.get(source, source) for source in node.inputs])
    return copies.get(mask, mask)


def _rows_of(scores: Node, rows: Node) -> Node:
    if scores.rank < 2 or is_one(scores.shape[-2]):
        return scores
    return take(_rebuilt(scores) if scores.dtype == "bool" else scores, rows, -2)


def attention(operands: Operands, **options: bool | float | None) -> Node:
    """`options` are the fields of `Attention`."""
    query, key, value, *_ = operands
    if any(x.rank != 4 for x in (query, key, value)) or query.shape[2] % key.shape[2] > 0:
        raise ValueError(
            "Query, key and value must have the shape (batch, length, heads, depth), and the key's "
            f"heads must divide the query's, but got {[query.shape, key.shape, value.shape]}."
        )
    (batch,) = broadcast_shapes(*(x.shape[:1] for x in (query, key, value)))
    query, key, value = (views.broadcast(x, (batch, *x.shape[1:])) for x in (query, key, value))
    if sizes_differ(query.shape[3], key.shape[3]) or shapes_differ(key.shape[:3], value.shape[:3]):
        raise ValueError(
            "A key needs the depth of a query, and there must be one for each value, but got "
            f"shapes {query.shape}, {key.shape} and {value.shape}."
        )
    scores = (batch, query.shape[2], query.shape[1], key.shape[1])
    for part in filter(None, (operands.scale, operands.bias, operands.mask)):
        views.broadcast(part, scores)
    operands = operands._replace(query=query, key=key, value=value)
    given = {name: x for name, x in operands._asdict().items() if x is not None}
    return results_of(Attention(tuple(given), **options)(*given.values()))[0]  # type: ignore[arg-type]
