"""Losses for segmentation, which measure the overlap of two soft masks."""

from ceras import ops
from ceras.common.policy import DTypePolicyLike
from ceras.common.settings import settings
from ceras.common.types import Axes
from ceras.losses.loss import LossFunctionWrapper
from ceras.losses.targets import broadcast_pair
from ceras.losses.weighting import BATCH_MEAN
from ceras.session import Tensor, TensorLike, operation


@operation
def dice(y_true: TensorLike, y_pred: TensorLike, axis: Axes | None = None) -> Tensor:
    """1 minus twice the overlap over the two areas, summed over `axis`: by default, everything."""
    y_true, y_pred = broadcast_pair("dice", y_true, y_pred)
    areas = ops.sum(y_true, axis) + ops.sum(y_pred, axis)
    return 1 - 2 * ops.sum(y_true * y_pred, axis) / (areas + settings.epsilon)


@operation
def tversky(
    y_true: TensorLike,
    y_pred: TensorLike,
    alpha: float = 0.5,
    beta: float = 0.5,
    axis: Axes | None = None,
) -> Tensor:
    """Like `dice`, where false positives weigh `alpha` and false negatives `beta`."""
    y_true, y_pred = broadcast_pair("tversky", y_true, y_pred)
    overlap = ops.sum(y_true * y_pred, axis)
    errors = ops.sum(alpha * (1 - y_true) * y_pred + beta * y_true * (1 - y_pred), axis)
    return 1 - overlap / (overlap + errors + settings.epsilon)


class Dice(LossFunctionWrapper):
    """`dice` over `axis`, weighted and reduced as in `Loss`."""

    def __init__(
        self,
        reduction: str | None = BATCH_MEAN,
        name: str | None = "dice",
        axis: Axes | None = None,
        dtype: DTypePolicyLike | None = None,
    ) -> None:
        super().__init__(dice, reduction, name, dtype, axis=axis)


class Tversky(LossFunctionWrapper):
    """`tversky` with its arguments, weighted and reduced as in `Loss`."""

    def __init__(
        self,
        alpha: float = 0.5,
        beta: float = 0.5,
        reduction: str | None = BATCH_MEAN,
        name: str | None = "tversky",
        axis: Axes | None = None,
        dtype: DTypePolicyLike | None = None,
    ) -> None:
        super().__init__(tversky, reduction, name, dtype, alpha=alpha, beta=beta, axis=axis)
