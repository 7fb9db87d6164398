"""What callbacks may know of each other, and of a progress bar, beyond the public interface.

These are functions, because a user's subclass may take any attribute name that Keras leaves free.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ceras.callbacks.curves import Series
    from ceras.callbacks.history import History
    from ceras.callbacks.progbar import Progbar


def series_of(history: History) -> Series:
    """For each name, the epochs and the values."""
    return history._series()


def open_bar(bar: Progbar, title: str) -> None:
    """Shows the title, and goes on drawing while the caller waits. `close_bar` must follow."""
    bar._open(title)


def close_bar(bar: Progbar) -> None:
    bar._close()


def is_due(bar: Progbar) -> bool:
    """Whether an update would draw it, and so needs the numbers."""
    return bar._is_due()
