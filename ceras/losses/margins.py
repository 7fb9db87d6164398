"""Losses that ask for a margin between scores."""

from ceras import ops
from ceras.common.policy import DTypePolicyLike
from ceras.losses.loss import LossFunctionWrapper
from ceras.losses.targets import broadcast_pair, one_hot_pair
from ceras.losses.weighting import BATCH_MEAN
from ceras.session import Tensor, TensorLike, operation


def _shortfall(caller: str, y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    y_true, y_pred = broadcast_pair(caller, y_true, y_pred)
    is_zero = y_true == 0
    signs = ops.where(is_zero & ops.all(is_zero | (y_true == 1)), -1.0, y_true)
    return ops.maximum(1 - signs * y_pred, 0.0)


@operation
def hinge(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """The mean of `max(1 - y_true * y_pred, 0)`. Targets are -1 and 1, or all 0 and 1."""
    return ops.mean(_shortfall("hinge", y_true, y_pred), axis=-1)


@operation
def squared_hinge(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """Like `hinge`, with each term squared."""
    return ops.mean(_shortfall("squared_hinge", y_true, y_pred) ** 2, axis=-1)


@operation
def categorical_hinge(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """How far the score of the one-hot target falls short of leading all others, and 0, by 1."""
    y_true, y_pred = one_hot_pair(
        "categorical_hinge", y_true, y_pred, for_labels="sparse_categorical_crossentropy"
    )
    lead = ops.sum(y_true * y_pred, axis=-1) - ops.max((1 - y_true) * y_pred, axis=-1)
    return ops.maximum(1 - lead, 0.0)


class Hinge(LossFunctionWrapper):
    """`hinge`, weighted and reduced as in `Loss`."""

    def __init__(
        self,
        reduction: str | None = BATCH_MEAN,
        name: str | None = "hinge",
        dtype: DTypePolicyLike | None = None,
    ) -> None:
        super().__init__(hinge, reduction, name, dtype)


class SquaredHinge(LossFunctionWrapper):
    """`squared_hinge`, weighted and reduced as in `Loss`."""

    def __init__(
        self,
        reduction: str | None = BATCH_MEAN,
        name: str | None = "squared_hinge",
        dtype: DTypePolicyLike | None = None,
    ) -> None:
        super().__init__(squared_hinge, reduction, name, dtype)


class CategoricalHinge(LossFunctionWrapper):
    """`categorical_hinge`, weighted and reduced as in `Loss`."""

    def __init__(
        self,
        reduction: str | None = BATCH_MEAN,
        name: str | None = "categorical_hinge",
        dtype: DTypePolicyLike | None = None,
    ) -> None:
        super().__init__(categorical_hinge, reduction, name, dtype)
