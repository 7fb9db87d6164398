"""The hooks that `fit`, `evaluate` and `predict` call."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ceras.common.hooks import Extensible

if TYPE_CHECKING:
    from ceras.models import Model

Logs = dict[str, Any] | None


class Callback(Extensible):
    """The base of callbacks. A subclass overrides the hooks that it needs.

    `logs` maps names to Python floats. A hook at the end of a batch makes the host wait for the
    device in every step, so prefer the hooks of epochs.

    Attributes:
        model: The model that runs. Setting `model.stop_training` to True ends `fit`.
        params: The run's `verbose`, `epochs` and `steps`.
    """

    model: Any = None
    params: Any = None

    def set_params(self, params: dict[str, Any]) -> None:
        self.params = params

    def set_model(self, model: Model) -> None:
        self.model = model

    def on_train_begin(self, logs: Logs = None) -> None:
        """Called when `fit` starts."""

    def on_train_end(self, logs: Logs = None) -> None:
        """Called when `fit` ends, with the logs of the last epoch."""

    def on_test_begin(self, logs: Logs = None) -> None:
        """Called when `evaluate` or a validation starts."""

    def on_test_end(self, logs: Logs = None) -> None:
        """Called when `evaluate` or a validation ends, with its results."""

    def on_predict_begin(self, logs: Logs = None) -> None:
        """Called when `predict` starts."""

    def on_predict_end(self, logs: Logs = None) -> None:
        """Called when `predict` ends."""

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        """Called before each epoch, counted from 0."""

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        """Called after each epoch and its validation, whose keys start with `val_`."""

    def on_batch_begin(self, batch: int, logs: Logs = None) -> None:
        """Another name for `on_train_batch_begin`."""

    def on_batch_end(self, batch: int, logs: Logs = None) -> None:
        """Another name for `on_train_batch_end`."""

    def on_train_batch_begin(self, batch: int, logs: Logs = None) -> None:
        """Called before each training step."""
        self.on_batch_begin(batch, logs)

    def on_train_batch_end(self, batch: int, logs: Logs = None) -> None:
        """Called after each training step, with the epoch's metrics so far."""
        self.on_batch_end(batch, logs)

    def on_test_batch_begin(self, batch: int, logs: Logs = None) -> None:
        """Called before each evaluation step."""

    def on_test_batch_end(self, batch: int, logs: Logs = None) -> None:
        """Called after each evaluation step, with the metrics so far."""

    def on_predict_batch_begin(self, batch: int, logs: Logs = None) -> None:
        """Called before each prediction step."""

    def on_predict_batch_end(self, batch: int, logs: Logs = None) -> None:
        """Called after each prediction step, with its `"outputs"`."""
