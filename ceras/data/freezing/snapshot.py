"""Copying a function together with what it reads."""

import contextlib
import copy
import dis
import functools
import itertools
import weakref
from collections import defaultdict, deque
from collections.abc import Callable
from types import BuiltinMethodType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from ceras.common.weak import WeakValues
from ceras.data.freezing.bytecode import uses_of
from ceras.data.freezing.reach import (
    CONTAINERS,
    Reach,
    is_attribute_dict,
    is_compiled_function,
    is_special,
    own_attributes,
)
from ceras.data.freezing.views import LayerView, View, ViewClass, is_setting, view_of
from ceras.layers import Layer

_MOST_ARRAY_BYTES = 1 << 26
"""More than this is the data itself, which a copy for each step would multiply."""
_PLAIN_BASES = {"object", "ABC", "Generic", "Protocol", "SimpleNamespace", "PyDataset"}
_PLAIN_BASES |= {"Namespace", "_AttributeHolder"}
"""Classes of libraries whose code takes a view for the real object."""
_serials = itertools.count()
_makers: "WeakValues[int, Snapshot]" = WeakValues()
"""By the id of each copy."""


class _Globals(dict[str, Any]):
    """Earlier values of some of a module's variables."""

    def __init__(self, present: dict[str, Any]) -> None:
        super().__init__({name: x for name, x in list(present.items()) if name.startswith("__")})
        self.present = present

    def __missing__(self, name: str) -> Any:
        return self.present[name]


class Snapshot:
    """Its `function` acts as the given one would now, for as long as the snapshot is kept."""

    def __init__(self, function: Callable[..., Any]) -> None:
        # A step that is added inside another one's function needs no copies of copies.
        self._reach = reach = Reach(function, _makers)
        self.generators = list(reach.generators)
        self.originals: dict[int, Any] = {}
        self._copies: dict[int, Any] = {}
        self._view_classes: dict[type, type[View]] = {}
        self._unfilled: list[Callable[[], object]] = []
        self._array_bytes = 0
        self.function: Callable[..., Any] = self._copy(function)
        while self._unfilled:  # Later, because objects may refer to each other.
            self._unfilled.pop()()
        del self._reach

    def _keep(self, original: object, made: Any) -> Any:
        self._copies[id(original)] = made
        if made is not original:
            self.originals[id(made)], _makers[id(made)] = original, self
        return made

    def _copy(self, value: object) -> Any:
        if id(value) in self._copies:
            return self._copies[id(value)]
        return self._keep(value, self._new_copy(value)) if self._reach.has(value) else value

    def _new_copy(self, value: Any) -> Any:
        kind, copied = type(value), self._copy
        if kind in CONTAINERS or is_attribute_dict(kind):
            return self._container(value)
        if kind is tuple or (issubclass(kind, tuple) and hasattr(kind, "_make")):
            items = [*map(copied, value)]
            is_same = all(x is y for x, y in zip(items, value))
            return value if is_same else getattr(kind, "_make", tuple)(items)
        if kind is FunctionType:
            is_users = self._reach.is_users(value.__globals__.get("__name__"))
            return self._function(value) if is_users else value
        if kind is MethodType:
            if (function := copied(value.__func__)) is value.__func__:
                return value  # A library's method may need the real object.
            return MethodType(function, copied(value.__self__))
        if kind is functools.partial:
            return _changed_partial(value, copied)
        if kind is BuiltinMethodType and type(value.__self__) in CONTAINERS:
            return getattr(copied(value.__self__), value.__name__)
        if kind is property:
            return property(copied(value.fget))
        if is_compiled_function(value):
            compiled = copy.copy(value)
            compiled.python_function = copied(value.python_function)
            return compiled
        return self._view(value) if self._can_be_viewed(value) else value

    def _container(self, value: Any) -> Any:
        kind, methods = type(value), self._reach.changing_methods(value)
        if any(hasattr(kind, x) for x in methods if x != "__setattr__" or kind not in CONTAINERS):
            return value
        # Reading makes an item, which the function may change, or its factory count.
        if kind is defaultdict and (methods or not isinstance(value.default_factory, type)):
            return value
        if isinstance(value, np.ndarray):
            if self._array_bytes + value.nbytes > _MOST_ARRAY_BYTES:
                return value
            self._array_bytes += value.nbytes
            return value.copy("K")
        made: Any = value.copy() if kind in CONTAINERS else _attribute_dict_like(value)

        def fill() -> None:
            items: Any = made.items() if isinstance(made, dict) else enumerate(made)
            for key, item in list(items):
                made[key] = self._copy(item)

        if isinstance(made, (list, dict, deque)) and self._reach.has_items(value):
            self._unfilled.append(fill)
        return made

    def _function(self, function: FunctionType) -> FunctionType:
        code, namespace = function.__code__, function.__globals__
        uses, assigned = uses_of(code), self._reach.assigned_globals
        # A name that has no value yet is looked up when it is used.
        values = {
            name: namespace[name]
            for name in uses.globals
            if name in namespace and (id(namespace), name) not in assigned
        }
        keys = {name: name for name in values}
        if uses.assigned_globals or "globals" in uses.globals:
            # Python assigns straight into a function's own globals, so it keeps the real ones,
            # and reads the earlier values from them under other names.
            keys = {name: f"__{name} of step {next(_serials)}__" for name in values}
            code = _renamed(code, keys)
            weakref.finalize(self, _remove, namespace, list(keys.values()))
        else:
            namespace = _Globals(namespace)
        cells = tuple(map(self._cell, function.__closure__ or ()))
        made = _like(function, code, namespace, cells)
        if "__setattr__" not in self._reach.changing_methods(function):
            made.__dict__ = dict(vars(function))

        def fill() -> None:
            namespace.update({keys[name]: self._copy(value) for name, value in values.items()})
            made.__defaults__ = tuple(map(self._copy, function.__defaults__ or ()))
            made.__kwdefaults__ = self._copied_values(function.__kwdefaults__ or {})

        self._unfilled.append(fill)
        return made

    def _copied_values(self, values: dict[str, Any]) -> dict[str, Any]:
        return {name: self._copy(value) for name, value in values.items()}

    def _cell(self, cell: CellType) -> CellType:
        if id(cell) not in self._copies and id(cell) not in self._reach.assigned_cells:
            with contextlib.suppress(ValueError):  # It has no value yet.
                made = self._keep(cell, CellType(value := cell.cell_contents))
                self._unfilled.append(lambda: setattr(made, "cell_contents", self._copy(value)))
        return self._copies.get(id(cell), cell)

    def _can_be_viewed(self, value: object) -> bool:
        reach = self._reach
        if not reach.owns_attributes(value):
            return False
        if isinstance(value, (type, ModuleType)):
            return reach.is_only_dotted(value)
        return isinstance(value, Layer) or all(
            reach.is_users(base.__module__) or base.__name__ in _PLAIN_BASES
            for base in type(value).__mro__
        )

    def _view(self, value: Any) -> View:
        is_instance = not isinstance(value, (type, ModuleType))
        view = view_of(value, self._view_class(type(value)) if is_instance else View)

        def fill() -> None:
            reach, values = self._reach, own_attributes(value)
            for name in reach.assigned_attributes:
                values.pop(name, None)
            if isinstance(value, type):
                for name, member in self._members(value).items():
                    vars(view)[name] = member.__func__ if type(member) is staticmethod else member
            elif isinstance(value, ModuleType):
                values = {name: x for name, x in values.items() if self._is_kept(value, name)}
            elif isinstance(value, Layer):
                values = {
                    name: x
                    for name, x in values.items()
                    if x is not None
                    and name != "built"
                    and (name in reach.attributes or is_setting(name, x))
                }
            vars(view).update(self._copied_values(values))

        self._unfilled.append(fill)
        return view

    def _is_kept(self, module: ModuleType, name: str) -> bool:
        reach = self._reach
        return name in reach.attributes and (id(vars(module)), name) not in reach.assigned_globals

    def _view_class(self, kind: type) -> type[View]:
        def fill() -> None:
            for name, member in self._members(kind).items():
                type.__setattr__(made, name, member)

        if kind not in self._view_classes:
            base = LayerView if issubclass(kind, Layer) else View
            made: Any = ViewClass(kind.__name__, (base,), {"__slots__": (), "_viewed_class": kind})
            self._view_classes[kind] = made
            self._unfilled.append(fill)
        return self._view_classes[kind]

    def _members(self, kind: type) -> dict[str, Any]:
        """Copies of the methods and constants of a class that the code may use."""
        reach, members = self._reach, {}
        defined = {name: (base, x) for base in kind.__mro__[::-1] for name, x in vars(base).items()}
        for name, (base, member) in defined.items():
            if name.startswith("__") and name.endswith("__"):
                is_wanted = is_special(name) and type(member) is FunctionType
                is_wanted &= not issubclass(kind, Layer) or name != "__call__"
            else:
                is_wanted = name in reach.attributes and reach.is_users(base.__module__)
            if not is_wanted or name in reach.assigned_attributes:
                continue
            if type(member) in (staticmethod, classmethod):
                function = self._copy(member.__func__)
                is_static = type(member) is staticmethod
                members[name] = staticmethod(
                    function if is_static else MethodType(function, self._copy(kind))
                )
            elif (made := self._copy(member)) is not member or not hasattr(member, "__get__"):
                members[name] = made
            elif is_special(name) and not issubclass(kind, Layer):
                members[name] = member
        return members


def thawed(value: Any) -> Any:
    """For a function that a frozen one hands on to be run as Python, with the present values."""
    if (snapshot := _makers.get(id(value))) is not None:
        return thawed(snapshot.originals[id(value)])
    if type(value) is MethodType:
        return MethodType(thawed(value.__func__), thawed(value.__self__))
    if type(value) is functools.partial:
        return _changed_partial(value, thawed)
    if type(value) is not FunctionType:
        return value
    namespace, cells = value.__globals__, tuple(map(thawed, value.__closure__ or ()))
    while isinstance(namespace, _Globals):
        namespace = namespace.present
    return _like(value, value.__code__, namespace, cells)


def _like(
    function: FunctionType, code: CodeType, namespace: dict[str, Any], cells: tuple[CellType, ...]
) -> FunctionType:
    made = FunctionType(code, namespace, function.__name__, function.__defaults__, cells)
    made.__kwdefaults__, made.__dict__ = function.__kwdefaults__, vars(function)
    return made


def _attribute_dict_like(value: dict[str, Any]) -> dict[str, Any]:
    dict.update(made := dict.__new__(type(value)), value)
    if type(value).__dictoffset__:
        object.__setattr__(made, "__dict__", made if vars(value) is value else dict(vars(value)))
    return made


def _changed_partial(call: "functools.partial[Any]", change: Callable[[Any], Any]) -> Any:
    keywords = {name: change(value) for name, value in call.keywords.items()}
    return functools.partial(change(call.func), *map(change, call.args), **keywords)


def _renamed(code: CodeType, keys: dict[str, str]) -> CodeType:
    """Globals and attributes share one table, so a name that is both stays as it is."""
    steps = dis.get_instructions(code)
    others = {x.argval for x in steps if x.opcode in dis.hasname and x.opname != "LOAD_GLOBAL"}
    return code.replace(
        co_names=tuple(x if x in others else keys.get(x, x) for x in code.co_names),
        co_consts=tuple(_renamed(x, keys) if type(x) is CodeType else x for x in code.co_consts),
    )


def _remove(namespace: dict[str, Any], keys: list[str]) -> None:
    for key in keys:
        namespace.pop(key, None)
