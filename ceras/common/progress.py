"""The line that shows how far a long compilation has come."""

import sys
import threading
import time
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from ceras.common.display import in_notebook
from ceras.common.ranks import job
from ceras.common.settings import settings

QUIET_SECONDS = 2.0
_SECONDS_BETWEEN_DRAWINGS = 0.2


def can_redraw() -> bool:
    """Notebooks honour a carriage return, though they are not terminals."""
    if not settings.is_interactive or job.ranks.rank or sys.stdout is None:
        return False
    return in_notebook() or (hasattr(sys.stdout, "isatty") and sys.stdout.isatty())


class Compilation:
    """There is one at a time, because it holds the session's lock."""

    def __init__(self) -> None:
        self.open_bars: set[Hashable] = set()
        """Other bars that are showing. They take the `status` into their own line."""
        self.silencers = 0
        """How many calls with `verbose=0` are running."""
        self._started: float | None = None
        self._counts: tuple[int, int] | None = None

    def count(self, done: int, total: int) -> None:
        self._counts = done, total

    def status(self) -> str:
        """Empty unless somebody has waited for a while."""
        started, counts = self._started, self._counts
        if started is None or time.perf_counter() - started < QUIET_SECONDS:
            return ""
        return f"compiling: {counts[0]}/{counts[1]} kernels" if counts else "compiling: planning"

    @contextmanager
    def running(self) -> Iterator[None]:
        self._started, self._counts = time.perf_counter(), None
        ended = threading.Event()
        drawer = threading.Thread(target=self._draw, args=(ended,), daemon=True)
        if is_drawn := not self.open_bars and not self.silencers and can_redraw():
            drawer.start()
        try:
            yield
        finally:
            ended.set()
            self._started = None
            if is_drawn:
                drawer.join()

    def _draw(self, ended: threading.Event) -> None:
        if ended.wait(QUIET_SECONDS):
            return
        from tqdm import tqdm

        with tqdm(desc=self.status(), bar_format="{desc}", file=sys.stdout, leave=False) as line:
            while not ended.wait(_SECONDS_BETWEEN_DRAWINGS):
                line.set_description_str(self.status())


compilation = Compilation()
