"""How often the prediction is right. Each function gives 1 for a hit and 0 for a miss."""

from ceras import ops
from ceras.common.policy import DTypePolicyLike
from ceras.graph.composites import logits_of
from ceras.losses.targets import at_labels, broadcast_pair, label_pair, one_hot_pair
from ceras.metrics.reduction import MeanMetricWrapper
from ceras.session import Tensor, TensorLike, as_node, convert_to_tensor, operation


def _best_class(y_pred: Tensor) -> Tensor:
    # The logits have the same order, and spare a training step the softmax.
    logits = logits_of(as_node(y_pred), "softmax")
    return ops.argmax(y_pred if logits is None else Tensor(logits), axis=-1)


def _is_in_top_k(labels: Tensor, y_pred: Tensor, k: int) -> Tensor:
    # Negated, so that NaN scores are misses.
    beats_target = ~(y_pred <= at_labels(y_pred, labels)[..., None])
    is_class = (labels >= 0) & (labels < y_pred.shape[-1])
    return (ops.sum(beats_target, axis=-1) < k) & is_class


@operation
def accuracy(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """Whether each prediction equals its target."""
    return ops.equal(*broadcast_pair("accuracy", y_true, y_pred)).astype(float)


@operation
def binary_accuracy(y_true: TensorLike, y_pred: TensorLike, threshold: float = 0.5) -> Tensor:
    """Whether `y_pred > threshold` agrees with each target of 0 or 1."""
    y_true, y_pred = broadcast_pair("binary_accuracy", y_true, y_pred)
    return (y_true == (y_pred > threshold)).astype(float)


@operation
def categorical_accuracy(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """Whether the highest score on the last axis is at the one-hot target."""
    y_true, y_pred = one_hot_pair("categorical_accuracy", y_true, y_pred)
    return (ops.argmax(y_true, axis=-1) == _best_class(y_pred)).astype(float)


@operation
def sparse_categorical_accuracy(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """Whether the highest score on the last axis is at the class number `y_true`."""
    labels, y_pred = label_pair("sparse_categorical_accuracy", y_true, y_pred)
    return (labels == _best_class(y_pred)).astype(float)


@operation
def top_k_categorical_accuracy(y_true: TensorLike, y_pred: TensorLike, k: int = 5) -> Tensor:
    """Whether fewer than `k` classes score higher than the one-hot target."""
    y_true, y_pred = one_hot_pair("top_k_categorical_accuracy", y_true, y_pred)
    return _is_in_top_k(ops.argmax(y_true, axis=-1), y_pred, k).astype(float)


@operation
def sparse_top_k_categorical_accuracy(
    y_true: TensorLike, y_pred: TensorLike, k: int = 5, from_sorted_ids: bool = False
) -> Tensor:
    """Whether fewer than `k` classes score higher than the class number `y_true`.

    With `from_sorted_ids`, `y_pred` holds class numbers, best first, in place of scores.
    """
    y_true = convert_to_tensor(y_true)
    labels, y_pred = label_pair("sparse_top_k_categorical_accuracy", y_true, y_pred)
    if from_sorted_ids:
        hits = ops.any(y_pred[..., :k] == labels[..., None], axis=-1)
    else:
        hits = _is_in_top_k(labels, y_pred, k)
    return hits.astype(float).reshape(y_true.shape)


class Accuracy(MeanMetricWrapper):
    """The share of predictions that equal their targets exactly."""

    _direction = "up"

    def __init__(self, name: str | None = "accuracy", dtype: DTypePolicyLike | None = None) -> None:
        super().__init__(accuracy, name, dtype)


class BinaryAccuracy(MeanMetricWrapper):
    """The share of targets of 0 or 1 that agree with `y_pred > threshold`."""

    _direction = "up"

    def __init__(
        self,
        name: str | None = "binary_accuracy",
        dtype: DTypePolicyLike | None = None,
        threshold: float = 0.5,
    ) -> None:
        super().__init__(binary_accuracy, name, dtype, threshold=threshold)


class CategoricalAccuracy(MeanMetricWrapper):
    """The share of one-hot targets that have the highest score."""

    _direction = "up"

    def __init__(
        self, name: str | None = "categorical_accuracy", dtype: DTypePolicyLike | None = None
    ) -> None:
        super().__init__(categorical_accuracy, name, dtype)


class SparseCategoricalAccuracy(MeanMetricWrapper):
    """The share of class numbers that have the highest score."""

    _direction = "up"

    def __init__(
        self, name: str | None = "sparse_categorical_accuracy", dtype: DTypePolicyLike | None = None
    ) -> None:
        super().__init__(sparse_categorical_accuracy, name, dtype)


class TopKCategoricalAccuracy(MeanMetricWrapper):
    """The share of one-hot targets that are among the `k` highest scores."""

    _direction = "up"

    def __init__(
        self,
        k: int = 5,
        name: str | None = "top_k_categorical_accuracy",
        dtype: DTypePolicyLike | None = None,
    ) -> None:
        super().__init__(top_k_categorical_accuracy, name, dtype, k=k)


class SparseTopKCategoricalAccuracy(MeanMetricWrapper):
    """The mean of `sparse_top_k_categorical_accuracy`, with its arguments."""

    _direction = "up"

    def __init__(
        self,
        k: int = 5,
        name: str | None = "sparse_top_k_categorical_accuracy",
        dtype: DTypePolicyLike | None = None,
        from_sorted_ids: bool = False,
    ) -> None:
        super().__init__(
            sparse_top_k_categorical_accuracy, name, dtype, k=k, from_sorted_ids=from_sorted_ids
        )
