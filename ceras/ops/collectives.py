"""Tensors that combine the values of all ranks.

The job's loss is the mean of the ranks' losses, weighted by their shares of the batch. Each rank
differentiates its own loss, and the weights come in wherever gradients cross between ranks.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from ceras.common import dtypes
from ceras.common.ranks import WHOLE, Ranks, Share, job
from ceras.graph import joining, views
from ceras.graph.casts import cast
from ceras.graph.control import host_call
from ceras.graph.elementwise import add, apply, div, mul, sub
from ceras.graph.marks import stop_gradient
from ceras.graph.node import Node
from ceras.graph.reductions import reduce
from ceras.graph.views import constant
from ceras.session.scopes import Revision, infers_shapes

_BUCKET_SIZE = 1 << 23
"""In elements. Larger messages are no faster, and a device limits the size of a buffer."""


class _Step(threading.local):
    share: Share | None = None


_step, _revision = _Step(), Revision()


def use_ranks(ranks: Ranks) -> None:
    """Functions that were traced for other ranks are traced again."""
    global _revision
    job.ranks, _revision = ranks, _revision.next()


@contextmanager
def sharing(share: Share) -> Iterator[None]:
    outer, _step.share = _step.share, share
    try:
        yield
    finally:
        _step.share = outer


def share_of_step() -> Share | None:
    """None unless this is a model's step on a part of a batch."""
    return None if _step.share is None or current_share().is_whole else _step.share


def current_share() -> Share:
    """In a hand-written loop, all ranks count alike."""
    if infers_shapes():
        return WHOLE
    if _step.share is not None:
        return _step.share
    _revision.read()
    return Share.of(job.ranks.size)


@dataclass(frozen=True)
class _WeightedSum:
    """Equal ones share a plan."""

    weight: float
    purpose: str

    def __call__(self, arrays: list[Any]) -> list[Any]:
        # A stand-in is dropped here, not in the graph, which would lose the calls that lead to it.
        if self.weight == 0:
            arrays = [np.zeros_like(array) for array in arrays]
        elif self.weight != 1:
            arrays = [array * self.weight for array in arrays]
        return job.ranks.sum(arrays, self.purpose)


def _widened(node: Node) -> Node:
    return cast(node, dtypes.promote(node.dtype, "float32" if "float" in node.dtype else "int32"))


def _buckets(nodes: Sequence[Node]) -> list[list[int]]:
    buckets: list[list[int]] = []
    filling: dict[str, tuple[list[int], int]] = {}
    for place, node in enumerate(nodes):
        bucket, size = filling.get(node.dtype, ([], _BUCKET_SIZE))
        if not bucket or size + node.size > _BUCKET_SIZE:
            buckets.append(bucket := [])
            size = 0
        bucket.append(place)
        filling[node.dtype] = bucket, size + node.size
    return buckets


def summed(nodes: Sequence[Node], purpose: str) -> list[Node]:
    """The sums over the ranks that have samples, from one stop of the plan. It has no gradient."""
    wide = [stop_gradient(_widened(node)) for node in nodes]
    buckets = _buckets(wide)
    packed = [
        joining.concatenate([views.reshape(wide[i], (wide[i].size,)) for i in bucket], 0)
        for bucket in buckets
    ]
    function = _WeightedSum(min(current_share().count, 1), purpose)
    totals: dict[int, Node] = {}
    for bucket, total in zip(buckets, host_call(function, packed) if packed else ()):
        start = 0
        for place in bucket:
            part = views.slice_axis(total, 0, start, wide[place].size)
            totals[place], start = views.reshape(part, wide[place].shape), start + part.size
    return [cast(totals[place], node.dtype) for place, node in enumerate(nodes)]


def weighted(node: Node) -> Node:
    """What this rank adds to a mean over all samples. `summed` completes the mean."""
    return mul(cast(node, dtypes.promote(node.dtype, "float32")), current_share().fraction)


def _among_zeros(node: Node, start: int, length: int) -> Node:
    sizes = start, length - start - node.shape[0]
    before, after = (constant(0, node.dtype, (size, *node.shape[1:])) for size in sizes)
    return joining.concatenate([x for x in (before, node, after) if x.shape[0]], 0)


def joined(nodes: Sequence[Node], purpose: str) -> list[Node]:
    """The rows of the whole batch, from each rank's rows."""
    share = current_share()
    samples, placed = max(share.count, 1), []
    for node in nodes:
        if not node.rank or node.shape[0] % samples:
            raise ValueError(
                f"To {purpose}, each tensor needs rows for this rank's {samples} samples, but one "
                f"has shape {node.shape}. Put the batch on its first axis."
            )
        each = node.shape[0] // samples
        placed.append(_among_zeros(node, share.rows.start * each, share.total * each))
    return summed(placed, purpose)


def pooled_moments(count: Node, mean: Node, variance: Node) -> tuple[Node, Node]:
    """The mean and the variance of all ranks' values, from those of this rank's `count` values."""
    share = current_share()
    parts = [views.broadcast(cast(x, mean.dtype), mean.shape) for x in (count, mean, variance)]
    row = joining.concatenate([views.reshape(x, (1, 1, mean.size)) for x in parts], 1)
    # Every rank gets every row. The weight cancels here, and is what the gradient needs.
    table = _among_zeros(div(row, share.fraction or 1.0), share.rank, len(share.counts))
    (table,) = host_call(_WeightedSum(share.fraction, "share batch statistics"), [table])
    counts, means, variances = (views.slice_axis(table, 1, place, 1) for place in range(3))
    counts = stop_gradient(counts)
    weights = div(counts, apply("max", reduce("add", counts, 0, keepdims=True), 1))
    centre = reduce("add", mul(weights, means), 0, keepdims=True)
    offsets = sub(means, centre)
    spread = reduce("add", mul(weights, add(variances, mul(offsets, offsets))), 0)
    return views.reshape(centre, mean.shape), views.reshape(spread, mean.shape)
