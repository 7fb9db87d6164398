"""Small tools for translating old spellings, and the warning that each gives once."""

from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

from ceras.common.callers import warn_at_users_line
from ceras.common.hooks import Function
from ceras.compat.extensions import adapt

Arguments = dict[str, Any]

_ABSENT = object()
_warned: set[str] = set()


def forget_warnings() -> None:
    _warned.clear()


def warn(old: str, advice: str) -> None:
    """Warns at the user's line, the first time that the spelling `old` is met."""
    if old in _warned:
        return
    _warned.add(old)
    warn_at_users_line(f"`{old}` is a Keras 2 spelling. {advice}", FutureWarning)


def rename(arguments: Arguments, names: Mapping[str, str]) -> None:
    for old, new in names.items():
        if old in arguments:
            if new in arguments:
                raise TypeError(f"`{old}` is an older name for `{new}`. Pass only `{new}`.")
            warn(f"{old}=", f"Write `{new}=`.")
            arguments[new] = arguments.pop(old)


def drop(arguments: Arguments, *names: str) -> None:
    """Removes arguments that never changed a result."""
    for name in names:
        if arguments.pop(name, _ABSENT) is not _ABSENT:
            warn(f"{name}=", "It changes no result: remove it.")


def accept_names(owner: type | ModuleType, function: str, **names: str) -> None:
    """Lets `owner.function` take each old keyword for its new one."""

    def call(original: Function, /, *args: object, **kwargs: object) -> object:
        rename(kwargs, names)
        return original(*args, **kwargs)

    adapt(owner, function, call)


class Attribute:
    """A computed attribute that an instance, such as a user's layer, may still assign."""

    def __init__(self, old: str | None, advice: str, compute: Callable[[Any], Any]) -> None:
        self._old, self._advice, self._compute = old, advice, compute

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None:
            return self
        value = self._compute(instance)
        if self._old:
            warn(self._old, self._advice)
        return value
