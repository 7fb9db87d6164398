"""The largest few elements of each row."""

import math

from ceras.graph import indexing
from ceras.graph.shapes import as_size
from ceras.graph.sizes import exceeds
from ceras.ops import numpy as ops
from ceras.ops.operands import check_rank
from ceras.session import Tensor, TensorLike, as_node, convert_to_tensor, operation

__all__ = ["in_top_k", "top_k"]


@operation
def top_k(
    x: TensorLike, k: int, sorted: bool = True, is_stable: bool = True
) -> tuple[Tensor, Tensor]:
    """The `k` largest elements along the last axis, and their indices.

    They are always in descending order, with the lower index first among equals, which also
    satisfies `sorted=False` and `is_stable=False`.
    """
    x, k = convert_to_tensor(x), as_size(k)
    check_rank("top_k", x, 1)
    length = x.shape[-1]
    if exceeds(0, k) or exceeds(k, length):
        raise ValueError(f"Cannot take the top {k} of {length} elements. Lower `k`.")
    if k == 1:
        indices = ops.argmax(x, -1, keepdims=True)
    else:
        # A stable ascending sort of the reversed row, read backwards, keeps ties in order.
        ascending = ops.argsort(ops.flip(x, -1))
        indices = length - 1 - ops.flip(ascending, -1)[..., :k].reshape([*x.shape[:-1], k])
    return Tensor(indexing.take_along_axis(as_node(x), as_node(indices), -1)), indices


@operation
def in_top_k(targets: TensorLike, predictions: TensorLike, k: int) -> Tensor:
    """Whether fewer than `k` of each row's predictions are above that of its target class."""
    predictions = convert_to_tensor(predictions)
    own = ops.take_along_axis(predictions, ops.expand_dims(targets, -1), -1)
    return ops.sum(predictions > ops.where(ops.isnan(own), -math.inf, own), -1) < k
