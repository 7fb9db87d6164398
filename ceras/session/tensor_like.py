"""The operators and array methods that tensors, variables and symbolic tensors share."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ceras.graph.node import Node
from ceras.graph.shapes import UNKNOWN, Shape

OPERATORS: dict[str, Callable[..., Any]] = {}
"""Filled by `operators`, whose functions need the classes that inherit from here."""


def _forward(name: str) -> Callable[..., Any]:
    return lambda self, *args, **kwargs: OPERATORS[name](self, *args, **kwargs)


def _reflected(name: str) -> Callable[..., Any]:
    return lambda self, other: OPERATORS[name](other, self)


def _equality(name: str) -> Callable[..., Any]:
    def compare(self: Any, other: Any) -> Any:
        numeric = isinstance(other, (int, float, list, tuple, np.generic, np.ndarray, TensorLike))
        return OPERATORS[name](self, other) if numeric else NotImplemented

    return compare


class TensorLike:
    __array_priority__ = 100

    @property
    def _is_recorded(self) -> bool:
        """Whether ops on it are recorded for later, and give symbolic tensors."""
        return False

    @property
    def shape(self) -> Shape:
        raise NotImplementedError

    @property
    def dtype(self) -> str:
        raise NotImplementedError

    def __node__(self) -> Node:
        raise NotImplementedError

    def numpy(self) -> Any:
        raise NotImplementedError

    __add__, __radd__ = _forward("add"), _reflected("add")
    __sub__, __rsub__ = _forward("subtract"), _reflected("subtract")
    __mul__, __rmul__ = _forward("multiply"), _reflected("multiply")
    __truediv__, __rtruediv__ = _forward("divide"), _reflected("divide")
    __floordiv__, __rfloordiv__ = _forward("floor_divide"), _reflected("floor_divide")
    __mod__, __rmod__ = _forward("mod"), _reflected("mod")
    __pow__, __rpow__ = _forward("power"), _reflected("power")
    __matmul__, __rmatmul__ = _forward("matmul"), _reflected("matmul")
    __and__, __rand__ = _forward("bitwise_and"), _reflected("bitwise_and")
    __or__, __ror__ = _forward("bitwise_or"), _reflected("bitwise_or")
    __xor__, __rxor__ = _forward("bitwise_xor"), _reflected("bitwise_xor")
    __lshift__, __rlshift__ = _forward("left_shift"), _reflected("left_shift")
    __rshift__, __rrshift__ = _forward("right_shift"), _reflected("right_shift")
    __lt__, __le__ = _forward("less"), _forward("less_equal")
    __gt__, __ge__ = _forward("greater"), _forward("greater_equal")
    __eq__, __ne__ = _equality("equal"), _equality("not_equal")
    __neg__, __abs__ = _forward("negative"), _forward("absolute")
    __invert__, __getitem__ = _forward("bitwise_invert"), _forward("get_item")
    __hash__ = object.__hash__
    astype = _forward("cast")

    def __pos__(self) -> Any:
        return self

    def reshape(self, *shape: Any) -> Any:
        return OPERATORS["reshape"](self, shape[0] if len(shape) == 1 else shape)

    @property
    def T(self) -> Any:
        return OPERATORS["transpose"](self)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Any:
        return None if None in self.shape else math.prod(self.shape)

    def __len__(self) -> int:
        if not self.shape or self.shape[0] is None or self.shape[0] is UNKNOWN:
            raise TypeError(f"A tensor of shape {self.shape} has no length. Use `ops.shape`.")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[row] for row in range(len(self)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.numpy(), dtype)

    def item(self) -> Any:
        return self.numpy().item()

    def tolist(self) -> Any:
        return self.numpy().tolist()

    def __bool__(self) -> bool:
        return bool(self.numpy())

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        return np.asarray(self).__index__()

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.item(), digits)

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else str(self)
