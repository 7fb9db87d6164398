"""Keeping an object that several layers hold as one object, through a config and back."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

_KEY = "shared_object_id"


class _Tables(threading.local):
    described: dict[int, tuple[int, Any]] | None = None
    made: dict[tuple[Any, str], Any] | None = None


_tables = _Tables()


@contextmanager
def _new_table(name: str) -> Iterator[dict[Any, Any]]:
    outer = getattr(_tables, name)
    setattr(_tables, name, {})
    try:
        yield getattr(_tables, name)
    finally:
        setattr(_tables, name, outer)


def numbered(entry: dict[str, Any], obj: object) -> dict[str, Any]:
    """Inside `describe_whole`, the entry with its object's number."""
    if (table := _tables.described) is None:
        return entry
    return entry | {_KEY: table.setdefault(id(obj), (len(table) + 1, obj))[0]}


def entries_in(config: object) -> Iterator[dict[str, Any]]:
    """Every object's entry in a config, however deep."""
    stack = [config]
    while stack:
        if isinstance(item := stack.pop(), dict):
            if "class_name" in item:
                yield item
            stack.extend(item.values())
        elif isinstance(item, (list, tuple)):
            stack.extend(item)


def describe_whole(serialize: Callable[[Any], Any], obj: object) -> tuple[Any, list[Any]]:
    """The config in which objects that recur have numbers; and all that it describes."""
    if _tables.described is not None:  # A user's `get_config` asks for a part of the whole.
        return serialize(obj), []
    with _new_table("described") as table:
        config = serialize(obj)
    entries = [entry for entry in entries_in(config) if _KEY in entry]
    uses = Counter(entry[_KEY] for entry in entries)
    for entry in entries:
        if uses[entry[_KEY]] == 1 or entry["class_name"] == "function":
            del entry[_KEY]
    return config, [item for _, item in table.values()]


def restore_lost_numbers(config: object) -> None:
    """Keras drops the number from a shared layer's first entry if that one is nested."""
    numbers: dict[Any, list[dict[str, Any]]] = defaultdict(list)
    unnumbered: dict[Any, list[dict[str, Any]]] = defaultdict(list)
    for entry in entries_in(config):
        if isinstance(entry.get("config"), dict) and "name" in entry["config"]:
            identity = entry["class_name"], entry["config"]["name"]
            (numbers if _KEY in entry else unnumbered)[identity].append(entry)
    for identity, entries in numbers.items():
        if len(entries) == len(unnumbered[identity]) == 1:
            unnumbered[identity][0][_KEY] = entries[0][_KEY]


def making_whole(is_new_file: bool = False) -> Any:
    """A block in which entries with one number give one object."""
    return _new_table("made") if is_new_file or _tables.made is None else nullcontext()


def made_once(entry: dict[str, Any], make: Callable[[], Any]) -> Any:
    if _tables.made is None or entry.get(_KEY) is None:
        return make()
    # Keras's numbers are addresses, which a short-lived object can pass on to another.
    if (key := (entry[_KEY], entry["class_name"])) not in _tables.made:
        _tables.made[key] = make()
    return _tables.made[key]
