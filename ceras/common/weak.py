"""Weak containers that run no Python code when an object dies.

Those of `weakref` do. A Ctrl-C that arrives in such a callback is printed and then lost.
"""

import weakref
from collections.abc import Hashable
from functools import partial
from typing import Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)
Item = TypeVar("Item")


class WeakValues(Generic[Key, Item]):
    """A mapping that forgets an entry when nothing else holds its value."""

    def __init__(self) -> None:
        self._references: dict[Key, weakref.ref[Item]] = {}

    def __setitem__(self, key: Key, item: Item) -> None:
        self._references[key] = weakref.ref(item, partial(self._references.pop, key))

    def setdefault(self, key: Key, item: Item) -> None:
        if key not in self._references:
            self[key] = item

    def get(self, key: Key) -> Item | None:
        reference = self._references.get(key)
        return None if reference is None else reference()

    def discard(self, key: Key) -> None:
        self._references.pop(key, None)

    def clear(self) -> None:
        self._references.clear()

    def __contains__(self, key: object) -> bool:
        return key in self._references

    def __len__(self) -> int:
        return len(self._references)

    def items(self) -> list[tuple[Key, Item]]:
        # Copied in one go, because other threads and the collector change the dict.
        pairs = self._references.copy().items()
        return [(key, item) for key, reference in pairs if (item := reference()) is not None]

    def values(self) -> list[Item]:
        return [item for _, item in self.items()]


class WeakKeys(Generic[Key, Item]):
    """A mapping by identity that forgets an entry when nothing else holds its key."""

    def __init__(self) -> None:
        self._entries: dict[int, tuple[weakref.ref[Key], Item]] = {}

    def __setitem__(self, key: Key, item: Item) -> None:
        self._entries[id(key)] = weakref.ref(key, partial(self._entries.pop, id(key))), item

    def get(self, key: Key) -> Item | None:
        entry = self._entries.get(id(key))
        return None if entry is None else entry[1]

    def __getitem__(self, key: Key) -> Item:
        return self._entries[id(key)][1]

    def __contains__(self, key: object) -> bool:
        return id(key) in self._entries
