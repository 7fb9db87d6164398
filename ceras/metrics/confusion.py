"""Counts of right and wrong yes-or-no predictions, and their ratios."""

import math
from collections.abc import Sequence

import numpy as np

from ceras import ops
from ceras.common.policy import DTypePolicyLike
from ceras.common.types import Config
from ceras.losses.targets import positions
from ceras.metrics.thresholds import (
    ThresholdedMetric,
    above_even_thresholds,
    above_thresholds,
    even_thresholds,
)
from ceras.session import Tensor, Variable

# Comparing every pair of classes needs no sort, but grows with the square of their number.
_MOST_CLASSES_TO_COMPARE = 128


def _in_top_k(scores: Tensor, k: int) -> Tensor:
    """Marks the `k` highest scores of each row. Of equal ones, the first win."""
    if scores.shape[-1] > _MOST_CLASSES_TO_COMPARE:
        best = ops.top_k(scores, min(k, scores.shape[-1]))[1]
        return ops.any(positions(scores)[..., None] == best[..., None, :], axis=-1)
    own, other = scores[..., None], scores[..., None, :]
    is_ahead = (other > own) | ((other == own) & (positions(other) < positions(own, -2)))
    return ops.sum(is_ahead, axis=-1) < k


class _AtThresholds(ThresholdedMetric):
    def __init__(
        self,
        thresholds: float | Sequence[float] | np.ndarray | None = None,
        name: str | None = None,
        dtype: DTypePolicyLike | None = None,
    ) -> None:
        super().__init__(dtype, name)
        self.init_thresholds = thresholds
        self.thresholds = np.ravel(0.5 if thresholds is None else thresholds).tolist()
        if not self.thresholds or not all(x is not None and 0 <= x <= 1 for x in self.thresholds):
            raise ValueError(f"Give one or more thresholds from 0 to 1, not {thresholds!r}.")
        self._add_counts(len(self.thresholds))

    def _predicted(self, scores: Tensor) -> Tensor:
        return above_thresholds(scores, self.thresholds)

    def _per_threshold(self, values: Tensor | Variable) -> Tensor:
        return values[0] if len(self.thresholds) == 1 else ops.convert_to_tensor(values)

    def get_config(self) -> Config:
        config = super().get_config()
        if "thresholds" in config:
            config["thresholds"] = np.asarray(self.init_thresholds).tolist()
        return config


class _Count(_AtThresholds):
    @property
    def accumulator(self) -> Variable:
        return getattr(self, self._outcomes[0])

    def result(self) -> Tensor:
        return self._per_threshold(self.accumulator)


class TruePositives(_Count):
    """How many positives score above each of `thresholds`: a number or a list, by default 0.5."""

    _outcomes = ("true_positives",)


class FalsePositives(_Count):
    """How many negatives score above each of `thresholds`: a number or a list, by default 0.5."""

    _outcomes = ("false_positives",)


class TrueNegatives(_Count):
    """How many negatives score at most each of `thresholds`: a number or a list, by default 0.5."""

    _outcomes = ("true_negatives",)


class FalseNegatives(_Count):
    """How many positives score at most each of `thresholds`: a number or a list, by default 0.5."""

    _outcomes = ("false_negatives",)


class _Ratio(_AtThresholds):
    _direction = "up"

    def __init__(
        self,
        thresholds: float | Sequence[float] | np.ndarray | None = None,
        top_k: int | None = None,
        class_id: int | None = None,
        name: str | None = None,
        dtype: DTypePolicyLike | None = None,
    ) -> None:
        super().__init__(thresholds, name, dtype)
        if top_k is not None and top_k < 1:
            raise ValueError(f"`top_k` must be at least 1, or None, but got {top_k!r}.")
        self.top_k, self.class_id = top_k, class_id
        if top_k is not None and thresholds is None:
            self.thresholds = [-math.inf]

    def _predicted(self, scores: Tensor) -> Tensor:
        above = super()._predicted(scores)
        return above if self.top_k is None else above & _in_top_k(scores, self.top_k)


class Precision(_Ratio):
    """The share of predicted positives that are positive.

    Args:
        thresholds: A score above this is a predicted positive. A list gives a result for each.
            The default is 0.5, or no threshold with `top_k`.
        top_k: Only this many of the highest scores of a row can be predicted positives.
        class_id: The one column of the last axis to measure.
        name: Its key in logs.
        dtype: As in `Metric`.
    """

    _outcomes = ("true_positives", "false_positives")

    def result(self) -> Tensor:
        return self._per_threshold(self._precision())


class Recall(_Ratio):
    """The share of positives that are predicted. The arguments are those of `Precision`."""

    _outcomes = ("true_positives", "false_negatives")

    def result(self) -> Tensor:
        return self._per_threshold(self._recall())


class _BestUnderConstraint(ThresholdedMetric):
    _direction = "up"

    def __init__(
        self,
        floor: float,
        num_thresholds: int,
        class_id: int | None,
        name: str | None,
        dtype: DTypePolicyLike | None,
    ) -> None:
        super().__init__(dtype, name)
        if not 0 <= floor <= 1 or num_thresholds < 1:
            raise ValueError(
                f"{type(self).__name__} needs a rate from 0 to 1 and at least one threshold, but "
                f"got {floor!r} and `num_thresholds={num_thresholds!r}`."
            )
        self.num_thresholds, self.class_id = num_thresholds, class_id
        self.thresholds = even_thresholds(num_thresholds) if num_thresholds > 1 else [0.5]
        self._add_counts(num_thresholds)

    def _predicted(self, scores: Tensor) -> Tensor:
        if self.num_thresholds == 1:
            return above_thresholds(scores, self.thresholds)
        return above_even_thresholds(scores, self.num_thresholds)


def _best(rate: Tensor, is_allowed: Tensor) -> Tensor:
    return ops.max(ops.where(is_allowed, rate, 0))


class SensitivityAtSpecificity(_BestUnderConstraint):
    """The best sensitivity (recall) among `num_thresholds` thresholds that reach `specificity`."""

    def __init__(
        self,
        specificity: float,
        num_thresholds: int = 200,
        class_id: int | None = None,
        name: str | None = None,
        dtype: DTypePolicyLike | None = None,
    ) -> None:
        super().__init__(specificity, num_thresholds, class_id, name, dtype)
        self.specificity = specificity

    def result(self) -> Tensor:
        return _best(self._recall(), self._specificity() >= self.specificity)


class SpecificityAtSensitivity(_BestUnderConstraint):
    """The best specificity among `num_thresholds` thresholds that reach `sensitivity`."""

    def __init__(
        self,
        sensitivity: float,
        num_thresholds: int = 200,
        class_id: int | None = None,
        name: str | None = None,
        dtype: DTypePolicyLike | None = None,
    ) -> None:
        super().__init__(sensitivity, num_thresholds, class_id, name, dtype)
        self.sensitivity = sensitivity

    def result(self) -> Tensor:
        return _best(self._specificity(), self._recall() >= self.sensitivity)


class PrecisionAtRecall(_BestUnderConstraint):
    """The best precision among `num_thresholds` thresholds that reach `recall`."""

    def __init__(
        self,
        recall: float,
        num_thresholds: int = 200,
        class_id: int | None = None,
        name: str | None = None,
        dtype: DTypePolicyLike | None = None,
    ) -> None:
        super().__init__(recall, num_thresholds, class_id, name, dtype)
        self.recall = recall

    def result(self) -> Tensor:
        return _best(self._precision(), self._recall() >= self.recall)


class RecallAtPrecision(_BestUnderConstraint):
    """The best recall among `num_thresholds` thresholds that reach `precision`."""

    def __init__(
        self,
        precision: float,
        num_thresholds: int = 200,
        class_id: int | None = None,
        name: str | None = None,
        dtype: DTypePolicyLike | None = None,
    ) -> None:
        super().__init__(precision, num_thresholds, class_id, name, dtype)
        self.precision = precision

    def result(self) -> Tensor:
        return _best(self._recall(), self._precision() >= self.precision)
