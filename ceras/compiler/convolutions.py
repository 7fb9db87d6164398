"""Convolutions and their gradients, as products or sums over views."""

import math
from collections.abc import Sequence

from ceras.compiler import winograd
from ceras.compiler.fuse import MOST_REDUCTIONS
from ceras.compiler.products import product, stored
from ceras.graph import views
from ceras.graph.casts import cast
from ceras.graph.elementwise import mul
from ceras.graph.joining import concatenate
from ceras.graph.node import Node
from ceras.graph.products import Conv, ConvInputGradient, ConvKernelGradient
from ceras.graph.reductions import reduce
from ceras.graph.shapes import Shape
from ceras.graph.sizes import is_multiple, surely_at_most
from ceras.graph.windows import Window, windows
from ceras.kernels.primitives import Overlaps, overlap_counts
from ceras.kernels.target import Target, ceil_div


def fold(patches: Node, window: Window, space: Shape) -> Node:
    overlaps = Overlaps(window, space)(patches)
    return reduce("add", overlaps, range(1 + len(space), overlaps.rank - 1))


def _gap(target: Target, x: Node) -> int:
    """After each pixel's channels. Otherwise one channel's pixels all meet in a few cache sets."""
    return 16 if target.is_cpu and is_multiple(x.shape[-1], 256) else 0


def _padded(target: Target, x: Node, window: Window) -> tuple[Node, Window]:
    """On a CPU, copying the image into a padded one costs less than testing every tap."""
    widths = [width for pair in window.padding for width in pair]
    if any(widths) and (target.is_cpu or not all(surely_at_most(0, x) for x in widths)):
        padded = views.pad(x, [(0, 0), *window.padding, (0, _gap(target, x))])
        x = views.slice_axis(padded, x.rank - 1, 0, x.shape[-1])
        window = window._replace(padding=((0, 0),) * len(window.size))
    return x, window


def _patches(target: Target, x: Node, window: Window) -> Node:
    x, window = _padded(target, x, window)
    if (
        set(window.size) == set(window.strides) == {1}
        and window.positions(x.shape[1:-1]) == x.shape[1:-1]
    ):
        return views.reshape(x, (*x.shape[:-1], *window.size, x.shape[-1]))
    return windows(x, window)


def _patch_matrix(target: Target, x: Node, window: Window, groups: int) -> tuple[Node, int, int]:
    """`(groups, positions, taps * channels of a group)`, and the even runs along its two axes."""
    patches = _patches(target, x, window)
    taps, channels = math.prod(window.size), x.shape[-1] // groups
    grouped = views.permute(views.reshape(patches, (-1, taps, groups, channels)), (2, 0, 1, 3))
    is_dense = groups == 1 and window.dilations[-1] == 1 and not _gap(target, x)
    run = channels * (window.size[-1] if is_dense else 1)
    return views.reshape(grouped, (groups, -1, taps * channels)), patches.shape[x.rank - 2], run


def _by_group(x: Node, groups: int) -> Node:
    return views.permute(views.reshape(x, (-1, groups, x.shape[-1] // groups)), (1, 0, 2))


def _ungrouped(x: Node, shape: Shape) -> Node:
    return views.reshape(views.permute(x, (1, 0, 2)), shape)


def _is_depthwise(kernel_shape: Shape, groups: int) -> bool:
    return groups > 1 and kernel_shape[-2] == 1


def _times(first: Node, second: Node) -> Node:
    """A product that is not rounded to half precision before it is summed."""
    dtype = "float32" if first.dtype in ("float16", "bfloat16") else first.dtype
    return mul(cast(first, dtype), cast(second, dtype))


def _depthwise_patches(x: Node, window: Window) -> Node:
    """`(positions, taps, channels, 1)`."""
    return views.reshape(windows(x, window), (-1, math.prod(window.size), x.shape[-1], 1))


def conv(target: Target, primitive: Conv, node: Node) -> Node:
    (x, kernel), window, groups, shape = node.inputs, primitive.window, primitive.groups, node.shape
    if _is_depthwise(kernel.shape, groups):
        weights = views.reshape(kernel, (-1, groups, kernel.shape[-1] // groups))
        return views.reshape(
            reduce("add", _times(_depthwise_patches(x, window), weights), 1), shape
        )
    may_round = groups == 1 and isinstance(primitive, winograd.StandardizedConv)
    if may_round and (fast := winograd.conv(target, *_padded(target, x, window), kernel)):
        return fast
    patches, row_run, run = _patch_matrix(target, x, window, groups)
    return _ungrouped(product(target, patches, _by_group(kernel, groups), row_run, run), shape)


def kernel_gradient(target: Target, primitive: ConvKernelGradient, node: Node) -> Node:
    (x, y), window, groups = node.inputs, primitive.window, primitive.groups
    if _is_depthwise(node.shape, groups):
        upstream = views.reshape(y, (-1, 1, groups, y.shape[-1] // groups))
        patches, taps = _depthwise_patches(x, window), math.prod(window.size)
        # A sum for each tap, all in one kernel, which then reads the gradient once.
        each = taps if taps > MOST_REDUCTIONS else 1
        parts = (views.slice_axis(patches, 1, first, each) for first in range(0, taps, each))
        totals = [reduce("add", _times(part, upstream), 0) for part in parts]
        return views.reshape(concatenate(totals, 0), node.shape)
    if groups == 1 and (fast := winograd.kernel_gradient(target, *_padded(target, x, window), y)):
        return fast
    patches, run, row_run = _patch_matrix(target, x, window, groups)
    result = product(target, views.swap_last_axes(patches), _by_group(y, groups), row_run, run)
    return _ungrouped(result, node.shape)


def _interleaved(first: Sequence[int], second: Sequence[int]) -> list[int]:
    return [item for pair in zip(first, second) for item in pair]


def input_gradient(target: Target, primitive: ConvInputGradient, node: Node) -> Node:
    """Each phase of the stride has its own taps, so all phases are one convolution of stride 1."""
    (y, kernel), window, groups = node.inputs, primitive.window, primitive.groups
    space, rank = node.shape[1:-1], node.rank - 2
    channels, filters = kernel.shape[-2], kernel.shape[-1] // groups
    if _is_depthwise(kernel.shape, groups):
        upstream = views.reshape(y, (*y.shape[:-1], *[1] * rank, groups, filters))
        weights = views.reshape(kernel, (*window.size, groups, filters))
        return fold(reduce("add", _times(upstream, weights), -1), window, space)
    if any(stride > 1 and gap > 1 for stride, gap in zip(window.strides, window.dilations)):
        steps = (1, *window.strides, 1)
        spread = tuple((size - 1) * step + 1 for size, step in zip(y.shape, steps))
        y, window = (
            views.embed(y, [0] * y.rank, steps, spread),
            window._replace(strides=(1,) * rank),
        )

    taps = overlap_counts(window)
    phases = tuple(map(min, window.strides, window.size))
    extra = [(0, n * phase - size) for n, phase, size in zip(taps, phases, window.size)]
    split = (*_interleaved(taps, phases), channels, groups, filters)
    kernel = views.reshape(views.pad(kernel, [*extra, (0, 0), (0, 0)]), split)
    tap_axes, phase_axes = range(0, 2 * rank, 2), range(1, 2 * rank, 2)
    kernel = views.permute(views.flip(kernel, tap_axes), [*tap_axes, -1, -2, *phase_axes, -3])
    kernel = views.reshape(kernel, (*taps, filters, -1))

    padding, crops = [], []
    for axis, stride in enumerate(window.strides):
        first, skipped = divmod(window.padding[axis][0], stride)
        count = ceil_div(skipped + space[axis], stride)
        reach = (taps[axis] - 1) * window.dilations[axis]
        padding.append((reach - first, first + count - y.shape[1 + axis]))
        crops.append((-skipped, skipped + space[axis] - count * stride))
    backwards = Window(taps, (1,) * rank, window.dilations, tuple(padding))
    result = winograd.conv(target, *_padded(target, y, backwards), kernel) if groups == 1 else None
    if result is None:
        patches, *runs = _patch_matrix(target, y, backwards, groups)
        weights = _by_group(kernel, groups)
        result = product(target, patches, weights if target.is_cpu else stored(weights), *runs)

    counts = backwards.positions(y.shape[1:-1])
    result = views.reshape(result, (groups, y.shape[0], *counts, *phases, channels))
    unused = [(0, stride - phase) for stride, phase in zip(window.strides, phases)]
    result = views.pad(result, [*[(0, 0)] * (2 + rank), *unused, (0, 0)])
    woven = _interleaved(range(2, 2 + rank), range(2 + rank, 2 + 2 * rank))
    result = views.permute(result, [1, *woven, 0, -1])
    covered = (count * stride for count, stride in zip(counts, window.strides))
    return views.pad(views.reshape(result, (y.shape[0], *covered, -1)), [(0, 0), *crops, (0, 0)])
