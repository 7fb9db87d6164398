"""Sample weights, masks and the reduction of many losses to one."""

import math

from ceras import ops
from ceras.losses.targets import can_broadcast, match_ranks
from ceras.ops.collectives import share_of_step, summed
from ceras.session import Tensor, TensorLike, as_node, convert_to_tensor

BATCH_MEAN = "sum_over_batch_size"
REDUCTIONS = (BATCH_MEAN, "mean", "mean_with_sample_weight", "sum", "none", None)


def _with_rank(x: Tensor, rank: int) -> Tensor:
    return x.reshape((*x.shape, *(1,) * (rank - x.ndim)))


def align_weights(values: Tensor, weights: TensorLike) -> tuple[Tensor, Tensor]:
    """Both with one rank and dtype. Weights cover the leading axes: the batch, then time."""
    given = convert_to_tensor(weights, values.dtype)
    x, weights = match_ranks(values, given)
    rank = max(x.ndim, weights.ndim)
    is_too_deep = 0 < x.ndim < weights.ndim
    x, weights = _with_rank(x, rank), _with_rank(weights, rank)
    if is_too_deep or not can_broadcast(x.shape, weights.shape):
        raise ValueError(
            f"A sample weight or mask of shape {given.shape} does not fit values of shape "
            f"{values.shape}. Give a scalar, one weight for each sample, or one for each value."
        )
    return x, weights


def masked_weights(
    weights: TensorLike | None, mask: TensorLike | None, dtype: str
) -> Tensor | None:
    """The product of weights and a mask, either of which may be `None`."""
    if mask is None or weights is None:
        either = weights if mask is None else mask
        return None if either is None else convert_to_tensor(either, dtype)
    pair = convert_to_tensor(weights, dtype), convert_to_tensor(mask, dtype)
    deep, shallow = sorted(pair, key=lambda x: -x.ndim)
    return ops.multiply(*align_weights(deep, shallow))


def _total_over(values: Tensor, divisor: Tensor | None = None) -> Tensor:
    """On one of several ranks, a value whose mean over the ranks is that of the whole batch."""
    total = ops.sum(values)
    if share := share_of_step():
        total = total / (share.fraction or 1.0)
        if divisor is not None:
            divisor = Tensor(summed([as_node(divisor)], "count a loss's terms")[0])
    return total if divisor is None else ops.divide_no_nan(total, divisor)


def reduce_losses(
    values: Tensor, sample_weight: TensorLike | None, mask: TensorLike | None, reduction: str | None
) -> Tensor:
    """Weighs, masks and reduces. A mean is taken over what the mask keeps."""
    weights = masked_weights(sample_weight, mask, values.dtype)
    if weights is not None:
        values = ops.multiply(*align_weights(values, weights))
    if reduction in ("none", None) or values.ndim == 0:
        return values
    if reduction == "sum" or values.size == 0:
        return _total_over(values)
    if reduction == "mean_with_sample_weight" and weights is not None:
        return _total_over(values, ops.sum(weights))
    if mask is None:
        return ops.mean(values)
    kept = ops.sum(convert_to_tensor(mask, values.dtype))
    return _total_over(values, kept * (values.size / math.prod(ops.shape(mask))))
