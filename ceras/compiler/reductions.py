"""Reductions as `(outer, depth, inner)`, in stages where one would leave the device idle."""

import math

from ceras.graph import views
from ceras.graph.assumptions import assume
from ceras.graph.casts import cast
from ceras.graph.node import Node
from ceras.graph.reductions import Reduce, neutral_element, reduce
from ceras.graph.sizes import is_named, known_multiple, typical
from ceras.kernels.target import Target, ceil_div

_LEAST_NAMED_DEPTH = 8192


def _chunk_length(target: Target, outer: int, depth: int, inner: int, is_a_product: bool) -> int:
    """How much of the depth a first stage should take. All of it means no second stage."""
    if target.is_cpu:
        # A chunk stays in the cache while its columns are summed in turn, and short sums are exact.
        wanted = max(min(16384 // inner, 4096), 64)
        return wanted if depth > 2 * wanted else depth
    threads_per_line = max(target.group_size // min(inner, 8), 1)
    vectors = inner // math.gcd(inner, target.vector_width)
    threads, each = outer * vectors * threads_per_line, depth // threads_per_line
    # A decoder's product would wait longer for a second stage than the first would save.
    is_wide = is_a_product and vectors >= target.compute_units
    if each <= (128 if is_wide else 64) or (threads >= target.busy_threads and each <= 1024):
        return depth
    # Enough chunks to fill the device, and few enough for one more stage to finish.
    chunks = ceil_div(4 * target.compute_units, outer)
    return min(max(depth // chunks, 4 * threads_per_line), 64 * threads_per_line)


def _in_stages(target: Target, kind: str, x: Node, is_a_product: bool) -> Node:
    outer, depth, inner = x.shape
    usual = typical(depth)
    wanted = _chunk_length(target, typical(outer), usual, typical(inner), is_a_product)
    if wanted >= usual:
        if is_named(depth):  # One stage would be slow and inexact for much more.
            assume(max(16 * usual, _LEAST_NAMED_DEPTH) - depth, ">=")
        return reduce(kind, x, 1)
    lengths = range(max(wanted // 4, 2), min(2 * wanted, usual))
    multiple = known_multiple(depth)
    divisors = [n for n in lengths if multiple % n == 0]
    # Along a contiguous depth, whole vectors matter more than the length.
    length = min(
        divisors, key=lambda n: (inner == 1 and n % 16 > 0, abs(n - wanted)), default=wanted
    )
    chunks = ceil_div(depth, length)
    padded = (outer, chunks * length, inner)
    x = views.embed(x, (0, 0, 0), (1, 1, 1), padded, neutral_element(kind, x.dtype))
    if x.dtype in ("float16", "bfloat16"):
        x = cast(x, "float32")
    partial = reduce(kind, views.reshape(x, (outer * chunks, length, inner)), 1)
    return _in_stages(target, kind, views.reshape(partial, (outer, chunks, inner)), is_a_product)


def lower_reduction(target: Target, reduction: Reduce, node: Node, is_a_product: bool) -> Node:
    (x,), kind = node.inputs, reduction.combiner
    axes = [axis for axis in reduction.axes if x.shape[axis] != 1]
    before = [axis for axis in range(axes[-1]) if axis not in axes]
    after = range(axes[-1] + 1, x.rank)
    shape = tuple(math.prod(x.shape[axis] for axis in part) for part in (before, axes, after))
    lines = views.reshape(views.permute(x, [*before, *axes, *after]), shape)
    return views.reshape(
        cast(_in_stages(target, kind, lines, is_a_product), node.dtype), node.shape
    )
