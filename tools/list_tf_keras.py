"""Lists the public names, methods, properties and arguments of tf.keras 2.15, for the tests.

Run `python tools/list_tf_keras.py` on Python 3.11, after `pip install tensorflow-cpu==2.15.1`.
A line of the list is one of these. A class leaves out what its public base already lists.

    layers/                                 a module
    layers.Convolution2D = layers.Conv2D    another name for something that is listed
    layers.Conv2D < layers.Layer            a class, and its public base
    layers.Conv2D(filters, groups=1, **)    a constructor, function or method
    layers.Layer.input_shape                a property or a constant

`...` stands for a default that is no plain value, or is not known.
"""

import inspect
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType

import keras
from tensorflow import keras as public_keras

LISTING = Path(__file__).parents[1] / "tests/compat/keras2/interface_2_15.txt"


def public(owner: object) -> list[str]:
    return [name for name in dir(owner) if not name.startswith("_")]


def walk(module: ModuleType, prefix: str = "") -> Iterator[tuple[str, object]]:
    for name in public(module):
        value = getattr(module, name)
        if not inspect.ismodule(value):
            yield prefix + name, value
        elif value.__name__.startswith("keras.api"):
            yield f"{prefix}{name}/", value
            yield from walk(value, f"{prefix}{name}.")


def shown(parameter: inspect.Parameter) -> str:
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        return "*_" if parameter.kind == parameter.VAR_POSITIONAL else "**"
    default = parameter.default
    if default is parameter.empty:
        return parameter.name
    is_plain = isinstance(default, (int, float, str, tuple, type(None)))
    return f"{parameter.name}={repr(default) if is_plain else '...'}"


def hidden_keywords(function: Callable[..., object]) -> set[str]:
    """What the function's code looks for in its `**kwargs`."""
    try:
        source = inspect.getsource(function)
    except OSError:  # It was generated.
        return set()
    asked = re.findall(r'kwargs\.(?:pop|get)\(\s*"(\w+)"|"(\w+)" in kwargs', source)
    allowed = re.findall(r"(?:allowed|supported)_kwargs = [{\[](.*?)[}\]]", source, re.DOTALL)
    names = {*map("".join, asked), *re.findall(r'"(\w+)"', "".join(allowed))}
    return {name for name in names if not name.startswith("_")}


def arguments(value: object) -> str:
    """The list in brackets, or nothing for what is not called."""
    if not inspect.isroutine(value):
        return ""
    try:
        signature = inspect.signature(value)
    except ValueError:
        return "(*_, **)"
    parameters = [x for x in signature.parameters.values() if x.name not in ("self", "instance")]
    if parameters and parameters[-1].kind == inspect.Parameter.VAR_KEYWORD:
        parameters[-1:-1] = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=...)
            for name in sorted(hidden_keywords(value) - {*signature.parameters})
        ]
    parts = [shown(x) for x in parameters]
    kinds = [x.kind for x in parameters]
    if inspect.Parameter.KEYWORD_ONLY in kinds and "*_" not in parts:
        parts.insert(kinds.index(inspect.Parameter.KEYWORD_ONLY), "*")
    return f"({', '.join(parts)})"


def members(cls: type) -> set[str]:
    names = public(cls) + ["__call__"] * inspect.isfunction(cls.__call__)
    return {f".{name}{arguments(getattr(cls, name))}" for name in names}


def lines() -> Iterator[str]:
    found = list(walk(public_keras))
    paths: dict[int, str] = {}
    for path, value in sorted(found, key=lambda x: preference(*x)):
        paths.setdefault(id(value), path)
    for path, value in found:
        if inspect.ismodule(value) or not callable(value):
            yield path
        elif paths[id(value)] != path:
            yield f"{path} = {paths[id(value)]}"
        elif inspect.isclass(value):
            if value is public_keras.mixed_precision.LossScaleOptimizer:
                # The public class only chooses the one that does the work.
                value = type(value(public_keras.optimizers.SGD()))
            base = next((x for x in value.__mro__[1:] if id(x) in paths), None)
            yield f"{path} < {paths[id(base)] if base else 'object'}"
            yield path + ("()" if value.__init__ is object.__init__ else arguments(value.__init__))
            yield from (path + x for x in sorted(members(value) - members(base or object)))
        else:
            yield path + arguments(value)


def preference(path: str, value: object) -> tuple[bool, bool, int]:
    """Of several paths, a short one that ends in the thing's own name."""
    is_other_name = path.rpartition(".")[2] != getattr(value, "__name__", None)
    return "experimental" in path, is_other_name, path.count(".")


if __name__ == "__main__":
    if not keras.__version__.startswith("2.15"):
        sys.exit(f"This needs Keras 2.15, but found {keras.__version__}.")
    LISTING.write_text("\n".join(lines()) + "\n", "utf-8")
