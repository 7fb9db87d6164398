"""Matrix products by Hopper's `wgmma`, with which four warps multiply from local memory."""

import math
from itertools import product
from typing import NamedTuple

from ceras.graph.sizes import known_multiple
from ceras.kernels import ptx
from ceras.kernels.group import Group
from ceras.kernels.index import ZERO, Index, unflatten, variable
from ceras.kernels.operands import operands_of
from ceras.kernels.part import Part
from ceras.kernels.primitives import tiled_product
from ceras.kernels.product_tail import store_tile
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
LEAST_PREPARED_ROWS = 2048
"""With so many, it pays to round and turn the second operand beforehand."""


class _Tile(NamedTuple):
    cycles: int
    latency: int
    resident: int
    depth: int


_HALF_TILES = {
    (128, 256, 2): _Tile(1150, 400, 1, 64),
    (256, 128, 2): _Tile(1270, 400, 1, 64),
    (128, 192, 2): _Tile(880, 400, 1, 64),
    (128, 128, 2): _Tile(660, 400, 2, 64),
    (128, 128, 1): _Tile(600, 700, 2, 64),
    (128, 64, 1): _Tile(450, 600, 3, 64),
    (64, 128, 1): _Tile(400, 600, 3, 64),
}
_FLOAT_TILES = {
    (128, 256, 2): _Tile(1300, 900, 1, 32),
    (256, 128, 2): _Tile(1300, 900, 1, 32),
    (128, 192, 2): _Tile(1100, 900, 1, 32),
    (128, 128, 2): _Tile(700, 1100, 2, 32),
    (128, 128, 1): _Tile(740, 1100, 2, 32),
    (128, 64, 1): _Tile(520, 1000, 3, 32),
    (64, 128, 1): _Tile(490, 1000, 3, 32),
}


def tiles(dtype: str) -> dict[tuple[int, int, int], _Tile]:
    """By rows, columns and warp groups."""
    return _FLOAT_TILES if dtype == "float32" else _HALF_TILES


def product_part(target: Target, group: Group) -> Part:
    node = group.members[0]
    splits, batches, rows, columns = node.shape
    height, breadth, _, warp_groups = tiled_product(node).tiling
    dtype, threads = node.inputs[0].dtype, warp_groups * WARP_GROUP
    *_, resident, depth = tiles(dtype)[height, breadth, warp_groups]
    stages = ceil_div(node.inputs[0].shape[2], depth * splits)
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
    pitch = breadth + 4

    def write(source: Source, work_group: Index) -> None:
        split, batch, outer, column_tile, inner = unflatten(work_group, grid)
        top, left = (outer * band + inner) * height, column_tile * breadth
        size = max(slots * stage_size, height * pitch) + _ALIGNMENT // 4
        array = source.local_array("stages", "float", size)
        skipped = f"(-(uint)(ulong){array} & {_ALIGNMENT - 1}) / 4"
        memory = source.let("__local float*", f"{array} + {skipped}")
        of_a, of_b = operands_of(group)
        a = (FragmentSide if dtype == "float32" else CopiedSide)(source, of_a, height, threads)
        is_ready = dtype != "float32" or tiled_product(node).is_prepared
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
                place = source.text(row * pitch + b.across(run * 8 + member * 2 + odd))
                source.line(f"{memory}[{place}] = {name}[{source.text(own)}];")
        source.line(BARRIER)
        corner = [split, batch, top, left]
        store_tile(source, group, memory, corner, (height, breadth, pitch), threads)

    return Part(math.prod(grid), write)
