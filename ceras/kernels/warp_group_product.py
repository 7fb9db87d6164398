"""Matrix products by Hopper's `wgmma`, with which four warps multiply from local memory."""

import math
from itertools import product
from typing import NamedTuple

from ceras.common.dtypes import itemsize
from ceras.graph.sizes import is_multiple, known_multiple, maximum, typical
from ceras.kernels import ptx
from ceras.kernels.group import Group
from ceras.kernels.index import ZERO, Index, unflatten, variable
from ceras.kernels.operands import operands_of
from ceras.kernels.part import Part
from ceras.kernels.primitives import tiled_product
from ceras.kernels.product_tail import ask_for_inputs, store_tile
from ceras.kernels.source import BARRIER, Source
from ceras.kernels.target import Target, ceil_div
from ceras.kernels.warp_group_stages import LINE_FLOATS, CopiedSide, FragmentSide, RoundedSide

WARP_GROUP = 128
LEAST_WORK = 1 << 29
"""A smaller product takes about as long as a launch, and these kernels are slow to build."""
_LOCAL_FLOATS = 222 * 256
"""What a compute unit has. The driver reports 48 KB, but builds kernels that take this."""
_ALIGNMENT = 1024
_MOST_SLOTS = 5
_MOST_IN_A_BAND = 16
_LATENCY = 500
_STAGES_TO_FETCH_A_TAIL = 12
LEAST_REUSE = 2048
"""So many rows or columns of the other operand pay for a copy that is rounded and turned."""


class _Tile(NamedTuple):
    cycles: int
    latency: int
    resident: int
    depth: int


class _Costs(NamedTuple):
    """How many of a tile are resident at once, and the cycles of a stage on an H200."""

    resident: int
    halves: int
    prepared_floats: int
    floats: int


# By rows, columns and warp groups.
TILES = {
    (128, 256, 2): _Costs(1, 1100, 1120, 1750),
    (256, 128, 2): _Costs(1, 1220, 1240, 1720),
    (128, 192, 2): _Costs(1, 840, 940, 1300),
    (128, 128, 2): _Costs(2, 660, 650, 920),
    (128, 128, 1): _Costs(2, 590, 620, 920),
    (128, 64, 1): _Costs(3, 450, 490, 600),
    (64, 128, 1): _Costs(3, 400, 430, 660),
}


def prepared_side(dtype: str, shape: tuple[int, ...]) -> int | None:
    """The smaller operand of floats, if it is read often enough to be worth a copy."""
    _, rows, depth, columns = shape
    if dtype != "float32" or not is_multiple(depth, LINE_FLOATS):
        return None
    if typical(rows) >= LEAST_REUSE and 2 * typical(rows) >= typical(columns):
        return 1
    return 0 if typical(columns) >= LEAST_REUSE else None


def tiles(dtype: str, shape: tuple[int, ...]) -> dict[tuple[int, int, int], _Tile]:
    """For `(batch, rows, depth, columns)`."""
    side, found = prepared_side(dtype, shape), {}
    for (rows, columns, warp_groups), costs in TILES.items():
        floats = costs.floats if side is None else costs.prepared_floats
        cycles = floats if dtype == "float32" else costs.halves
        key = (columns, rows, warp_groups) if side == 0 else (rows, columns, warp_groups)
        found[key] = _Tile(cycles, _LATENCY, costs.resident, _depth(dtype))
    return found


def update_cycles(warp_groups: int, resident: int) -> float:
    """How much longer an optimizer's step on an element takes there than in a kernel of its own.

    Another work-group's products can hide it, if its own has enough threads.
    """
    return 1.4 if resident == 1 else -0.4 if warp_groups == 2 else 0.4


def _depth(dtype: str) -> int:
    return 4 * LINE_FLOATS // itemsize(dtype)


def product_part(target: Target, group: Group) -> Part:
    node = group.members[0]
    splits, batches, rows, columns = node.shape
    product_of = tiled_product(node)
    height, breadth, _, warp_groups, _ = product_of.tiling
    layout = height, breadth, (pitch := breadth + 4)
    # Only the second operand can be prepared, so the two may have to swap their roles.
    if is_swapped := product_of.prepared == 0:
        rows, columns, height, breadth = columns, rows, breadth, height
    dtype, threads = node.inputs[0].dtype, warp_groups * WARP_GROUP
    resident, depth = TILES[height, breadth, warp_groups].resident, _depth(dtype)
    order = -1 if is_swapped else 1
    stages = ceil_div(node.inputs[0].shape[2], depth * splits)
    asked_at = maximum(stages - _STAGES_TO_FETCH_A_TAIL, 0)
    stage_size = (height + breadth) * LINE_FLOATS
    # Alone on its unit, a work-group must keep the tensor cores busy while it waits at a barrier.
    in_flight = int(resident == 1)
    slots = min(_LOCAL_FLOATS // resident // stage_size, _MOST_SLOTS)
    ahead, blocks = slots - 1 - in_flight, height // 64 // warp_groups
    # Tiles that run together share few rows and columns, which then stay in the cache.
    row_tiles = ceil_div(rows, height)
    band = max(n for n in range(1, _MOST_IN_A_BAND + 1) if known_multiple(row_tiles) % n == 0)
    grid = (splits, batches, row_tiles // band, ceil_div(columns, breadth), band)
    warp_group, warp, octet, member = unflatten(variable("thread", threads), (warp_groups, 4, 8, 4))

    def write(source: Source, work_group: Index) -> None:
        split, batch, outer, column_tile, inner = unflatten(work_group, grid)
        top, left = (outer * band + inner) * height, column_tile * breadth
        corner = [split, batch, *(top, left)[::order]]
        size = max(slots * stage_size, layout[0] * pitch) + _ALIGNMENT // 4
        array = source.local_array("stages", "float", size)
        skipped = f"(-(uint)(ulong){array} & {_ALIGNMENT - 1}) / 4"
        memory = source.let("__local float*", f"{array} + {skipped}")
        of_a, of_b = operands_of(group)[::order]
        a = (FragmentSide if dtype == "float32" else CopiedSide)(source, of_a, height, threads)
        is_ready = dtype != "float32" or product_of.prepared is not None
        b = (CopiedSide if is_ready else RoundedSide)(source, of_b, breadth, threads)
        sums = [source.name("sums") for _ in range(blocks)]
        for name in sums:
            source.line(f"float {name}[{breadth // 2}] = {{0}};")

        def rings(stage: Index) -> list[str]:
            places = (stage % slots * stage_size + x for x in (0, height * LINE_FLOATS))
            return [source.let("__local float*", f"{memory} + {source.text(x)}") for x in places]

        def depth_at(stage: Index) -> Index:
            return (split * stages + source.let_index(source.text(stage), stages)) * depth

        def fetch(stage: Index) -> None:
            with source.only_if(*source.within(stage, stages)):
                (ring_a, ring_b), first = rings(stage), depth_at(stage)
                a.fetch(ring_a, batch, top, first)
                if isinstance(b, CopiedSide):
                    b.fetch(ring_b, batch, left, first)
            ptx.run(source, "commit_copies")

        def load(stage: Index) -> None:
            if isinstance(b, RoundedSide):
                with source.only_if(*source.within(stage, stages)):
                    b.load(batch, left, depth_at(stage))

        def multiply(ring_a: str, ring_b: str, steps: range) -> None:
            calls = []
            for step, (number, name) in product(steps, enumerate(sums)):
                first = (warp_group * blocks + number) * 64
                if isinstance(a, FragmentSide):
                    of_rows = a.take(ring_a, first + warp * 16, step)
                else:
                    of_rows = [
                        f"{ring_a} + {source.text(first * LINE_FLOATS + step * a.step_floats)}"
                    ]
                calls.append((name, *of_rows, f"{ring_b} + {step * b.step_floats}"))
            ptx.run(source, "begin_products")
            for arguments in calls:
                ptx.run(
                    source,
                    ptx.warp_group_form(dtype, breadth, a.is_transposed, b.is_transposed),
                    *arguments,
                )
            ptx.run(source, "commit_products")

        load(ZERO)
        with source.loop(ahead, unroll=False) as stage:
            fetch(stage)
        with source.loop(stages, unroll=False) as stage:
            ring_a, ring_b = rings(stage)
            if isinstance(b, RoundedSide):
                b.put(ring_b)
            load(stage + 1)
            ptx.run(source, f"await_copies{ahead - 1}")
            ptx.run(source, "show_stores")
            source.line(BARRIER)
            fetch(stage + ahead)
            with source.only_if(f"{source.text(stage)} == {source.number(asked_at)}"):
                ask_for_inputs(source, group, corner, layout[:2], threads)
            if isinstance(a, FragmentSide):  # One half's registers fill while the other's are used.
                multiply(ring_a, ring_b, range(2))
                ptx.run(source, "await_products1")
                multiply(ring_a, ring_b, range(2, 4))
            else:
                multiply(ring_a, ring_b, range(4))
            ptx.run(source, f"await_products{in_flight}")
        for name in sums:
            ptx.run(source, f"await_sums{breadth}", name)
        source.line(BARRIER)
        for number, name in enumerate(sums):
            with source.loop(breadth // 2, unroll=True) as own:
                run, lower, odd = unflatten(own, (breadth // 8, 2, 2))
                row = a.across((warp_group * blocks + number) * 64 + warp * 16 + lower * 8 + octet)
                line, across = (row, b.across(run * 8 + member * 2 + odd))[::order]
                place = source.text(line * pitch + across)
                source.line(f"{memory}[{place}] = {name}[{source.text(own)}];")
        source.line(BARRIER)
        store_tile(source, group, memory, corner, layout, threads)

    return Part(math.prod(grid), write)
