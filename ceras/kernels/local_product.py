"""Matrix products for GPUs: tiles in local memory, and a small register tile for each thread."""

import itertools
import math
from typing import NamedTuple

from ceras.common.dtypes import itemsize
from ceras.kernels.emitter import Emitter
from ceras.kernels.formulas import register_type
from ceras.kernels.group import Group
from ceras.kernels.index import ZERO, Index, Position, unflatten, variable
from ceras.kernels.operands import Operand
from ceras.kernels.part import Part, vector_width
from ceras.kernels.primitives import Tiling, tiled_product
from ceras.kernels.source import Source
from ceras.kernels.target import Target, ceil_div
from ceras.kernels.tiling import cheapest_tilings

THREADS = 256
_BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"


class _Tile(NamedTuple):
    own_rows: int
    own_columns: int
    depth: int
    cycles: int
    latency: int
    resident: int


TILES = {
    (128, 128): _Tile(8, 8, 8, 1280, 930, 2),
    (128, 64): _Tile(8, 4, 16, 1410, 800, 4),
    (64, 64): _Tile(4, 4, 16, 920, 610, 6),
    (128, 32): _Tile(4, 4, 16, 940, 570, 6),
    (32, 128): _Tile(4, 4, 16, 940, 570, 6),
    (256, 16): _Tile(4, 4, 8, 590, 520, 8),
    (64, 16): _Tile(4, 1, 32, 920, 410, 8),
    (32, 32): _Tile(2, 2, 32, 850, 600, 8),
}


def tilings(target: Target, dtype: str, shape: tuple[int, int, int, int]) -> list[Tiling]:
    return cheapest_tilings(target, shape, TILES)


class _Side:
    """An operand's slice for one stage: fetched into registers, then put in local memory."""

    def __init__(
        self, source: Source, operand: Operand, extent: int, depth: int, own: int, start: int
    ) -> None:
        self.source, self.operand, self.extent, self.depth, self.own = (
            source,
            operand,
            extent,
            depth,
            own,
        )
        self.c_type = register_type(operand.node.dtype)
        self.pitch = extent + 4  # Keeps the threads that store a column out of each other's bank.
        self.size = depth * self.pitch
        self.start, self.stop = start, start + 2 * self.size
        self.array = source.local_array(f"shared_{self.c_type}", self.c_type, self.stop)
        thread = variable("thread", THREADS)
        self.width = 4 if operand.has_vectors(4) else 1
        starts = range(0, extent * depth, THREADS * self.width)
        self.numbers = [thread * self.width + start for start in starts]
        self.registers = [
            source.let(register_type(operand.node.dtype, self.width), "0") for _ in starts
        ]

    def _split(self, number: Index) -> tuple[Index, Index]:
        return (
            divmod(number, self.depth)
            if self.operand.is_deep
            else divmod(number, self.extent)[::-1]
        )

    def fetch(self, batch: Index, corner: Index, first: Index) -> None:
        source = self.source
        for register, number in zip(self.registers, self.numbers):
            across, along = self._split(number)
            node, index, bounds = self.operand.address(batch, corner + across, first + along)
            tests = [
                t
                for bound in [(number, self.extent * self.depth), *bounds]
                for t in source.within(*bound)
            ]
            if self.operand.is_decoded:
                source.line(f"{register} = 0;")
                with source.only_if(*tests):
                    at = batch, corner + across, first + along
                    source.line(f"{register} = {self.operand.decoded(source, *at, self.width)};")
                continue
            pointer = source.pointer(self.operand.group.inputs[node], node.dtype)
            value = source.formulas.load(
                pointer, source.text(index), node.dtype, self.width, is_aligned=True
            )
            source.line(f"{register} = {' && '.join(tests) or '1'} ? {value} : 0;")

    def put(self, half: Index) -> None:
        source = self.source
        for register, number in zip(self.registers, self.numbers):
            with source.only_if(*source.within(number, self.extent * self.depth)):
                for lane in range(self.width):
                    across, along = self._split(number + lane)
                    place = source.text(half * self.size + along * self.pitch + self.start + across)
                    source.line(
                        f"{self.array}[{place}] = {register}{f'.s{lane}' * (self.width > 1)};"
                    )

    def across(self, thread: Index, own: Index) -> Index:
        """A thread owns runs of up to four rows or columns."""
        run = min(self.own, 4)
        return own // run * (self.extent // self.own * run) + thread * run + own % run

    def take(self, half: Index, along: Index, thread: Index) -> list[str]:
        first = half * self.size + along * self.pitch + self.start
        places = (
            self.source.text(first + self.across(thread, ZERO + own)) for own in range(self.own)
        )
        return [self.source.let(self.c_type, f"{self.array}[{place}]") for place in places]


def product_part(target: Target, group: Group) -> Part:
    node = group.members[0]
    splits, batches, rows, columns = node.shape
    height, breadth, _ = tiled_product(node).tiling
    own_rows, own_columns, depth, *_ = TILES[height, breadth]
    stages = ceil_div(node.inputs[0].shape[2], depth * splits)
    grid = (splits, batches, ceil_div(rows, height), ceil_div(columns, breadth))
    y, x = divmod(variable("thread", THREADS), breadth // own_columns)

    def write(source: Source, work_group: Index) -> None:
        split, batch, row_tile, column_tile = unflatten(work_group, grid)
        top, left = row_tile * height, column_tile * breadth
        a = _Side(source, Operand(group, 0), height, depth, own_rows, 0)
        b = _Side(source, Operand(group, 1), breadth, depth, own_columns, a.stop)
        source.line(f"{a.c_type} sums[{own_rows * own_columns}] = {{0}};")

        def fetch(stage: Index) -> None:
            a.fetch(batch, top, (split * stages + stage) * depth)
            b.fetch(batch, left, (split * stages + stage) * depth)

        fetch(ZERO)
        with source.loop(stages, unroll=False) as stage:
            # With two halves, filling one needs no barrier after reading the other.
            a.put(stage % 2)
            b.put(stage % 2)
            source.line(_BARRIER)
            if stages != 1:  # The next stage's loads overlap with this one's arithmetic.
                with source.only_if(f"{source.text(stage)} < {source.number(stages - 1)}"):
                    fetch(source.let_index(source.text(stage), stages - 1) + 1)
            with source.loop(depth, unroll=True) as along:
                source.line("#pragma OPENCL FP_CONTRACT ON")
                factors = b.take(stage % 2, along, x)
                pairs = itertools.product(a.take(stage % 2, along, y), factors)
                for number, (scale, factor) in enumerate(pairs):
                    source.line(f"sums[{number}] += {scale} * {factor};")
        width = math.gcd(vector_width(target, group, columns), own_columns)
        with (
            source.loop(own_rows, unroll=True) as i,
            source.loop(own_columns // width, unroll=True) as j,
        ):
            row, column = top + a.across(y, i), left + b.across(x, j * width)
            with source.only_if(*source.within(row, rows), *source.within(column, columns)):
                emitter = Emitter(source, group, width)
                places = (source.text(i * own_columns + j * width + lane) for lane in range(width))
                lanes = ", ".join(f"sums[{place}]" for place in places)
                total = f"({register_type(node.dtype, width)})({lanes})"
                emitter.bound[node] = emitter.result(total, node.dtype, width)
                row = source.let_index(source.text(row), rows)
                column = source.let_index(source.text(column // width), columns // width)
                at = [split, batch, row, column * width + emitter.lane]
                emitter.store(group.outputs, Position(node.shape, at))

    return Part(math.prod(grid), write)


def is_usable(target: Target, dtype: str) -> bool:
    return target.has_local_memory and target.group_size == THREADS and itemsize(dtype) <= 4
