"""Data that layers need as the user gave it: text, and integers before they are narrowed."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from ceras.common import dtypes
from ceras.graph import casts, views
from ceras.graph.node import Node
from ceras.graph.shapes import Shape
from ceras.session.tensor import Tensor, as_node
from ceras.session.tensor_base import TensorBase

Request = tuple[int, int]
"""A layer's number, and the rank at which it sees the data."""


class HostData(TensorBase[Tensor]):
    """Stands where a tensor would. It is one to ops, if it holds numbers that a device can.

    Args:
        shape: The shape.
        dtype: `"string"`, or the dtype in which ops read it.
        values: The NumPy array; or in a compiled step its tensor, if it has one.
        encodings: In a compiled step, what the layers that run on the host have made of it.
    """

    _keras_mask: Any = None

    def __init__(
        self,
        shape: Shape,
        dtype: str,
        values: Any = None,
        encodings: dict[Request, Tensor] | None = None,
    ) -> None:
        self._shape, self._dtype, self.values, self.encodings = shape, dtype, values, encodings
        self.readers: dict[Request, Any] = {}
        """The layers that have encoded the array."""
        self.read_as: set[str] = set()
        """The dtypes in which ops have read it."""

    @classmethod
    def of(cls, array: np.ndarray) -> HostData:
        is_text = dtypes.is_text(array)
        return cls(array.shape, "string" if is_text else dtypes.default_dtype(array), array)

    @property
    def shape(self) -> Shape:
        return self._shape

    @property
    def dtype(self) -> str:
        return self._dtype

    def seen_as(self, shape: Shape, dtype: str) -> HostData:
        """The same data, with a last axis of size 1 added or dropped, or read in another dtype."""
        view = copy.copy(self)
        dtype = self.dtype if self.dtype == "string" else dtype
        view._shape, view._dtype = shape, dtype  # noqa: SLF001
        return view

    def __node__(self) -> Node:
        if self.values is None or self.dtype == "string":
            raise ValueError(
                "Expected numbers, but got text, or integers beyond 32 bits. Pass such data "
                "straight to a `TextVectorization`, lookup or `Hashing` layer, or give the "
                "integers an `Input` with `dtype='int64'`."
            )
        self.read_as.add(self.dtype)
        if isinstance(self.values, np.ndarray):
            return as_node(self.numpy(), self.dtype)
        return casts.cast(views.reshape(as_node(self.values), self.shape), self.dtype)

    def numpy(self) -> np.ndarray:
        is_array = isinstance(self.values, np.ndarray)
        return self.values.reshape(self.shape) if is_array else Tensor(self.__node__()).numpy()

    def __repr__(self) -> str:
        return f"<HostData shape={self.shape}, dtype={self.dtype}>"
