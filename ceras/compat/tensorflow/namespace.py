"""The modules of the stand-in, made from one table of dotted names."""

import functools
import importlib
import inspect
import re
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import FunctionType, ModuleType
from typing import Any, TypeVar

from ceras.compat.tensorflow.advice import refusal
from ceras.session.statements import is_top_level, note_call

Served = TypeVar("Served", bound=Callable[..., Any])

NAMES: dict[str, Any] = {}
"""Such as `"tf.math.abs"`."""
_KERAS = re.compile(
    r"tf(\.compat\.v1|\.python)?\.keras|tf\.(initializers|losses|metrics|optimizers)"
)
_OTHER_IN_VERSION_1 = re.compile(
    r"tf\.compat\.v1\.(compat|python|initializers|losses|metrics|optimizers|summary|where"
    r"|image\.resize\w*|nn\.(dropout|\w*conv\w+|\w*pool\w*|(sparse_)?softmax_cross\w+)|gather"
    r"|norm|linalg\.norm|pad|strings\.split|boolean_mask|Variable|data\.Dataset\.\w+)"
)
"""Names whose arguments or results differ there. It shares the rest with version 2."""


def _labelled(function: FunctionType, path: str) -> Callable[..., Any]:
    """Gives an adapter TensorFlow's `name` argument, which only labels the nodes of a graph."""
    function.__name__, function.__qualname__ = path.rpartition(".")[2], path
    if "name" in inspect.signature(function).parameters:
        return function

    @functools.wraps(function)
    def call(*args: object, name: str | None = None, **kwargs: object) -> Any:
        results = function(*args, **kwargs)
        if is_top_level():
            note_call(results, sys._getframe(1))
        return results

    return call


def serve(modules: str, /, **entries: object) -> None:
    """Puts each entry into each of the modules, which are separated by spaces."""
    for name, value in entries.items():
        paths = [f"{module}.{name}" for module in modules.split()]
        if isinstance(value, FunctionType) and value.__module__.startswith(__package__):
            value = _labelled(value, paths[0])
        NAMES.update(dict.fromkeys(paths, value))


def served(modules: str, name: str | None = None) -> Callable[[Served], Served]:
    """`serve`, as a decorator."""

    def add(value: Served) -> Served:
        serve(modules, **{name or value.__name__: value})
        return value

    return add


def kind_of(*classes: type) -> type:
    """A metaclass, for a class of TensorFlow whose instances are those of `classes`."""
    return type("Kind", (type,), {"__instancecheck__": lambda _, x: isinstance(x, classes)})


def unchanged(*args: object, **kwargs: object) -> None:
    """For settings of TensorFlow's runtime, on which no result depends."""


def _public(path: str) -> str:
    return "tensorflow" + path.removeprefix("tf")


def _children(path: str) -> set[str]:
    prefix = f"{path}."
    return {
        name.removeprefix(prefix).partition(".")[0] for name in NAMES if name.startswith(prefix)
    }


def _look_up(path: str) -> Any:
    """The entry or the module, or a KeyError."""
    if path == "tf.compat.v2" or path.startswith("tf.compat.v2."):
        path = path.replace(".compat.v2", "", 1)
    if path in NAMES:
        return NAMES[path]
    if _KERAS.fullmatch(path):
        return importlib.import_module(_public(path))
    if _children(path):
        return _module(path)
    shared = path.replace("tf.compat.v1.", "tf.", 1)
    if shared == path or _OTHER_IN_VERSION_1.fullmatch(path):
        raise KeyError(path)
    found = _look_up(shared)
    return _module(path) if isinstance(found, ModuleType) else found


@functools.cache
def _module(path: str) -> ModuleType:
    module = ModuleType(_public(path), "ceras's stand-in for TensorFlow.")

    def get(name: str) -> Any:
        try:
            vars(module)[name] = _look_up(f"{path}.{name}")
        except KeyError:
            # With `obj` set, Python adds no "Did you mean".
            raise AttributeError(refusal(f"{path}.{name}"), name=name, obj=None) from None
        return vars(module)[name]

    names = sorted(_children(path))
    vars(module).update(
        __getattr__=get,
        __dir__=lambda: names,
        __all__=names,
        __path__=[],
        __spec__=ModuleSpec(module.__name__, None, is_package=True),
    )
    return module


def find_module(name: str) -> ModuleType:
    path = "tf" + name.removeprefix("tensorflow")
    try:
        found = _look_up(path)
    except KeyError:
        # `from tensorflow import x` would replace a ModuleNotFoundError with its own message.
        raise ImportError(refusal(path), name=name) from None
    if not isinstance(found, ModuleType):
        raise ModuleNotFoundError(f"`{path}` is no module. Use `from ... import`.", name=name)
    return found
