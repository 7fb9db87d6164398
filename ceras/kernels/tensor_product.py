"""Matrix products on NVIDIA's tensor cores, through PTX inside OpenCL C.

Four warps share a tile. `cp.async` fills a ring of stages in local memory while they multiply.
"""

import math
from typing import NamedTuple

from ceras.graph.sizes import typical
from ceras.kernels import ptx, warp_group_product
from ceras.kernels.group import Group
from ceras.kernels.index import Index, unflatten, variable
from ceras.kernels.operands import operands_of
from ceras.kernels.part import Part
from ceras.kernels.primitives import Tiling, tiled_product
from ceras.kernels.product_tail import store_tile
from ceras.kernels.source import BARRIER, Source
from ceras.kernels.target import Target, ceil_div
from ceras.kernels.tensor_stages import STAGE_FLOATS, THREADS, HalfSide, Side
from ceras.kernels.tiling import cheapest_tilings

_LOCAL_FLOATS = 48 * 256
_CHAINED_FLOATS = 38 * 256
"""A chain has its table there too."""
_MOST_SLOTS = 8
LEAST_WORK = 1 << 26
"""Smaller products gain little, and keep full precision."""
_SIDES = {"float32": Side, "float16": HalfSide, "bfloat16": HalfSide}


class _Tile(NamedTuple):
    warps_down: int
    cycles: int
    latency: int
    resident: int
    depth: int = STAGE_FLOATS


TILES = {
    (128, 128): _Tile(2, 560, 610, 2),
    (128, 64): _Tile(2, 420, 290, 4),
    (64, 128): _Tile(2, 420, 290, 4),
    (64, 64): _Tile(2, 250, 240, 4),
    (128, 32): _Tile(4, 300, 210, 5),
    (32, 128): _Tile(1, 300, 210, 5),
    (64, 32): _Tile(2, 190, 210, 8),
    (128, 16): _Tile(4, 300, 160, 8),
    (64, 16): _Tile(4, 180, 160, 8),
}


def is_usable(target: Target, dtype: str, shape: tuple[int, ...]) -> bool:
    fits = target.has_tensor_cores and target.group_size >= THREADS
    return fits and dtype in _SIDES and math.prod(shape) >= LEAST_WORK


def tilings(
    target: Target, dtype: str, shape: tuple[int, int, int, int], updates: bool = False
) -> list[Tiling]:
    """`updates` says that an optimizer's step is likely to follow in the same kernel."""
    tiles = {size: tile._replace(depth=_SIDES[dtype].stage_depth) for size, tile in TILES.items()}
    is_large = target.has_warp_groups and typical(math.prod(shape)) >= warp_group_product.LEAST_WORK
    larger = warp_group_product.tiles(dtype, shape) if is_large else {}
    if updates and dtype != "float32":  # One's partial sums are stored while another multiplies.
        larger = {size: tile for size, tile in larger.items() if tile.resident > 1}
    tails = {
        size: warp_group_product.update_cycles(size[2], x.resident) for size, x in larger.items()
    }
    return cheapest_tilings(target, shape, {**tiles, **larger}, tails if updates else {})


def product_part(target: Target, group: Group) -> Part:
    node = group.members[0]
    splits, batches, rows, columns = node.shape
    height, breadth, *_ = tiled_product(node).tiling
    warps_down = TILES[height, breadth].warps_down
    warps_across = THREADS // 32 // warps_down
    form, side_type = ptx.FORMS[node.inputs[0].dtype], _SIDES[node.inputs[0].dtype]
    depth, stage_size = side_type.stage_depth, (height + breadth) * STAGE_FLOATS
    stages = ceil_div(node.inputs[0].shape[2], depth * splits)
    grid = (splits, batches, ceil_div(rows, height), ceil_div(columns, breadth))
    # With few tiles nothing else hides the wait for memory, and local memory is to spare.
    is_sparse = typical(math.prod(grid)) <= 2 * target.compute_units
    room = _CHAINED_FLOATS if target.is_chained else _LOCAL_FLOATS
    slots = min(room // stage_size, _MOST_SLOTS if is_sparse else 4)
    thread = variable("thread", THREADS)
    warp_row, warp_column, octet, member = unflatten(thread, (warps_down, warps_across, 8, 4))

    def write(source: Source, work_group: Index) -> None:
        split, batch, row_tile, column_tile = unflatten(work_group, grid)
        top, left = row_tile * height, column_tile * breadth
        memory = source.local_array("stages", "float", slots * stage_size)
        of_a, of_b = operands_of(group)
        a = side_type(source, of_a, height, warps_down, 0)
        b = side_type(source, of_b, breadth, warps_across, height)
        sums = [[source.let("float4", "0") for _ in range(b.count)] for _ in range(a.count // 2)]

        def ring(stage: Index) -> str:
            return source.let(
                "__local float*", f"{memory} + {source.text(stage % slots * stage_size)}"
            )

        def fetch(stage: Index) -> None:
            # The last turns ask for stages that do not exist, and get zeros.
            known = source.let_index(source.text(stage), stages)
            where, wanted = ring(stage), f"{source.text(stage)} < {source.number(stages)}"
            for side, corner in ((a, top), (b, left)):
                side.fetch(where, batch, corner, (split * stages + known) * depth, wanted)
            ptx.run(source, "commit_copies")

        with source.loop(slots - 1, unroll=False) as stage:
            fetch(stage)
        with source.loop(stages, unroll=False) as stage:
            ptx.run(source, f"await_copies{slots - 2}")
            source.line(BARRIER)
            where = ring(stage)
            xs, ys = (
                a.take(where, warp_row, octet, member),
                b.take(where, warp_column, octet, member),
            )
            fetch(stage + (slots - 1))
            for k in (0, 2):
                for row, upper, lower in zip(sums, xs[::2], xs[1::2]):
                    for total, y in zip(row, ys):
                        values = upper[k], lower[k], upper[k + 1], lower[k + 1], y[k], y[k + 1]
                        source.line(f"{total} = {ptx.call(source, f'mma_{form}', total, *values)};")
        ptx.run(source, "await_copies0")
        finish(source, a, b, sums, [split, batch, top, left])

    def finish(
        source: Source, a: Side, b: Side, sums: list[list[str]], corner: list[Index]
    ) -> None:
        """The sums pass through local memory, so that neighbouring threads store neighbours."""
        pitch = breadth + 4
        needed = ceil_div(height * pitch, slots * stage_size)
        passes = min(n for n in range(needed, a.count + 1) if a.count % n == 0)
        own_rows = a.count // passes
        share = 8 * own_rows
        for number in range(passes):
            source.line(BARRIER)
            for own in range(number * own_rows, (number + 1) * own_rows):
                row = warp_row * share + octet + own % own_rows * 8
                for j, total in enumerate(sums[own // 2]):
                    for odd in (0, 1):
                        place = source.text(
                            row * pitch + b.across(warp_column, j, member * 2 + odd)
                        )
                        source.line(f"stages[{place}] = {total}.s{own % 2 * 2 + odd};")
            source.line(BARRIER)

            def row_of(line: Index, first: int = number * own_rows) -> Index:
                warp, nth, holders = unflatten(line, (warps_down, own_rows, 8))
                return a.across(warp, nth + first, holders)

            layout = warps_down * share, breadth, pitch
            store_tile(source, group, "stages", corner, layout, THREADS, row_of)

    return Part(math.prod(grid), write)
