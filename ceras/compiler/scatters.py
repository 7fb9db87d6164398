"""Scatters, prepared for kernels in which one thread applies all the updates of a row."""

from ceras.compiler.products import stored
from ceras.graph import views
from ceras.graph.elementwise import apply, where
from ceras.graph.indexing import Scatter, gather, scatter
from ceras.graph.node import Node
from ceras.graph.reductions import reduce
from ceras.graph.sizes import typical
from ceras.graph.views import constant, iota, uniform_value
from ceras.kernels.target import Target, ceil_div

_BLOCK = 32
_LEAST_COLUMNS = 16


def _added(target: Target, base: Node, indices: Node, updates: Node) -> Node:
    """On a GPU, sums equal indices within blocks first: the padding id of a text is very common."""
    batch, count, columns = updates.shape
    if target.is_cpu or typical(count) < 16 * _BLOCK or base.dtype != "float32":
        return scatter("add", base, indices, updates)
    padded = ceil_div(count, _BLOCK) * _BLOCK
    indices = views.embed(indices, (0, 0), (1, 1), (batch, padded), -1)
    updates = views.embed(updates, (0, 0, 0), (1, 1, 1), (batch, padded, columns))
    own = views.reshape(indices, (-1, _BLOCK, 1, 1))
    same = apply("eq", own, views.reshape(indices, (-1, 1, _BLOCK, 1)))
    sums = reduce("add", where(same, views.reshape(updates, (-1, 1, _BLOCK, columns)), 0), 2)
    first = reduce("min", where(same, iota(same.shape, 2), _BLOCK), 2, keepdims=True)
    kept = where(apply("eq", first, iota(own.shape, 1)), own, -1)
    return scatter(
        "add", base, views.reshape(kept, (batch, -1)), views.reshape(sums, updates.shape)
    )


def lower_scatter(target: Target, primitive: Scatter, node: Node) -> Node:
    """Sums for a few rows of a large table of zeros, as in an embedding's gradient, stay small.

    Each is kept in the place of its row's first update, and whatever reads the table gathers it.
    """
    base, indices, updates = node.inputs
    if primitive.combiner != "add":
        return node
    batch, count, columns = updates.shape
    is_sparse = typical(base.shape[1]) >= 2 * typical(count) and typical(columns) >= _LEAST_COLUMNS
    if uniform_value(base) != 0 or not is_sparse:
        return _added(target, base, indices, updates)
    nowhere = constant(count, "int32", (batch, base.shape[1], 1))
    first = scatter(
        "min", nowhere if target.is_cpu else stored(nowhere), indices, iota((batch, count, 1), 1)
    )
    is_inside = apply("and", apply("le", 0, indices), apply("lt", indices, base.shape[1]))
    places = where(is_inside, views.reshape(gather(first, indices), indices.shape), -1)
    # The first update of a row is in its place already.
    places = where(apply("eq", places, iota(places.shape, 1)), -1, places)
    sums = _added(target, updates, stored(places), updates)
    return gather(sums, views.reshape(first, base.shape[:2]))
