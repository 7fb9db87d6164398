"""The arguments of tf.keras that Keras 3 renamed, moved or dropped.

The tables in `keywords` and `positions` name functions by their paths below `keras`. A class stands
for its constructor, and a rule for a method also holds in the subclasses that inherit it.
"""

import inspect
from collections.abc import Iterator
from functools import partial, reduce

import ceras
from ceras.common import configs, registry
from ceras.compat.keras2.arguments.keywords import KEYWORDS
from ceras.compat.keras2.arguments.positions import POSITIONS
from ceras.compat.keras2.arguments.rules import Function, Translation
from ceras.compat.keras2.patching import around, patch
from ceras.layers import Layer

Place = tuple[object, str]
"""A module or a class, and the name of a function in it."""


def place_of(path: str) -> Place:
    """A method's place is the class that defines it, because the core asks who overrides what."""
    *parents, name = path.split(".")
    owner = reduce(getattr, parents, ceras)
    if isinstance(cls := getattr(owner, name), type):
        return cls, "__init__"
    if isinstance(owner, type):
        return next(base for base in owner.__mro__ if name in vars(base)), name
    return owner, name


def translations() -> dict[Place, Translation]:
    """The two tables, by function."""
    found: dict[Place, Translation] = {}

    def listed(paths: str) -> Iterator[Translation]:
        for path in paths.split():
            owner, name = place = place_of(path)
            if place not in found:
                label = path.removeprefix("layers.").removeprefix("optimizers.")
                function = inspect.getattr_static(owner, name)
                function = getattr(function, "__func__", function)
                found[place] = Translation(label, function, isinstance(owner, type))
            yield found[place]

    for paths, rules in KEYWORDS.items():
        for translation in listed(paths):
            translation.rules |= rules
    for paths, order in POSITIONS:
        for translation in listed(paths):
            translation.orders += [order] * (order not in translation.orders)
    return found


def _call(
    translation: Translation, original: Function, layer: Layer, /, *args: object, **kwargs: object
) -> object:
    """A layer reads its arguments before `call` gets them. A user's `call` has its own."""
    call = partial(translation, original) if configs.is_built_in(layer.call) else original
    return call(layer, *args, **kwargs)


def install() -> None:
    adapted: dict[Function, Function] = {}
    for (owner, name), translation in translations().items():
        if not translation.is_method and translation.function in adapted:
            patch(owner, **{name: adapted[translation.function]})  # It has several paths.
            continue
        around(owner, name)(translation)
        adapted[translation.function] = getattr(owner, name)
        if name == "call":
            around(owner, "__call__")(partial(_call, translation))
        if home := registry.home_of(translation.function):
            # As a layer's activation, it must still be saved as the built-in one.
            registry.register(home, {f"keras_2_{name}": getattr(owner, name)})
