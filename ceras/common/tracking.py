"""Finding the layers, metrics and variables that an object keeps in its attributes."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, Self, TypeVar

_clock = itertools.count()
Found = TypeVar("Found", bound="Trackable")


class Trackable:
    _created: int

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        base: Any = super().__new__
        instance = base(cls) if base is object.__new__ else base(cls, *args, **kwargs)
        vars(instance)["_created"] = next(_clock)
        return instance


def in_order(container: Iterable[object]) -> Iterable[object]:
    """A container's values. Those of a set come as they were created, and not by address."""
    if isinstance(container, set):
        return sorted(container, key=lambda x: x._created if isinstance(x, Trackable) else -1)
    return container.values() if isinstance(container, dict) else container


def _trackables_in(value: Any) -> Iterator[Trackable]:
    if isinstance(value, Trackable):
        yield value
    elif isinstance(value, (list, tuple, set, dict)):
        for item in in_order(value):
            if not isinstance(item, (int, float, str)):
                yield from _trackables_in(item)


class Tracker(Trackable):
    """Owns what its attributes hold, directly or in lists, tuples, sets and dicts."""

    _untracked: tuple[str, ...] = ("_constructor_call",)

    def __setattr__(self, name: str, value: Any) -> None:
        # `self.blocks += [layer]` assigns the same list again, whose layers keep their places.
        if vars(self).get(name) is not value:
            vars(self).setdefault("_assigned_at", {})[name] = next(_clock)
        super().__setattr__(name, value)

    def _tracked(self, kind: type[Found]) -> list[Found]:
        """In the order of attachment, which fixes the order of weights."""
        times = vars(self).get("_assigned_at", {})
        # What was created after its container was assigned has been appended since.
        found = [
            (max(times.get(name, 0), item._created), item)
            for name, value in vars(self).items()
            if name not in self._untracked
            for item in _trackables_in(value)
            if isinstance(item, kind)
        ]
        return unique(item for _, item in sorted(found, key=lambda pair: pair[0]))


def unique(items: Any) -> list[Any]:
    """Each object once, where it first appears."""
    return list({id(item): item for item in items}.values())
