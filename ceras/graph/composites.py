"""Softmax, normalisation and max-pooling, whose gradients are simpler than their bodies'."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ceras.common import dtypes
from ceras.common.settings import settings
from ceras.common.types import Axes
from ceras.graph import views
from ceras.graph.casts import Cast, cast
from ceras.graph.composite import Composite
from ceras.graph.elementwise import add, applies, apply, div, mul, sub, where
from ceras.graph.marks import stop_gradient
from ceras.graph.node import Arrays, Gradients, Interpret, Node, Type
from ceras.graph.reductions import arg_extreme, mean, neutral_element, reduce, total
from ceras.graph.results import WithSeveralResults, results_of
from ceras.graph.shapes import normalize_axes
from ceras.graph.sizes import exceeds, present_value
from ceras.graph.views import iota
from ceras.graph.windows import Window, flat_windows, fold


def in_full_precision(x: Node) -> tuple[Node, str]:
    """`x` in at least 32 bits, and the dtype that its result goes back to."""
    dtype = x.dtype if dtypes.is_float(x.dtype) else settings.floatx
    return cast(x, dtypes.promote(dtype, "float32")), dtype


@dataclass(frozen=True)
class OverAxes(Composite):
    axes: tuple[int, ...]

    def batched(self, node: Node, inputs: Sequence[Node], count: int) -> Node:
        return replace(self, axes=views.shifted(self.axes))(*inputs)


@dataclass(frozen=True)
class Softmax(OverAxes):
    def body(self, inputs: Sequence[Node]) -> list[Node]:
        powers = apply("exp", sub(inputs[0], reduce("max", inputs[0], self.axes, keepdims=True)))
        return [div(powers, total(powers, self.axes))]

    # A decoder's keys have another length at each token, for which no body need be built.
    def run(self, node: Node, arrays: Arrays, interpret: Interpret) -> np.ndarray:
        powers = np.exp(arrays[0] - arrays[0].max(self.axes, keepdims=True))
        return powers / powers.sum(self.axes, np.float64, keepdims=True).astype(powers.dtype)

    def work(self, node: Node) -> int:
        return 5 * node.size

    def gradient(self, node: Node, upstream: Node) -> Gradients:
        return (mul(node, sub(upstream, total(mul(upstream, node), self.axes))),)


@dataclass(frozen=True)
class LogSoftmax(OverAxes):
    def body(self, inputs: Sequence[Node]) -> list[Node]:
        shifted = sub(inputs[0], reduce("max", inputs[0], self.axes, keepdims=True))
        return [sub(shifted, apply("log", total(apply("exp", shifted), self.axes)))]

    def gradient(self, node: Node, upstream: Node) -> Gradients:
        return (sub(upstream, mul(apply("exp", node), total(upstream, self.axes))),)


@dataclass(frozen=True)
class LogTotal(OverAxes):
    """The logarithm of the sum of `exp`. Its gradient needs none of the powers that it summed."""

    def result(self, inputs: Sequence[Node]) -> Type:
        (x,) = inputs
        return tuple(1 if axis in self.axes else n for axis, n in enumerate(x.shape)), x.dtype

    def body(self, inputs: Sequence[Node]) -> list[Node]:
        return [apply("log", total(apply("exp", inputs[0]), self.axes))]

    def gradient(self, node: Node, upstream: Node) -> Gradients:
        return (mul(apply("exp", sub(node.inputs[0], node)), upstream),)


def _checked_axes(x: Node, axes: Axes | None) -> tuple[int, ...]:
    axes = normalize_axes(axes, x.rank)
    if any(exceeds(1, x.shape[axis]) for axis in axes):
        raise ValueError(f"Cannot take a softmax over an empty axis of shape {x.shape}.")
    return axes


def softmax(x: Node, axes: Axes | None) -> Node:
    x, dtype = in_full_precision(x)
    return cast(Softmax(_checked_axes(x, axes))(x), dtype)


def log_softmax(x: Node, axes: Axes | None) -> Node:
    x, dtype = in_full_precision(x)
    return cast(LogSoftmax(_checked_axes(x, axes))(x), dtype)


def cross_entropy(logits: Node, is_label: Node, axis: int) -> Node:
    """The logits are read for their peak, for their sum, and once more for their gradient."""
    axes = _checked_axes(logits, axis)
    shifted = sub(logits, stop_gradient(reduce("max", logits, axes, keepdims=True)))
    chosen = reduce("add", where(is_label, shifted, 0), axes)
    return sub(views.reshape(LogTotal(axes)(shifted), chosen.shape), chosen)


def logits_of(probabilities: Node, activation: str, axis: int = -1) -> Node | None:
    """The input of the `softmax` (over `axis`) or `sigmoid` that made `probabilities`, if any."""
    node = probabilities
    while node.is_a(Cast) and dtypes.is_float(node.dtype):
        node = node.inputs[0]
    if activation == "sigmoid":
        if applies(node := views.unshaped(node), "sigmoid"):
            return views.reshape(node.inputs[0], probabilities.shape)
    elif node.is_a(Softmax) and node.primitive == Softmax(normalize_axes(axis, node.rank)):
        return node.inputs[0]
    return None


def moments(x: Node, axes: Axes | None) -> tuple[Node, Node]:
    """The mean and variance over `axes`, which are kept, from one pass over `x`."""
    axes = normalize_axes(axes, x.rank)
    x, _ = in_full_precision(x)
    # Measuring from one of the samples avoids cancellation when the mean dwarfs the spread.
    pivot = x
    for axis in axes:
        pivot = views.slice_axis(pivot, axis, x.shape[axis] // 2, 1)
    pivot = stop_gradient(pivot)
    shifted = sub(x, pivot)
    offset = mean(shifted, axes, keepdims=True)
    variance = sub(mean(mul(shifted, shifted), axes, keepdims=True), mul(offset, offset))
    return add(offset, pivot), apply("relu", variance)


def standardized_gradient(upstream: Node, y: Node, scale: Node, axes: Sequence[int]) -> Node:
    along = mul(y, mean(mul(upstream, y), axes, keepdims=True))
    return mul(scale, sub(upstream, add(mean(upstream, axes, keepdims=True), along)))


@dataclass(frozen=True)
class Standardize(OverAxes, WithSeveralResults):
    """Its results are `(x - mean) * scale`, the mean, the variance and that scale."""

    size_fields = ("epsilon",)
    epsilon: float

    def results(self, inputs: Sequence[Node]) -> list[Type]:
        (x,) = inputs
        kept = tuple(1 if axis in self.axes else n for axis, n in enumerate(x.shape))
        return [(x.shape, x.dtype), *[(kept, x.dtype)] * 3]

    def body(self, inputs: Sequence[Node]) -> list[Node]:
        centre, variance = moments(inputs[0], self.axes)
        scale = apply("rsqrt", add(variance, self.epsilon))
        return [mul(sub(inputs[0], centre), scale), centre, variance, scale]

    def run(self, node: Node, arrays: Arrays, interpret: Interpret) -> list[np.ndarray]:
        """The body's arithmetic, without the steps between, which outweigh it for a short row."""
        (x,), count = arrays, math.prod(arrays[0].shape[axis] for axis in self.axes)

        def average(values: np.ndarray) -> np.ndarray:
            return (
                np.add.reduce(values, self.axes, np.float64, keepdims=True).astype(x.dtype) / count
            )

        middles = (
            slice(n // 2, n // 2 + 1) if axis in self.axes else slice(n)
            for axis, n in enumerate(x.shape)
        )
        offset = average(shifted := x - (pivot := x[tuple(middles)]))
        variance = np.maximum(average(shifted * shifted) - offset * offset, 0)
        centre, scale = offset + pivot, 1 / np.sqrt(variance + present_value(self.epsilon))
        return [*map(np.asarray, ((x - centre) * scale, centre, variance, scale))]

    def gradient_of_several(
        self, node: Node, upstream: Mapping[int, Node], needed: Sequence[bool]
    ) -> Gradients:
        parts = []
        if 0 in upstream:
            y, *_, scale = results_of(node)
            parts.append(standardized_gradient(upstream[0], y, scale, self.axes))
        if statistics := {number: x for number, x in upstream.items() if number}:
            parts += filter(None, super().gradient_of_several(node, statistics, needed))
        return (parts[0] if len(parts) == 1 else add(*parts),)


def standardize(x: Node, axes: Axes | None, epsilon: float) -> tuple[Node, Node, Node]:
    """`(x - mean) / sqrt(variance + epsilon)`, the mean and the variance, in full precision."""
    x, _ = in_full_precision(x)
    y, centre, variance, _ = results_of(Standardize(normalize_axes(axes, x.rank), epsilon)(x))
    return y, centre, variance


@dataclass(frozen=True)
class MaxPool(Composite):
    """A tie gives its gradient to the first element."""

    size_fields = ("window",)
    window: Window

    def _taps(self, x: Node) -> Node:
        return flat_windows(x, self.window, neutral_element("max", x.dtype))

    def result(self, inputs: Sequence[Node]) -> Type:
        batch, *space, channels = inputs[0].shape
        return (batch, *self.window.positions(tuple(space)), channels), inputs[0].dtype

    def body(self, inputs: Sequence[Node]) -> list[Node]:
        return [reduce("max", self._taps(inputs[0]), -2)]

    def gradient(self, node: Node, upstream: Node) -> Gradients:
        taps = self._taps(x := node.inputs[-1])
        first = arg_extreme("max", taps, -2)
        is_first = apply("eq", iota(taps.shape, -2), first)
        routed = where(is_first, views.reshape(upstream, first.shape), 0)
        patches = views.reshape(routed, (*node.shape[:-1], *self.window.size, node.shape[-1]))
        return (fold(patches, self.window, x.shape[1:-1]),)

    def batched(self, node: Node, inputs: Sequence[Node], count: int) -> Node:
        return views.batched_along_first_axis(node, inputs, count)


def max_pool(x: Node, window: Window) -> Node:
    return MaxPool(window)(x)
