"""`x.shape` and `tf.shape(x)`. Both are tuples, because ceras knows sizes when it traces."""

import math
import operator
from collections.abc import Callable
from typing import Any, SupportsIndex

import numpy as np

from ceras import ops
from ceras.common.hooks import hooks
from ceras.common.types import DTypeLike, ShapeLike
from ceras.compat.extensions import add_members
from ceras.compat.tensorflow.namespace import kind_of, serve, served
from ceras.graph.shapes import UNKNOWN, Shape, as_shape, public_shape, shapes_differ
from ceras.session import SymbolicTensor, TensorLike, tensor_shape


@served("tf")
class TensorShape(metaclass=kind_of(tensor_shape.TensorShape)):  # type: ignore[metaclass]
    """It makes the shapes that ceras's tensors have, and `install` gives them their members."""

    def __new__(cls, dims: ShapeLike | None) -> Any:
        """An unknown rank is None, as in a `TensorSpec`."""
        return None if dims is None else tensor_shape.TensorShape(public_shape(as_shape(dims)))


def _is_fully_defined(shape: Shape) -> bool:
    return UNKNOWN not in as_shape(shape)


def is_compatible(shape: Shape, other: ShapeLike | None) -> bool:
    return other is None or not shapes_differ(as_shape(shape), as_shape(other))


def install() -> None:
    hooks.tensorflow_shapes = True
    add_members(
        tensor_shape.TensorShape,
        rank=property(len),
        ndims=property(len),
        as_list=lambda shape: list(shape),
        concatenate=lambda shape, other: shape + TensorShape(other),
        is_fully_defined=_is_fully_defined,
        num_elements=lambda shape: math.prod(shape) if _is_fully_defined(shape) else None,
        is_compatible_with=is_compatible,
    )


class Size(int):
    """A number that scripts take for a tensor."""

    dtype = "int32"

    def numpy(self) -> np.int32:
        return np.int32(self)


def _elementwise(operation: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    def forward(self: "Sizes", other: TensorLike, swapped: bool = False) -> Any:
        others = other if isinstance(other, (list, tuple)) else [other] * len(self)
        if not all(isinstance(x, int) or x is UNKNOWN for x in others) or len(others) != len(self):
            pair = ops.convert_to_tensor(self), other
            return operation(*(pair[::-1] if swapped else pair))
        return Sizes(map(operation, *((others, self) if swapped else (self, others))))

    return forward, lambda self, other: forward(self, other, True)


class Sizes(tuple[Any, ...]):
    """A shape that computes like a vector."""

    __slots__ = ()
    dtype = "int32"
    __add__, __radd__ = _elementwise(operator.add)
    __sub__, __rsub__ = _elementwise(operator.sub)
    __mul__, __rmul__ = _elementwise(operator.mul)
    __floordiv__, __rfloordiv__ = _elementwise(operator.floordiv)

    def __truediv__(self, other: TensorLike) -> Any:
        return ops.divide(self, other)

    def __getitem__(self, key: SupportsIndex | slice) -> Any:
        item = super().__getitem__(key)
        return Sizes(item) if isinstance(key, slice) else _size(item)

    def numpy(self) -> np.ndarray:
        return np.array(self, "int32")


def _size(size: object) -> Any:
    return Size(size) if isinstance(size, int) else size


@served("tf")
def shape(input: Any, out_type: DTypeLike = "int32") -> Sizes:
    """Python's integers serve for every `out_type`."""
    if isinstance(input, SymbolicTensor):
        return Sizes(
            _size_to_come(input, axis) if size is None else size
            for axis, size in enumerate(input.shape)
        )
    return Sizes(input.shape if hasattr(input, "shape") else np.shape(input))


def _size_to_come(x: SymbolicTensor, axis: int) -> Any:
    line = x[tuple(slice(None) if place == axis else 0 for place in range(x.ndim))]
    return ops.sum(ops.ones_like(line, "int32"))


serve(
    "tf",
    size=lambda input, out_type="int32": _size(math.prod(shape(input))),
    rank=lambda input: Size(len(shape(input))),
)
