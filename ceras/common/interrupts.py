"""Ctrl-C waits until a step is launched whole, so that no update is left half done."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


class _Interrupts(threading.local):
    _is_held = _is_waiting = False

    def hold(self) -> None:
        self._is_held = True

    def release(self) -> None:
        self._is_held = False
        if self._is_waiting:
            self._is_waiting = False
            raise KeyboardInterrupt

    def _handle(self, number: int, frame: FrameType | None) -> None:
        # A second Ctrl-C ends even a `while_loop` that would never end.
        is_now = not self._is_held or self._is_waiting
        self._is_waiting = True
        if is_now:
            self.release()

    @contextmanager
    def between_steps(self) -> Iterator[None]:
        """`hold` works in this block, unless the program handles Ctrl-C itself."""
        is_main = threading.current_thread() is threading.main_thread()
        if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            yield
            return
        signal.signal(signal.SIGINT, self._handle)
        try:
            yield
        finally:
            if signal.getsignal(signal.SIGINT) == self._handle:
                signal.signal(signal.SIGINT, signal.default_int_handler)


interrupts = _Interrupts()
