"""Metrics that keep sums for each column of a matrix, whose width the first batch gives."""

from ceras import ops
from ceras.losses.targets import equal_pair, mismatch
from ceras.losses.weighting import align_weights
from ceras.metrics.metric import Metric
from ceras.session import Tensor, TensorLike


class ColumnMetric(Metric):
    _direction = "up"
    _width: int | None = None

    def _batch(
        self, y_true: TensorLike, y_pred: TensorLike, weights: TensorLike | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Three matrices of one shape."""
        caller = type(self).__name__
        y_true, y_pred = equal_pair(caller, y_true, ops.convert_to_tensor(y_pred, self.dtype))
        if y_pred.ndim != 2 or self._width not in (None, y_pred.shape[1]):
            advice = f"Reshape both to (batch, {self._width or 'outputs'})."
            raise mismatch(caller, y_true, y_pred, advice)
        if weights is None:
            return y_true, y_pred, ops.ones_like(y_pred)
        return y_true, y_pred, ops.broadcast_to(align_weights(y_pred, weights)[1], y_pred.shape)

    def _accumulate(self, axis: int | None, **terms: Tensor) -> None:
        """Adds the sum of each term over `axis` to the variable in the attribute of its name."""
        is_first = self._width is None
        for name, term in terms.items():
            total = ops.sum(term, axis)
            if is_first:
                self._width = term.shape[1]
                setattr(self, name, self.add_weight(total.shape, dtype=self.dtype, name=name))
            getattr(self, name).assign_add(total)
