"""Sliding windows and their transpose. Images are `(batch, *space, channels)`."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ceras.graph import views
from ceras.graph.leaves import Literal
from ceras.graph.node import Arrays, Gradients, Kind, Node, Primitive, Type
from ceras.graph.shapes import UNKNOWN, Shape
from ceras.graph.sizes import exceeds, maximum, typical
from ceras.graph.views import View


class Window(NamedTuple):
    """How a window slides over the spatial axes. Each field has one entry an axis."""

    size: tuple[int, ...]
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    padding: tuple[tuple[int, int], ...]

    @property
    def spans(self) -> tuple[int, ...]:
        return tuple((size - 1) * gap + 1 for size, gap in zip(self.size, self.dilations))

    def positions(self, space: Shape) -> Shape:
        """How many times the window fits along each axis."""
        counts = tuple(
            (length + low + high - span) // stride + 1
            for length, (low, high), span, stride in zip(
                space, self.padding, self.spans, self.strides
            )
        )
        if any(exceeds(1, count) for count in counts):
            raise ValueError(
                f"A window spanning {self.spans} does not fit in an input of size {space}. Use "
                "padding='same', a smaller window, or a larger input."
            )
        return counts

    def padded_to_same(self, space: Shape) -> "Window":
        """With the padding that gives `ceil(length / stride)` positions."""
        padding = []
        for length, span, stride in zip(space, self.spans, self.strides):
            covered = 1 if length is UNKNOWN else (length - 1) % stride + 1
            total = maximum(span - covered, 0)
            padding.append((total // 2, total - total // 2))
        return self._replace(padding=tuple(padding))

    def with_sizes(self, change: Callable[[Any], Any]) -> "Window":
        return self._replace(
            padding=tuple((change(low), change(high)) for low, high in self.padding)
        )

    def _taps(self, positions: Shape) -> Iterator[tuple[tuple, tuple]]:
        """For each tap: its index among the windows, and the part of the padded image it sees."""
        for tap in np.ndindex(*self.size):
            starts = [offset * gap for offset, gap in zip(tap, self.dilations)]
            seen = views.region(starts, self.strides, positions)
            yield (..., *tap, slice(None)), (slice(None), *seen)

    def slid_over(self, x: np.ndarray, fill: float = 0) -> np.ndarray:
        padded = np.pad(x, [(0, 0), *self.padding, (0, 0)], constant_values=fill)
        positions = self.positions(x.shape[1:-1])
        result = np.empty((len(x), *positions, *self.size, x.shape[-1]), x.dtype)
        for tap, seen in self._taps(positions):
            result[tap] = padded[seen]
        return result

    def folded(self, patches: np.ndarray, shape: Shape) -> np.ndarray:
        space = shape[1:-1]
        padded = np.pad(np.zeros(shape, patches.dtype), [(0, 0), *self.padding, (0, 0)])
        for tap, seen in self._taps(self.positions(space)):
            padded[seen] += patches[tap]
        return padded[:, *views.region([low for low, _ in self.padding], [1] * len(space), space)]


@dataclass(frozen=True)
class Windows(View):
    """Every window of an image, in the shape `(batch, *positions, *window.size, channels)`."""

    size_fields = ("window",)
    window: Window
    fill: Literal

    def result(self, inputs: Sequence[Node]) -> Type:
        batch, *space, channels = inputs[0].shape
        positions = self.window.positions(tuple(space))
        return (batch, *positions, *self.window.size, channels), inputs[0].dtype

    def evaluate(self, node: Node, arrays: Arrays) -> np.ndarray:
        return self.window.slid_over(arrays[0], self.fill.value)

    def gradient(self, node: Node, upstream: Node) -> Gradients:
        return (fold(upstream, self.window, node.inputs[0].shape[1:-1]),)

    def batched(self, node: Node, inputs: Sequence[Node], count: int) -> Node:
        return views.batched_along_first_axis(node, inputs, count)

    def simplified(self, node: Node) -> Node:
        return node

    def without_empty_inputs(self, node: Node) -> Node:
        return views.broadcast(self.fill(), node.shape)

    def repeats(self, node: Node, place: int) -> bool:
        return typical(node.size) > typical(node.inputs[0].size)


def windows(x: Node, window: Window, fill: float = 0) -> Node:
    return Windows(window, views.fill_literal(fill, x.dtype))(x)


def flat_windows(x: Node, window: Window, fill: float) -> Node:
    """Windows of shape `(batch, *positions, taps, channels)`."""
    patches = windows(x, window, fill)
    return views.reshape(
        patches, (*patches.shape[: x.rank - 1], math.prod(window.size), x.shape[-1])
    )


@dataclass(frozen=True)
class Fold(Primitive):
    """The transpose of `Windows`: adds every window back where it came from."""

    kind, size_fields = Kind.REDUCTION, ("window", "space")
    window: Window
    space: Shape

    def result(self, inputs: Sequence[Node]) -> Type:
        return (inputs[0].shape[0], *self.space, inputs[0].shape[-1]), inputs[0].dtype

    def evaluate(self, node: Node, arrays: Arrays) -> np.ndarray:
        return self.window.folded(arrays[0], node.shape)

    def gradient(self, node: Node, upstream: Node) -> Gradients:
        return (windows(upstream, self.window),)

    def batched(self, node: Node, inputs: Sequence[Node], count: int) -> Node:
        return views.batched_along_first_axis(node, inputs, count)

    def without_empty_inputs(self, node: Node) -> Node:
        return views.zeros_like(node)


def fold(patches: Node, window: Window, space: Shape) -> Node:
    return Fold(window, tuple(space))(patches)
