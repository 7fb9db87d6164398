"""Stand-ins for objects, which read earlier attributes and write to the originals."""

from types import FunctionType, MethodType
from typing import Any, SupportsIndex

from ceras.data.freezing.reach import ATOMS


class View:
    """Each class gets a subclass of this, which holds its methods. The rest is the original's."""

    __slots__ = ("__dict__", "__weakref__", "_viewed")
    _viewed: Any

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._viewed)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._viewed, name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._viewed, name, value)
        vars(self).pop(name, None)

    def __delattr__(self, name: str) -> None:
        delattr(self._viewed, name)
        vars(self).pop(name, None)

    def __eq__(self, other: object) -> bool:
        return self._viewed == (other._viewed if isinstance(other, View) else other)

    def __hash__(self) -> int:
        return hash(self._viewed)

    def __repr__(self) -> str:
        return repr(self._viewed)

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return self._viewed.__reduce_ex__(protocol)


def view_of(original: object, cls: type[View]) -> View:
    object.__setattr__(view := object.__new__(cls), "_viewed", original)
    return view


class ViewClass(type):
    """Lets `type(view)` stand for the original's class."""

    _viewed_class: type

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        return cls._viewed_class(*args, **kwargs)

    def __getattr__(cls, name: str) -> Any:
        return getattr(cls._viewed_class, name)

    def __setattr__(cls, name: str, value: object) -> None:
        setattr(cls._viewed_class, name, value)


class LayerView(View):
    """A layer's machinery needs a real one. So a call runs on a copy, which shares the weights."""

    __slots__ = ()

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        layer, earlier = self._viewed, vars(self)
        methods = {name: x for name, x in vars(type(self)).items() if type(x) is FunctionType}
        if not methods and all(vars(layer).get(name) is x for name, x in earlier.items()):
            return layer(*args, **kwargs)
        copy = object.__new__(type(layer))
        bound = {name: MethodType(method, copy) for name, method in methods.items()}
        vars(copy).update(before := bound | vars(layer) | earlier)
        try:
            return copy(*args, **kwargs)
        finally:
            # Such as what `build` has made.
            for name, value in vars(copy).items():
                if name not in before or before[name] is not value:
                    vars(layer)[name] = value
                    earlier.pop(name, None)


def is_setting(name: str, value: object) -> bool:
    """Whether an attribute of a layer is one that its user could have set."""
    items = value if type(value) is tuple else [value]
    return not name.startswith("_") and set(map(type, items)) <= ATOMS
