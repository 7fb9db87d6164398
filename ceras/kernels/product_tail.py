"""What a GPU's product computes from its sums, once those lie in local memory."""

import math
from collections.abc import Callable

from ceras.common.dtypes import itemsize
from ceras.graph.sizes import surely_equal
from ceras.kernels import ptx
from ceras.kernels.emitter import Emitter
from ceras.kernels.formulas import register_type
from ceras.kernels.group import Group
from ceras.kernels.index import ZERO, Index, Position, variable
from ceras.kernels.operands import operands_of
from ceras.kernels.part import vector_width
from ceras.kernels.source import Source
from ceras.kernels.target import ceil_div

_MOST_AT_ONCE = 4


def ask_for_inputs(
    source: Source, group: Group, corner: list[Index], tile: tuple[int, int], threads: int
) -> None:
    """Has NVIDIA's cache fetch the tile of each large input, which `store_tile` will read."""
    node, (split, batch, top, left), (height, breadth) = group.members[0], corner, tile
    *_, rows, columns = node.shape
    operands = {operand.address(ZERO, ZERO, ZERO)[0] for operand in operands_of(group)}
    for x, buffer in group.inputs.items():
        if x in operands or not surely_equal(x.size, node.size):
            continue
        length = ptx.CACHE_LINE // itemsize(x.dtype)
        lines = ceil_div(breadth, length)
        with source.loop(height * lines, "thread", step=threads, unroll=False) as number:
            row, column = top + number // lines, left + number % lines * length
            with source.only_if(*source.within(row, rows), *source.within(column, columns)):
                place = source.text(
                    ((split * node.shape[1] + batch) * rows + row) * columns + column
                )
                ptx.run(source, "ask_for", f"{source.pointer(buffer, x.dtype)} + ({place})")


def store_tile(
    source: Source,
    group: Group,
    memory: str,
    corner: list[Index],
    layout: tuple[int, int, int],
    threads: int,
    row_of: Callable[[Index], Index] = lambda line: line,
) -> None:
    """Neighbouring threads store neighbours. `layout` has the lines, their length and pitch."""
    node, (split, batch, top, left), (lines, breadth, pitch) = group.members[0], corner, layout
    *_, rows, columns = node.shape
    width, thread = vector_width(source.target, group, columns), variable("thread", threads)
    turns = lines * breadth // (threads * width)
    # A load cannot pass a store to its buffer, so several are asked for before any is stored.
    is_reading = any(x.size == node.size for x in group.inputs) and len(group.members) > 1
    together = math.gcd(turns, _MOST_AT_ONCE) if is_reading else 1
    source.line(f"#pragma unroll {1 if together > 1 else 2}")
    with source.loop(turns // together) as turn:
        computed = []
        for number in range(together):
            emitter = Emitter(source, group, width)
            line, across = divmod(((turn * together + number) * threads + thread) * width, breadth)
            c_type, row = register_type("float32", width), top + row_of(line)
            total = f"*(__local {c_type}*)({memory} + {source.text(line * pitch + across)})"
            emitter.bound[node] = emitter.result(total, node.dtype, width)
            column = source.clamped((left + across) // width, columns // width) * width
            at = Position(
                node.shape, [split, batch, source.clamped(row, rows), column + emitter.lane]
            )
            tests = [*source.within(row, rows), *source.within(left + across, columns)]
            computed.append((emitter.stores(group.outputs, at), tests))
        for stores, tests in computed:
            with source.only_if(*tests):
                source.line(" ".join(stores))
