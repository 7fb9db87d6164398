"""Computed values, and the mutable cells that variables keep them in."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from ceras.common.weak import WeakValues
from ceras.graph.leaves import Data
from ceras.graph.marks import VariableRead
from ceras.graph.node import Node, next_serial
from ceras.graph.shapes import Shape
from ceras.runtime.device import Device, Download

_DATA, _READ = Data(), VariableRead()
_LEAST_KEPT_ONCE = 1 << 18
FEWEST_POSTPONED = 4096


class Value:
    """Numbers on the host, on a device, or on both."""

    __slots__ = (
        *("array", "buffer", "device", "download", "dtype"),
        *("home", "is_shared", "is_state", "shape"),
    )

    def __init__(
        self,
        shape: Shape,
        dtype: str,
        array: np.ndarray | None = None,
        device: Device | None = None,
        buffer: Any = None,
    ) -> None:
        self.shape, self.dtype, self.array = shape, dtype, array
        self.device, self.buffer = device, buffer
        self.home: Device | None = None
        """Where its variable was placed."""
        self.download: Download | None = None
        self.is_shared = False
        """Whether a user's kernels may write to the buffer."""
        self.is_state = False
        """Whether it is a variable's. A large one is kept on the host or the device, not both."""

    def start_download(self) -> None:
        if self.array is None and self.download is None and self.device and not self.is_shared:
            self.download = self.device.start_download(self.buffer, self.shape, self.dtype)

    def on_host(self) -> np.ndarray:
        if self.download is not None:
            self.array, self.download = self.download(), None
        if self.array is not None:
            return self.array
        assert self.device is not None
        array = self.device.download(self.buffer, self.shape, self.dtype)
        self.array = None if self.is_shared or self._is_kept_once(array) else array
        return array

    def _is_kept_once(self, array: np.ndarray) -> bool:
        return self.is_state and array.nbytes >= _LEAST_KEPT_ONCE

    def on(self, device: Device) -> Any:
        if self.device is not device:
            if self._is_kept_once(array := self.on_host()) and device.kind != "numpy":
                self.buffer, self.array = device.take(array, self.dtype), None
            else:
                self.buffer = device.upload(array, self.dtype)
            self.device = device
        return self.buffer


class PostponedValue(Value):
    """Numbers that are made only if somebody reads them."""

    __slots__ = ("_make",)

    def __init__(self, shape: Shape, dtype: str, make: Callable[[], np.ndarray]) -> None:
        super().__init__(shape, dtype)
        self._make: Callable[[], np.ndarray] | None = make

    def on_host(self) -> np.ndarray:
        if self._make is not None:
            self.array, self._make = self._make(), None
        return super().on_host()


def data_node(value: Value) -> Node:
    node = Node(_DATA, (), value.shape, value.dtype)
    node.payload = value
    return node


def become_data(node: Node, value: Value, history: frozenset[int]) -> None:
    """Frees what `node` was made from, for all that hold it. Its meaning does not change."""
    node.payload, node.history, node.site = value, history, None
    node.primitive, node.inputs = _DATA, ()


def is_lazy(node: Node) -> bool:
    return node.payload is None


cells: WeakValues[int, Cell] = WeakValues()
"""Every cell, by identity."""


def is_trainable(identity: int) -> bool:
    return (cell := cells.get(identity)) is not None and cell.trainable


class Cell:
    """What a variable holds: a value of its own, and an assignment that has not run yet."""

    moves = 0
    """How often any cell has got a new home."""

    def __init__(self, value: Value, trainable: bool = False) -> None:
        self.shape, self.dtype, self.trainable = value.shape, value.dtype, trainable
        self.identity = next_serial()
        self.home: Device | None = None
        self.store(value)
        cells[self.identity] = self

    def store(self, value: Value) -> None:
        self.value, value.home, value.is_state = value, self.home, True
        self.pending: Node | None = None
        self._snapshot: weakref.ref[Node] | None = None
        self._shared_read: weakref.ref[Node] | None = None

    def move(self, device: Device) -> None:
        Cell.moves += 1
        self.home = self.value.home = device
        self.value.on(device)

    def current(self) -> Node:
        if self.pending is not None:
            return self.pending
        if (node := self._snapshot() if self._snapshot else None) is None:
            node = data_node(self.value)
            self._snapshot = weakref.ref(node)
        return node

    def read(self, source: Node) -> Node:
        """`source`, marked as this variable's value for gradients."""
        node = Node(_READ, (source,), self.shape, self.dtype)
        node.identity = self.identity
        return node

    def shared_read(self) -> Node:
        """A read of the current value that no tensor may hold. Walks over a graph end at it."""
        if self.pending is not None:
            return self.read(self.pending)
        if (node := self._shared_read() if self._shared_read else None) is None:
            node = self.read(self.current())
            node.payload, self._shared_read = self.value, weakref.ref(node)
        return node

    def writable_buffer(self, device: Device) -> Any:
        """The buffer, for an update in place. Tensors that were read from it keep the old one."""
        buffer = self.value.on(device)
        if self._snapshot is not None and self._snapshot() is not None:
            buffer = device.duplicate(buffer)
            self.store(Value(self.shape, self.dtype, None, device, buffer))
        self.value.array = self.value.download = None
        return buffer

    def __reduce__(self) -> tuple[Any, ...]:
        return Cell, (Value(self.shape, self.dtype, self.value.on_host()), self.trainable)
