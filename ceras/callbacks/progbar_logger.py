"""The progress that `fit`, `evaluate` and `predict` print."""

from typing import Any

from ceras.callbacks.callback import Callback, Logs
from ceras.callbacks.internals import close_bar, is_due, open_bar
from ceras.callbacks.logs import read_logs, takes_unread_logs
from ceras.callbacks.progbar import Progbar
from ceras.common.hooks import adaptable_method

_SECONDS_BETWEEN_READS = 0.1


class ProgbarLogger(Callback):
    """Shows a bar with the metrics so far (`verbose=1`), or a line for each epoch (`verbose=2`)."""

    _is_fitting = False
    _steps_done = 0
    progbar: Progbar | None = None

    @adaptable_method
    def __init__(self) -> None:
        super().__init__()

    def _setting(self, name: str, default: int | None) -> Any:
        value = (self.params or {}).get(name, "auto")
        return default if value == "auto" else value

    def _start(self, title: str = "") -> None:
        if self.progbar is not None:
            close_bar(self.progbar)
        self._steps_done = 0
        self.progbar = Progbar(
            self._setting("steps", None),
            verbose=self._setting("verbose", 1),
            interval=_SECONDS_BETWEEN_READS,
            stateless_metrics=(),
        )
        open_bar(self.progbar, title)

    def _advance(self, batch: int, logs: Logs) -> None:
        self._steps_done = batch + 1
        if self.progbar is not None and is_due(self.progbar):
            self.progbar.update(self._steps_done, sorted(read_logs(logs).items()), finalize=False)

    def _finish(self, logs: Logs) -> None:
        if self.progbar is not None:
            self.progbar.update(self._steps_done, (logs or {}).items(), finalize=True)
            self.progbar = None

    def on_train_begin(self, logs: Logs = None) -> None:
        self._is_fitting = True

    def on_train_end(self, logs: Logs = None) -> None:
        self._is_fitting = False

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        epochs = self._setting("epochs", 1)
        self._start(f"Epoch {epoch + 1}/{epochs}" if epochs > 1 else "")

    @takes_unread_logs
    def on_train_batch_end(self, batch: int, logs: Logs = None) -> None:
        self._advance(batch, logs)

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        self._finish(logs)

    def on_test_begin(self, logs: Logs = None) -> None:
        if not self._is_fitting:
            self._start()

    @takes_unread_logs
    def on_test_batch_end(self, batch: int, logs: Logs = None) -> None:
        if not self._is_fitting:
            self._advance(batch, logs)

    def on_test_end(self, logs: Logs = None) -> None:
        if not self._is_fitting:
            self._finish(logs)

    def on_predict_begin(self, logs: Logs = None) -> None:
        self._start()

    @takes_unread_logs
    def on_predict_batch_end(self, batch: int, logs: Logs = None) -> None:
        self._advance(batch, None)

    def on_predict_end(self, logs: Logs = None) -> None:
        self._finish(None)
