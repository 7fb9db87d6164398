"""Convolution and pooling, whose paddings Keras's `"same"` and `"valid"` cannot express."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ceras import ops
from ceras.graph import composites, products, views
from ceras.graph.node import Node
from ceras.graph.reductions import neutral_element
from ceras.graph.shapes import Shape
from ceras.graph.windows import Window, flat_windows
from ceras.interop.onnx_import.known import Known
from ceras.interop.onnx_import.operators.layout import Layout
from ceras.interop.onnx_import.operators.reductions import widened
from ceras.interop.onnx_import.operators.table import Context, Static, choose, operator
from ceras.ops.nn.layout import in_format, per_axis
from ceras.session import Tensor, as_node

_FIRST = "channels_first"
_AUTO_PADS = {"NOTSET": None, "": None, "VALID": None, "SAME_UPPER": 1, "SAME_LOWER": -1}
"""For the two that pad, the order in which they give out the smaller and the larger half."""


def _window(
    space: Shape,
    kernel_shape: Sequence[int],
    auto_pad: str = "NOTSET",
    dilations: Sequence[int] | None = None,
    pads: Sequence[int] | None = None,
    strides: Sequence[int] | None = None,
) -> Window:
    count = len(space)
    ends = per_axis(pads or 0, 2 * count, "pads", least=0)
    window = Window(
        per_axis(kernel_shape, count, "kernel_shape"),
        per_axis(strides or 1, count, "strides"),
        per_axis(dilations or 1, count, "dilations"),
        tuple(zip(ends[:count], ends[count:])),
    )
    if order := choose("auto_pad", auto_pad, _AUTO_PADS):
        padding: Any = tuple(pair[::order] for pair in window.padded_to_same(space).padding)
        return window._replace(padding=padding)
    return window


def _image(x: Tensor) -> Node:
    return as_node(Layout.channels_last(x).enter(x))


def _kernel(weights: Tensor, kernel_shape: Sequence[int] | None) -> Node:
    """From `(filters, channels, *window)` to `(*window, channels, filters)`."""
    if kernel_shape and tuple(kernel_shape) != weights.shape[2:]:
        raise ValueError(f"`kernel_shape` is {kernel_shape}, which the weights do not have.")
    return views.permute(as_node(weights), (*range(2, weights.ndim), 1, 0))


def _biased(y: Node, bias: Tensor | None) -> Tensor:
    return in_format(y if bias is None else as_node(Tensor(y) + bias), _FIRST)


@operator("Conv")
def conv(
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None = None,
    /,
    *,
    group: int = 1,
    kernel_shape: Sequence[int] | None = None,
    **sliding: Any,
) -> Tensor:
    window = _window(x.shape[2:], weights.shape[2:], **sliding)
    kernel = _kernel(weights, kernel_shape)
    return _biased(products.conv(_image(x), kernel, window, group), bias)


@operator("ConvTranspose")
def conv_transpose(
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None = None,
    /,
    *,
    group: int = 1,
    kernel_shape: Sequence[int] | None = None,
    output_padding: Sequence[int] | None = None,
    output_shape: Sequence[int] | None = None,
    auto_pad: str = "NOTSET",
    **sliding: Any,
) -> Tensor:
    space = np.array(x.shape[2:])
    window = _window(x.shape[2:], weights.shape[2:], **sliding)
    reach = (space - 1) * window.strides + window.spans
    extra = np.array(per_axis(output_padding or 0, len(space), "output_padding", least=0))
    before, after = np.array(window.padding).T
    if choose("auto_pad", auto_pad, _AUTO_PADS) or output_shape:
        wanted = output_shape[-len(space) :] if output_shape else space * window.strides
        total = reach + extra - wanted
        half = np.maximum(total, 0) // 2
        before = half if auto_pad == "SAME_UPPER" else np.maximum(total, 0) - half
        after = total - before
    cut = np.maximum(after - extra, 0)
    window = window._replace(padding=tuple(zip(before.tolist(), cut.tolist())))
    y = products.conv_input_gradient(
        _image(x),
        _kernel(weights, kernel_shape),
        window,
        group,
        tuple((reach - before - cut).tolist()),
    )
    # What no window reaches holds only the bias.
    beyond = [(0, width) for width in np.maximum(extra - after, 0).tolist()]
    return _biased(views.pad(y, [(0, 0), *beyond, (0, 0)]), bias)


def _rounded_up(window: Window, space: Shape, ceil_mode: int) -> Window:
    """With room for a last window that hangs over the end, unless that would hold only padding."""
    if not ceil_mode:
        return window
    padding = []
    for length, (low, high), span, stride in zip(
        space, window.padding, window.spans, window.strides
    ):
        last = -((span - length - low - high) // stride) * stride
        last -= stride if last >= length + low else 0
        padding.append((low, max(last + span - length - low, 0)))
    return window._replace(padding=tuple(padding))


def _window_sums(x: Tensor, window: Window) -> Tensor:
    return ops.sum(Tensor(flat_windows(_image(widened(x)), window, 0)), -2)


@operator("AveragePool")
def average_pool(
    x: Tensor,
    /,
    *,
    kernel_shape: Sequence[int],
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    **sliding: Any,
) -> Tensor:
    space = x.shape[2:]
    declared = _window(space, kernel_shape, **sliding)
    window = _rounded_up(declared, space, ceil_mode)
    counts = np.ones(())
    for axis, positions in enumerate(window.positions(space)):
        low, high = declared.padding[axis]
        starts = np.arange(positions)[:, None] * window.strides[axis] - low
        taps = starts + np.arange(window.size[axis]) * window.dilations[axis]
        first, end = (-low, space[axis] + high) if count_include_pad else (0, space[axis])
        counts = counts[..., None] * ((taps >= first) & (taps < end)).sum(1)
    means = _window_sums(x, window) / Known(counts[..., None], "float32")
    return in_format(as_node(means, x.dtype), _FIRST)


@operator("LpPool")
def lp_pool(
    x: Tensor, /, *, kernel_shape: Sequence[int], ceil_mode: int = 0, p: int = 2, **sliding: Any
) -> Tensor:
    window = _rounded_up(_window(x.shape[2:], kernel_shape, **sliding), x.shape[2:], ceil_mode)
    norms = _window_sums(ops.abs(widened(x)) ** p, window) ** (1 / p)
    return in_format(as_node(norms, x.dtype), _FIRST)


@operator("MaxPool")
def max_pool(
    x: Tensor,
    /,
    *,
    kernel_shape: Sequence[int],
    ceil_mode: int = 0,
    storage_order: int = 0,
    context: Context,
    **sliding: Any,
) -> tuple[Tensor, ...]:
    space, image = x.shape[2:], _image(x)
    window = _rounded_up(_window(space, kernel_shape, **sliding), space, ceil_mode)
    pooled = in_format(composites.max_pool(image, window), _FIRST)
    if not context.wants(1):
        return (pooled,)
    places = ops.reshape(ops.arange(x.size), (*x.shape[:2], *space[:: -1 if storage_order else 1]))
    if storage_order:
        places = ops.transpose(places, (0, 1, *range(x.ndim - 1, 1, -1)))
    taps = Tensor(flat_windows(image, window, neutral_element("max", x.dtype)))
    tap_places = Tensor(flat_windows(_image(places), window, -1))
    best = ops.take_along_axis(tap_places, ops.argmax(taps, -2, keepdims=True), -2)
    return pooled, in_format(as_node(ops.squeeze(best, -2)), _FIRST)


@operator("MaxUnpool")
def max_unpool(
    x: Tensor,
    places: Tensor,
    output_shape: Static = None,
    /,
    *,
    kernel_shape: Sequence[int],
    pads: Sequence[int] | None = None,
    strides: Sequence[int] | None = None,
) -> Tensor:
    window = _window(x.shape[2:], kernel_shape, pads=pads, strides=strides)
    space = (np.array(x.shape[2:]) - 1) * window.strides + window.size - np.sum(window.padding, 1)
    shape = output_shape or (*x.shape[:2], *space.tolist())
    zeros = ops.zeros((math.prod(shape),), x.dtype)
    return ops.reshape(ops.scatter_update(zeros, ops.reshape(places, (-1, 1)), ops.ravel(x)), shape)
