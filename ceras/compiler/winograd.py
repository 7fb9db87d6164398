"""Which convolutions a CPU computes by Winograd's method, and in what blocks.

It rounds about as much as a plain sum, but relative to the largest value in a tile. So a result
that should be exactly 0 is not, which a ReLU's gradient would notice, and a NaN spreads through
its tile. Neither matters to a gradient, or where a batch's statistics mix all positions anyway.
"""

import itertools
import math
from dataclasses import dataclass

from ceras.compiler.products import stored
from ceras.graph.composites import Standardize
from ceras.graph.elementwise import applies
from ceras.graph.graph import ClosedGraph
from ceras.graph.node import Kind, Node
from ceras.graph.products import Conv
from ceras.graph.reductions import reduce
from ceras.graph.sizes import are_plain, typical
from ceras.graph.windows import Window, windows
from ceras.kernels.target import Target, ceil_div, rounded_up
from ceras.kernels.winograd.kernel import register_tile
from ceras.kernels.winograd.primitives import (
    POINTS,
    SIDE,
    Blocks,
    WinogradConv,
    WinogradKernelGradient,
)

_MOST_FLOATS = 2304
"""Of each point's three matrices. Together they take 330 KB, of a thread's stack."""
_LEAST_WORK = 1 << 24
"""Less saves no more time than the longer kernel takes to compile."""
_MOST_SHARE = 0.9
"""Of the time of plain products at their best."""
# What a vector's transforms cost, in the time of its multiply-adds.
_OF_IMAGE, _OF_FACTOR, _FROM_POINTS = 300, 180, 260


@dataclass(frozen=True)
class StandardizedConv(Conv):
    """Its result is standardized over the whole batch."""


def with_standardized_convs(target: Target, graph: ClosedGraph) -> ClosedGraph:
    found = set()
    for node in graph.nodes if target.is_cpu else ():
        if isinstance(node.primitive, Standardize) and node.primitive.axes == (0, 1, 2):
            (x,) = node.inputs
            found |= {x for x in (x.inputs if applies(x, "add") else [x]) if x.is_a(Conv)}
    if not found:
        return graph
    copies = {x: x for x in graph.parameters}
    for node in graph.nodes:
        if node not in copies:
            primitive = node.primitive
            if node in found and isinstance(primitive, Conv):
                primitive = StandardizedConv(primitive.window, primitive.groups)
            copies[node] = node.copy([copies[x] for x in node.inputs], primitive)
    return ClosedGraph(graph.parameters, [copies[node] for node in graph.outputs])


def _tiles(x: Node, side: int, step: int, space: tuple[int, ...]) -> Node:
    reach = (rounded_up(length, step) + side - step for length in space)
    padding = tuple((0, needed - length) for needed, length in zip(reach, x.shape[1:3]))
    return windows(x, Window((side, side), (step, step), (1, 1), padding))


def _cheapest(
    target: Target, x: Node, window: Window, filters: int, is_gradient: bool
) -> tuple[Blocks, int] | None:
    """The blocks and the splits of the depth. None if plain products are about as fast."""
    lanes, size, (batch, *space, channels) = target.vector_width, window.size[0], x.shape
    is_fitting = window[:3] == ((size, size), (1, 1), (1, 1)) and 3 <= size <= 5
    is_plain = x.dtype == "float32" and are_plain((*space, channels, filters))
    if not (target.is_cpu and is_fitting and is_plain) or channels % lanes or filters % lanes:
        return None
    space = [length - size + 1 for length in space]
    plain = typical(batch) * math.prod(space) * size * size * channels * filters
    if plain < _LEAST_WORK or lanes < 4 or target.is_one_group:
        return None
    tiles = typical(batch) * math.prod(ceil_div(length, SIDE + 1 - size) for length in space)
    rows, depth = (channels, tiles) if is_gradient else (tiles, channels)

    def splits_for(blocks: Blocks) -> int:
        items = rows // blocks.rows * (filters // blocks.columns) if is_gradient else math.inf
        count = ceil_div(depth, blocks.depth)
        return ceil_div(count, ceil_div(count, max(int(target.busy_threads // items), 1)))

    def cost(blocks: Blocks) -> float:
        height, vectors = register_tile(target, blocks)
        slowness = (max(height * vectors, height + vectors, 9) + 1) / (height * vectors)
        each = POINTS * slowness * (1 + 3 / blocks.depth)
        each += _OF_IMAGE / blocks.columns + _OF_FACTOR / blocks.rows
        each += _FROM_POINTS * (splits := splits_for(blocks)) / depth
        items = splits * ceil_div(rows, blocks.rows) * (filters // blocks.columns)
        busy = rounded_up(items, target.compute_units)
        return each * busy * blocks.rows * blocks.columns * depth / splits

    def divisors(count: int) -> list[int]:
        return [n for n in range(lanes, 129, lanes) if count % n == 0]

    of_tiles = 8, 12, 16, 18, 24, 32, 36, 48, 64
    sides = (divisors(channels), of_tiles)[:: 1 if is_gradient else -1]
    every = itertools.starmap(Blocks, itertools.product(*sides, divisors(filters)))
    fitting = (
        x for x in every if x.depth * (x.rows + x.columns) + x.rows * x.columns <= _MOST_FLOATS
    )
    best = min(fitting, key=cost)
    return (best, splits_for(best)) if cost(best) < _MOST_SHARE * plain else None


def conv(target: Target, x: Node, window: Window, kernel: Node) -> Node | None:
    """Of an image that is padded already, and a kernel with one group."""
    if not (choice := _cheapest(target, x, window, kernel.shape[-1], False)):
        return None
    height, width = window.positions(x.shape[1:-1])
    tiles = _tiles(x, SIDE, SIDE + 1 - window.size[0], (height, width))
    return WinogradConv(choice[0], (height, width))(
        tiles, stored(kernel) if kernel.kind is Kind.VIEW else kernel
    )


def kernel_gradient(target: Target, x: Node, window: Window, y: Node) -> Node | None:
    if not (choice := _cheapest(target, x, window, y.shape[-1], True)):
        return None
    step, space = SIDE + 1 - window.size[0], y.shape[1:3]
    tiles = _tiles(x, SIDE, step, space), _tiles(y, step, step, space)
    return reduce("add", WinogradKernelGradient(*choice)(*tiles), 0)
