"""Curves that grow while a model trains."""

import io
import time
import uuid
from base64 import b64encode
from collections.abc import Iterable

from ceras.callbacks.callback import Callback, Logs
from ceras.callbacks.curves import FilePath, draw_curves
from ceras.callbacks.history import History
from ceras.callbacks.internals import series_of
from ceras.common.display import in_notebook, show_in_notebook
from ceras.common.extras import import_extra
from ceras.common.ranks import on_first_rank


class LivePlot(Callback):
    """Redraws the picture of `History.plot` as epochs end. It needs `ceras[plots]`.

    Args:
        metrics: The names to plot; by default, all.
        to_file: An image file to keep up to date. Without one, the picture is in the notebook.
        interval: The least time between two drawings, in seconds, as training waits for each.
    """

    def __init__(
        self,
        metrics: str | Iterable[str] | None = None,
        to_file: FilePath | None = None,
        interval: float = 2.0,
    ) -> None:
        import_extra("matplotlib", "plots")
        if to_file is None and not in_notebook():
            raise ValueError("Outside a notebook, `LivePlot` needs a file. Pass `to_file`.")
        self.metrics, self.to_file, self.interval = metrics, to_file, interval

    def on_train_begin(self, logs: Logs = None) -> None:
        self._history, self._display_id = History(), uuid.uuid4().hex
        self._epochs_drawn, self._next_drawing = 0, time.perf_counter()

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        self._history.on_epoch_end(epoch, logs)
        if time.perf_counter() >= self._next_drawing:
            self._draw()

    def on_train_end(self, logs: Logs = None) -> None:
        if self._epochs_drawn < len(self._history.epoch):
            self._draw()

    @on_first_rank
    def _draw(self) -> None:
        figure = draw_curves(series_of(self._history), self.metrics)
        if self.to_file is None:
            figure.savefig(picture := io.BytesIO(), format="png")
            forms = {"image/png": b64encode(picture.getvalue()).decode()}
            show_in_notebook(forms, display_id=self._display_id, update=self._epochs_drawn > 0)
        else:
            figure.savefig(self.to_file)
        self._epochs_drawn = len(self._history.epoch)
        self._next_drawing = time.perf_counter() + self.interval
