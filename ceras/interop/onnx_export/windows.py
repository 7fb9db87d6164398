"""The ONNX forms of convolution, pooling and sliding windows."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ceras.graph.composites import MaxPool
from ceras.graph.node import Node
from ceras.graph.products import Conv, ConvInputGradient
from ceras.graph.windows import Window, Windows
from ceras.interop.onnx_export.builder import Builder, free_sizes
from ceras.interop.onnx_export.maps import converted, working_dtype
from ceras.interop.onnx_export.nodes import SumPool


def _flat(widths: Sequence[tuple[Any, Any]]) -> list[Any]:
    return [pair[side] for side in (0, 1) for pair in widths]


def padded(b: Builder, x: str, dtype: str, widths: Sequence[tuple[Any, Any]], fill: float) -> str:
    if all(width == 0 for width in _flat(widths)):
        return x
    work = working_dtype(dtype)
    result = b("Pad", converted(b, x, dtype, work), b.sizes(_flat(widths)), b.number(fill, work))
    return converted(b, result, work, dtype)


def _sliding(
    b: Builder, op: str, node: Node, window: Window, inputs: Sequence[str], **attrs: object
) -> str:
    x, *rest = inputs
    attrs |= {"kernel_shape": window.size, "strides": window.strides}
    if set(window.dilations) != {1}:
        attrs["dilations"] = window.dilations
    if free_sizes(window.padding):  # It is "same" padding, which varies with a free size.
        widths = [(0, 0), (0, 0), *window.padding]
        x = padded(b, x, node.dtype, widths, -math.inf if op == "MaxPool" else 0)
    else:
        attrs["pads"] = _flat(window.padding)
    return b(op, x, *rest, **attrs)


def conv(b: Builder, primitive: Conv, node: Node, *inputs: str) -> str:
    return _sliding(b, "Conv", node, primitive.window, inputs, group=primitive.groups)


def max_pool(b: Builder, pool: MaxPool, node: Node, x: str) -> str:
    return _sliding(b, "MaxPool", node, pool.window, [x])


def average_pool(b: Builder, pool: SumPool, node: Node, x: str) -> str:
    return _sliding(b, "AveragePool", node, pool.window, [x], count_include_pad=1)


def sum_pool(b: Builder, pool: SumPool, node: Node, x: str) -> str:
    count = b.constant(math.prod(pool.window.size), node.dtype)
    return b("Mul", average_pool(b, pool, node, x), count)


def conv_transpose(b: Builder, primitive: ConvInputGradient, node: Node, *inputs: str) -> str:
    window, groups = primitive.window, primitive.groups
    crops, extras = [], []
    for axis, (span, stride) in enumerate(zip(window.spans, window.strides)):
        before = window.padding[axis][0]
        after = (node.inputs[0].shape[axis + 2] - 1) * stride + span - before - node.shape[axis + 2]
        if free_sizes((before, after)):
            b.refuse("the gradient of a strided convolution over a free size")
        crops.append((before, max(after, 0)))
        extras.append(max(-after, 0))
    window = window._replace(padding=tuple(crops))
    return _sliding(b, "ConvTranspose", node, window, inputs, group=groups, output_padding=extras)


def windows(b: Builder, view: Windows, node: Node, x: str) -> str:
    window, fill = view.window, view.fill.value
    x = padded(b, x, node.dtype, [(0, 0), *window.padding, (0, 0)], fill)
    count = len(window.size)
    for axis in reversed(range(count)):
        starts = b("Mul", b.counting(node.shape[axis + 1]), b.constant(window.strides[axis]))
        taps = b.constant(np.arange(window.size[axis]) * window.dilations[axis])
        x = b("Gather", x, b("Add", b("Unsqueeze", starts, b.constant([1])), taps), axis=axis + 1)
    order = [0, *range(1, 2 * count, 2), *range(2, 2 * count + 1, 2), 2 * count + 1]
    return b("Transpose", x, perm=order)
