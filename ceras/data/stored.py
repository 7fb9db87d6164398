"""Arrays that live in a file, such as those of h5py or Zarr, and are read a batch at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np


def is_stored(value: object) -> bool:
    """Whether it is sliced like an array, but is neither in memory nor a table."""
    is_array = isinstance(getattr(value, "dtype", None), np.dtype) and hasattr(value, "__getitem__")
    is_in_memory = any(hasattr(value, name) for name in ("__dlpack__", "iloc", "tocsr"))
    return is_array and not is_in_memory and bool(getattr(value, "shape", ()))


class StoredRows:
    """Some rows of a stored array. Indexing reads them, and gives them to `convert`."""

    def __init__(
        self, source: Any, convert: Callable[[Any], np.ndarray], rows: range | None = None
    ) -> None:
        self._source, self._convert = source, convert
        self._rows = range(source.shape[0]) if rows is None else rows
        self.shape = (len(self._rows), *source.shape[1:])

    def part(self, rows: slice) -> "StoredRows":
        """Reads nothing."""
        return StoredRows(self._source, self._convert, self._rows[rows])

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        if isinstance(rows, slice):
            wanted = self._rows[rows]
            return self._convert(self._source[wanted.start : wanted.stop : wanted.step])
        # Every library reads slices. Few take rows in any order.
        numbers, places = np.unique(rows, return_inverse=True)
        runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
        return np.concatenate([self[run[0] : run[-1] + 1] for run in runs])[places]
