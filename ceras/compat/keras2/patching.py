"""Attaching old spellings to today's classes and modules, and warning of each once."""

import functools
import sys
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

Arguments = dict[str, Any]

_PACKAGE = str(Path(__file__).parents[2] / "_")[:-1]
_ABSENT = object()
_replaced: list[tuple[Any, str, Any]] = []
_warned: set[str] = set()


def is_patched() -> bool:
    return bool(_replaced)


def patch(owner: Any, **attributes: Any) -> None:
    for name, value in attributes.items():
        _replaced.append((owner, name, vars(owner).get(name, _ABSENT)))
        setattr(owner, name, value)


def export(module: ModuleType, **names: Any) -> None:
    """Adds names to a module, and to what `import *` takes from it."""
    patch(module, **names, __all__=list(dict.fromkeys([*module.__all__, *names])))


def undo() -> None:
    """Takes every patch off again."""
    _warned.clear()
    while _replaced:
        owner, name, value = _replaced.pop()
        if value is _ABSENT:
            delattr(owner, name)
        else:
            setattr(owner, name, value)


def around(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """The decorated function runs in place of `owner.name`, which it gets as its first argument."""

    def decorate(adapter: Callable[..., Any]) -> None:
        is_class_method = isinstance(vars(owner).get(name), classmethod)
        original = vars(owner)[name].__func__ if is_class_method else getattr(owner, name)

        @functools.wraps(original)
        def adapted(*args: Any, **kwargs: Any) -> Any:
            return adapter(original, *args, **kwargs)

        patch(owner, **{name: classmethod(adapted) if is_class_method else adapted})

    return decorate


def warn(old: str, cure: str) -> None:
    """Warns at the user's line, the first time that the spelling `old` is met."""
    if old in _warned:
        return
    _warned.add(old)
    frame: Any = sys._getframe()
    level = 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(f"`{old}` is a Keras 2 spelling. {cure}", FutureWarning, stacklevel=level)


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


def drop_if(arguments: Arguments, name: str, harmless: Any, cure: str) -> None:
    """Removes an argument that changes nothing at the value `harmless`, and refuses any other."""
    if arguments.get(name, harmless) != harmless:
        raise ValueError(f"Keras 2 had `{name}={arguments[name]!r}`, but ceras does not. {cure}")
    drop(arguments, name)


def accept_names(owner: Any, function: str, **names: str) -> None:
    """Lets `owner.function` take each old keyword for its new one."""

    @around(owner, function)
    def _(original: Any, /, *args: Any, **kwargs: Any) -> Any:
        rename(kwargs, names)
        return original(*args, **kwargs)


class Attribute:
    """A computed attribute that an instance, such as a user's layer, may still assign."""

    def __init__(self, old: str | None, cure: str, compute: Callable[[Any], Any]) -> None:
        self._old, self._cure, self._compute = old, cure, compute

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self
        value = self._compute(instance)
        if self._old:
            warn(self._old, self._cure)
        return value
