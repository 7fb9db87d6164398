"""What a GPU's product computes from its sums, once those lie in local memory."""

import math
from collections.abc import Callable

from ceras.kernels.emitter import Emitter
from ceras.kernels.formulas import register_type
from ceras.kernels.group import Group
from ceras.kernels.index import Index, Position, variable
from ceras.kernels.part import vector_width
from ceras.kernels.source import Source

_MOST_AT_ONCE = 4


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
