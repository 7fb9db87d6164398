"""Computed attributes whose names a subclass may take for itself."""

from collections.abc import Callable
from typing import Any


class Derived:
    """A property that an assignment replaces."""

    def __init__(self, compute: Callable[[Any], Any]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, layer: object, owner: type | None = None) -> Any:
        return self if layer is None else self._compute(layer)
