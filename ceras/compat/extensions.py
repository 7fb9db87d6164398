"""The tables behind the core's hooks. Keras 2's spellings and the TensorFlow stand-in fill them."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any

from ceras.common.hooks import Function, Hooks, declared_function, hooks

Adapter = Callable[..., Any]
"""Makes a call. It gets today's function, and then the arguments as they were given."""

_adapters: dict[Function, list[tuple[type, Adapter]]] = {}
"""Each with the class for which it holds. A later one sees a call first."""
_members: dict[str, dict[type, object]] = {}
_names: dict[str, dict[str, object]] = {}
_exports: dict[str, list[str]] = {}


def adapt(owner: type | ModuleType, name: str, adapter: Adapter) -> None:
    """Sends the calls of a function, or of a method of a class and its subclasses, to `adapter`."""
    function = declared_function(inspect.getattr_static(owner, name))
    if function is None:
        raise TypeError(f"`{owner.__name__}.{name}` needs `@adaptable` or `@adaptable_method`.")
    entry = owner if isinstance(owner, type) else object, adapter
    _adapters.setdefault(function, []).append(entry)
    hooks.adapt_call = _adapt_call


def _adapt_call(function: Function, owner: type | None) -> Function:
    if (listed := _adapters.get(function)) is None:
        return function
    return adapted(function, *(x for cls, x in listed if owner is None or issubclass(owner, cls)))


@functools.cache
def adapted(function: Function, *adapters: Adapter) -> Function:
    """Always the same object, because the core compares methods to learn who overrides them."""
    if not adapters:
        return function
    inner, adapter = adapted(function, *adapters[:-1]), adapters[-1]

    def call(*args: object, **kwargs: object) -> object:
        return adapter(inner, *args, **kwargs)

    # A traceback then shows what the user called, which `tf.function` reads too.
    call.__code__ = call.__code__.replace(co_name=function.__name__)
    return functools.wraps(function)(call)


def add_members(cls: type, /, **members: object) -> None:
    """Supplies what the class lacks. A property also takes assignments."""
    for name, member in members.items():
        _members.setdefault(name, {})[cls] = member
    hooks.find_member = find_member


def find_member(cls: type, name: str) -> object | None:
    """The supplied member, unless a class that comes earlier has one of its own."""
    if by_class := _members.get(name):
        for base in cls.__mro__:
            if base in by_class or name in vars(base):
                return by_class.get(base)
    return None


def add_names(module: ModuleType, /, **names: object) -> None:
    """Supplies what a public module lacks."""
    _names.setdefault(module.__name__, {}).update(names)


def export(module: ModuleType, /, **names: object) -> None:
    """Like `add_names`, for names that `import *` takes too."""
    add_names(module, **names)
    _exports.setdefault(module.__name__, []).extend(names)
    hooks.module_exports = lambda name: _exports.get(name, ())


def names_added_to(module: str) -> dict[str, object]:
    return _names.get(module, {})


def clear() -> None:
    """Empties the tables, and every hook that `import ceras` leaves empty."""
    for table in (_adapters, _members, _names, _exports):
        table.clear()
    adapted.cache_clear()
    empty = Hooks(module_attribute=hooks.module_attribute)
    for field in dataclasses.fields(Hooks):
        setattr(hooks, field.name, getattr(empty, field.name))
