"""The type of a tensor's `shape`."""

from typing import Any

from ceras.common.hooks import Extensible, hooks
from ceras.graph.shapes import Shape


def _operand(other: Any) -> Any:
    return tuple(other) if hooks.tensorflow_shapes and isinstance(other, list) else other


class TensorShape(tuple[Any, ...], Extensible):
    """A tuple, and pickled as one. The TensorFlow stand-in supplies `as_list` and its kin."""

    __slots__ = ()
    __hash__ = tuple.__hash__

    def __getitem__(self, key: Any) -> Any:
        item = tuple.__getitem__(self, key)
        return shown_shape(item) if type(key) is slice else item

    def __add__(self, other: Any) -> Any:
        other = _operand(other)
        return shown_shape((*self, *other)) if isinstance(other, tuple) else NotImplemented

    def __radd__(self, other: Any) -> Any:
        other = _operand(other)
        return shown_shape((*other, *self)) if isinstance(other, tuple) else NotImplemented

    def __eq__(self, other: object) -> bool:
        return tuple.__eq__(self, _operand(other))

    def __ne__(self, other: object) -> bool:
        return tuple.__ne__(self, _operand(other))

    def __reduce__(self) -> tuple[type, tuple[Shape]]:
        return tuple, (tuple(self),)


def shown_shape(shape: Shape) -> Shape:
    """A shape that is not a tensor's: a plain tuple, except for TensorFlow's scripts."""
    return TensorShape(shape) if hooks.tensorflow_shapes else shape
