"""The arguments of tf.keras that Keras 3 renamed, moved or dropped.

The tables in `keywords` and `positions` name functions by their paths below `keras`. A class stands
for its constructor, and a rule for a method also holds in the subclasses that inherit it.
"""

import inspect
from collections.abc import Iterator
from functools import partial, reduce
from types import ModuleType

import ceras
from ceras.common import configs, registry
from ceras.common.hooks import Function, declared_function
from ceras.compat import extensions
from ceras.compat.keras2.arguments.keywords import KEYWORDS
from ceras.compat.keras2.arguments.positions import POSITIONS
from ceras.compat.keras2.arguments.rules import Translation
from ceras.layers import Layer
from ceras.saving.legacy.old_arguments import OLD_ARGUMENTS, fates_of

__all__: list[str] = []

Place = tuple[type | ModuleType, str]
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


def _function_at(owner: type | ModuleType, name: str) -> Function:
    member = inspect.getattr_static(owner, name, None)
    return declared_function(member) or getattr(owner, name)


def translations() -> dict[Place, Translation]:
    """The tables, by function."""
    found: dict[Place, Translation] = {}

    def at(place: Place, label: str) -> Translation:
        if place not in found:
            found[place] = Translation(label, _function_at(*place), isinstance(place[0], type))
        return found[place]

    def listed(paths: str) -> Iterator[Translation]:
        for path in paths.split():
            yield at(place_of(path), path.removeprefix("layers.").removeprefix("optimizers."))

    for paths, rules in KEYWORDS.items():
        for translation in listed(paths):
            translation.rules |= rules
    for paths, order in POSITIONS:
        for translation in listed(paths):
            translation.orders += [order] * (order not in translation.orders)
    for row in OLD_ARGUMENTS:
        for cls in row.owners if row.only_in != "files" else ():
            at((cls, "__init__"), cls.__name__)
    for (owner, name), translation in found.items():
        if name == "__init__" and isinstance(owner, type):
            translation.rules = {**fates_of(owner, "scripts"), **translation.rules}
    return found


def _call(
    translation: Translation, original: Function, layer: Layer, /, *args: object, **kwargs: object
) -> object:
    """A layer reads its arguments before `call` gets them. A user's `call` has its own."""
    call = partial(translation, original) if configs.is_built_in(layer.call) else original
    return call(layer, *args, **kwargs)


def _supply_adapted(module: ModuleType, name: str, translation: Translation) -> None:
    """For a name that only Keras 2 had, such as `backend.dot`. `ops.dot` stays as it is."""
    function = extensions.adapted(translation.function, translation)
    extensions.add_names(module, **{name: function})
    if home := registry.home_of(translation.function):
        # In a `Lambda`, it must still be saved as the built-in one.
        registry.register(home, {f"keras_2_{name}": function})


def install() -> None:
    done: set[Function] = set()
    for (owner, name), translation in translations().items():
        if isinstance(owner, type):
            extensions.adapt(owner, name, translation)
            if name == "call":
                extensions.adapt(owner, "__call__", partial(_call, translation))
        elif name in vars(owner):
            if translation.function not in done:  # It may have several paths.
                extensions.adapt(owner, name, translation)
            done.add(translation.function)
        elif not declared_function(translation.function):  # Otherwise another path is its own.
            _supply_adapted(owner, name, translation)
