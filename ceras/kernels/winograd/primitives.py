"""Both take an image's overlapping tiles, as `(batch, down, across, SIDE, SIDE, channels)`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ceras.graph.node import Arrays, Kind, Node, Primitive, Type

SIDE = 6
POINTS = SIDE * SIDE


class Blocks(NamedTuple):
    """How much of each of the `POINTS` products a work-item holds at a time."""

    rows: int
    depth: int
    columns: int


@dataclass(frozen=True)
class Winograd(Primitive):
    kind = Kind.PRODUCT
    blocks: Blocks

    def _windows(self, arrays: Arrays, size: int) -> np.ndarray:
        return sliding_window_view(arrays[0].astype("float64"), (size, size), (3, 4))


@dataclass(frozen=True)
class WinogradConv(Winograd):
    """The second input is a square kernel. Rows are tiles, and the depth is the channels."""

    space: tuple[int, int]
    """Of the result. The last tiles may reach beyond it."""

    def result(self, inputs: Sequence[Node]) -> Type:
        return (inputs[0].shape[0], *self.space, inputs[1].shape[-1]), inputs[0].dtype

    def evaluate(self, node: Node, arrays: Arrays) -> np.ndarray:
        windows = self._windows(arrays, len(arrays[1]))
        tiles = np.einsum("bdaijckl,klcf->bdiajf", windows, arrays[1], optimize=True)
        batch, down, step, across, _, filters = tiles.shape
        image = tiles.reshape(batch, down * step, across * step, filters)
        return image[:, : self.space[0], : self.space[1]]


@dataclass(frozen=True)
class WinogradKernelGradient(Winograd):
    """The second input is the upstream gradient, in tiles that do not overlap.

    Rows are channels, and the depth is the tiles. The result has a kernel for each split of these.
    """

    splits: int

    def result(self, inputs: Sequence[Node]) -> Type:
        x, y = inputs
        size = SIDE + 1 - y.shape[3]
        return (self.splits, size, size, x.shape[-1], y.shape[-1]), x.dtype

    def evaluate(self, node: Node, arrays: Arrays) -> np.ndarray:
        """Only the sum over the splits is defined, so the first takes it all."""
        windows, parts = self._windows(arrays, arrays[1].shape[3]), np.zeros(node.shape)
        parts[0] = np.einsum("bdaijckl,bdaklf->ijcf", windows, arrays[1], optimize=True)
        return parts
