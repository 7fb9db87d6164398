"""Reductions over small windows, such as a depthwise convolution's.

An item takes a strip of neighbouring positions, which share the weights and most of the image.
"""

from ceras.graph.node import Node
from ceras.graph.reductions import Reduce
from ceras.graph.sizes import are_plain, is_multiple, typical
from ceras.graph.windows import Windows
from ceras.kernels.emitter import Emitter
from ceras.kernels.formulas import register_type
from ceras.kernels.group import Group
from ceras.kernels.index import ZERO, Index, Position
from ceras.kernels.part import Part, each_item, vector_width
from ceras.kernels.primitives import Overlaps
from ceras.kernels.source import Source
from ceras.kernels.target import Target
from ceras.kernels.teams import combined

_STRIPS = (4, 7, 3, 2)
_MOST_TERMS = 64
_MOST_NODES = 1600
"""Each term is written out."""


def _strip(target: Target, group: Group) -> int | None:
    outer, depth, inner = group.domain
    own = [node for node in group.nodes if node not in group.inputs]
    windows = [node for node in own if node.is_a(Windows, Overlaps)]
    reductions = [node for node in own if node.is_a(Reduce)]
    if len(windows) != 1 or len(reductions) != 1 or not are_plain((depth, inner)):
        return None
    if inner == 1 or any(node.size == group.domain.size for node in group.members):
        return None
    shape = windows[0].shape
    breadth = shape[len(shape) // 2 - 1]
    fitting = (n for n in _STRIPS if is_multiple(breadth, n) and is_multiple(outer, n))
    items = typical(outer) * inner // target.vector_width
    for strip in fitting:
        is_short = strip * depth <= _MOST_TERMS and strip * depth * len(own) <= _MOST_NODES
        if is_short and 2 * items >= strip * target.busy_threads:
            return strip
    return None


def stencil_part(target: Target, group: Group) -> Part | None:
    """None if the group is not of this kind."""
    if (strip := _strip(target, group)) is None:
        return None
    outer, depth, inner = group.domain
    width = vector_width(target, group, inner)
    reduction: Node = next(node for node in group.members if node.is_a(Reduce))

    def body(source: Source, item: Index) -> None:
        first, vector = divmod(item, inner // width)
        stores = []
        for row in (first * strip + n for n in range(strip)):
            emitter = Emitter(source, group, width)
            column = vector * width + emitter.lane
            places = (Position(group.domain, [row, ZERO + tap, column]) for tap in range(depth))
            total, *terms = (emitter.full(reduction.inputs[0], place) for place in places)
            for term in terms:
                code = combined(source, reduction, total, term, width)
                total = source.let(register_type(reduction.dtype, width), code)
            emitter.bound[reduction] = emitter.result(total, reduction.dtype, width)
            stores += emitter.stores(group.outputs, Position((outer, inner), [row, column]))
        for line in stores:
            source.line(line)

    return each_item(target, outer // strip * (inner // width), group.domain.size, body)
