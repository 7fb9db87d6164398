"""Primitives without inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from ceras.common import dtypes
from ceras.graph.node import Arrays, Kind, Node, Primitive, Type
from ceras.graph.shapes import Shape
from ceras.graph.sizes import is_named, text_of


@dataclass(frozen=True)
class Parameter(Primitive):
    """What a graph is given."""

    kind = Kind.INPUT


@dataclass(frozen=True)
class UnknownNumber(Parameter):
    """An `UNKNOWN` size as a tensor, while shapes are inferred."""


@dataclass(frozen=True)
class Data(Primitive):
    """Stored values, which are the node's `payload`."""

    kind = Kind.INPUT


_PARAMETER = Parameter()


def parameter(shape: Shape, dtype: str) -> Node:
    return Node(_PARAMETER, (), shape, dtype)


def parameter_like(node: Node) -> Node:
    return Node(_PARAMETER, (), node.shape, node.dtype)


@dataclass(frozen=True)
class Literal(Primitive):
    """One number, which may be made of named sizes."""

    kind, size_fields, cost = Kind.CONSTANT, ("value",), 0
    value: Any = field(compare=False, repr=False)
    dtype: str
    text: str = field(init=False)
    """What literals are compared by. It keeps 0.0 and -0.0 apart, and NaN equal to itself."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", text_of(self.value))

    @classmethod
    def of(cls, value: Any, dtype: str) -> "Literal":
        """`value`, rounded to `dtype`."""
        if is_named(value):
            return cls(value, dtype)
        # 0.0 and -0.0 would share an entry.
        is_remembered = type(value) is int or (type(value) is float and value)
        return (_remembered if is_remembered else _rounded)(value, dtype)

    def result(self, inputs: Sequence[Node]) -> Type:
        return (), self.dtype

    def evaluate(self, node: Node, arrays: Arrays) -> Any:
        return self.value


def _rounded(value: Any, dtype: str) -> Literal:
    number = dtypes.cast_array(value, dtype).item()
    return Literal(int(number) if dtype == "bool" else number, dtype)


_remembered = lru_cache(1024, typed=True)(_rounded)


@dataclass(frozen=True)
class Iota(Primitive):
    """0, 1, 2 and so on."""

    kind, size_fields, cost = Kind.CONSTANT, ("length",), 0
    length: int

    def result(self, inputs: Sequence[Node]) -> Type:
        return (self.length,), "int32"

    def evaluate(self, node: Node, arrays: Arrays) -> np.ndarray:
        return np.arange(self.length)
