"""For NVIDIA's tensor cores. A warp keeps its rows in registers, from the operands to the sums."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from ceras.common.dtypes import itemsize
from ceras.graph.node import Node
from ceras.kernels import ptx
from ceras.kernels.index import ZERO, Index, unflatten, variable
from ceras.kernels.operands import Operand
from ceras.kernels.source import BARRIER, Source
from ceras.kernels.sweeps.primitives import Tile
from ceras.kernels.sweeps.unit import Load, Unit
from ceras.kernels.target import Target, ceil_div, rounded_up
from ceras.kernels.tensor_stages import Copier

_WARPS = 4
_LOCAL_BYTES = 48 << 10
_TILES = (128, 64, 176), (128, 32, 176), (64, 64, 176), (64, 32, 176), (64, 16, 208)
"""Rows, columns, and how many registers their arrays may take."""
MOST_DEPTH_BYTES = 512


def _pitch(depth: int, dtype: str) -> int:
    """In bytes. The 16 more keep eight rows out of each other's banks."""
    return rounded_up(depth, 16) * itemsize(dtype) + 16


class _Block(Copier):
    """A tile's rows of one operand in local memory."""

    def __init__(self, source: Source, operand: Operand, extent: int, start: int) -> None:
        node = operand.node
        super().__init__(source, operand, extent, rounded_up(node.shape[2], 16))
        self.pitch = _pitch(node.shape[2], node.dtype) // self.element_bytes
        self.start, self.is_deep = start // self.element_bytes, True

    def offset(self, across: Index, along: Index) -> str:
        return self.source.text(across * self.pitch + along + self.start)


class TensorUnit(Unit):
    @staticmethod
    def tile_for(target: Target, load: Load) -> Tile | None:
        operands = sum(rounded_up(x, 16) for x in load.depths) * itemsize(load.dtype) // 4
        each_row = operands + sum(rounded_up(x, 16) for x in load.widths)
        each_column = 2 * sum(_pitch(x, load.dtype) for x in load.streams)
        is_busy = load.batch * (load.rows // 128) >= 2 * target.compute_units
        for rows, columns, registers in _TILES[0 if is_busy else 2 :]:
            needed = rows * (each_row + columns * len(load.depths)) // Unit.threads
            if needed <= registers and columns * each_column <= _LOCAL_BYTES:
                return Tile("tensor", rows, columns)
        return None

    def begin(self) -> None:
        source, self._dtype = self.source, self.streams[0].dtype
        self.own_rows, self.own_columns = self.tile.rows // _WARPS // 8, self.tile.columns // 4
        thread = variable("thread", self.threads)
        self._warp, self._octet, self._member = unflatten(thread, (_WARPS, 8, 4))
        self._lane, self._form = thread % ptx.WARP, ptx.FORMS[self._dtype]
        self._packed = 4 // itemsize(self._dtype)
        """How many values a register holds. One instruction takes 8 registers of depth."""
        source.formulas.decay = ptx.call(source, "quick_exp", "{}")
        self._blocks: dict[Node, _Block] = {}
        self._slot_bytes = 0
        for x in self.streams:
            operand = Operand(self.group, x, 0)
            self._blocks[x] = _Block(source, operand, self.tile.columns, self._slot_bytes)
            self._slot_bytes += self.tile.columns * _pitch(x.shape[2], self._dtype)
        self._memory = source.local_array("stages", "float", self._slot_bytes // 2)
        self._fragments = {x.inputs[0]: self._loaded(x.inputs[0]) for x in self.scores}

    def _register(self, *values: str) -> str:
        return ptx.call(self.source, "tf32" if self._packed == 1 else f"pair_{self._form}", *values)

    def _loaded(self, operand: Node) -> str:
        source, name, depth = self.source, self.source.name("fragments"), operand.shape[2]
        count = rounded_up(depth, 16) // (4 * self._packed)
        width = math.gcd(self._packed, depth)
        source.line(f"uint {name}[{count * self.own_rows}];")
        with source.loop(self.own_rows, unroll=True) as i, source.loop(count, unroll=True) as k:
            values = []
            for offset in range(0, self._packed, width):
                along = (k * 4 + self._member) * self._packed + offset
                value = source.let("float2" if width > 1 else "float", "0")
                with source.only_if(*source.within(along, depth)):
                    source.line(f"{value} = {self.element(operand, self.row(i), along, width)};")
                values += [f"{value}.x", f"{value}.y"] if width > 1 else [value]
            source.line(f"{self.cell(name, i, k)} = {self._register(*values)};")
        return name

    def row(self, own: Index) -> Index:
        return self.top + (self._warp * self.own_rows + own) * 8 + self._octet

    def column(self, own: Index) -> Index:
        return own // 2 * 8 + self._member * 2 + own % 2

    def _woven(self, width: int) -> int:
        """How many instructions take their columns in turn, so that one load serves them."""
        return 1 if self._packed > 1 else math.gcd(rounded_up(width, 16) // 8, 4)

    def own_width(self, width: int) -> tuple[int, int]:
        return rounded_up(width, 16) // 4, math.gcd(width, 2 * self._woven(width), 4)

    def place(self, own: Index, width: int) -> Index:
        whole, part = divmod(own, run := 2 * self._woven(width))
        return (whole * 4 + self._member) * run + part

    @contextmanager
    def blocks(self, count: int, first: str, stop: str) -> Iterator[Index]:
        source = self.source

        def slot(block: str) -> str:
            return source.let(
                "__local float*", f"{self._memory} + (({block}) & 1) * {self._slot_bytes // 4}"
            )

        def fetch(block: str) -> None:
            with source.only_if(f"{block} < {stop}"):
                where, left = slot(block), source.let_index(block, count) * self.tile.columns
                for each in self._blocks.values():
                    each.fetch(where, self.batch, left, ZERO)
            ptx.run(source, "commit_copies")

        fetch(first)
        with source.loop(count, first, stop, unroll=False) as block:
            ptx.run(source, "await_copies0")
            source.line(BARRIER)
            if count != 1:
                fetch(f"{source.text(block)} + 1")
            self._slot = slot(source.text(block))
            yield block * self.tile.columns

    def _multiply(
        self, sums: str, columns: tuple[Index, Index], a: list[list[str]], *b: str
    ) -> None:
        for pair, registers in enumerate(a):
            cells = [self.cell(sums, 2 * pair + row, x) for row in (0, 1) for x in columns]
            before = f"(float4)({', '.join(cells)})"
            code = ptx.call(self.source, f"mma_{self._form}", before, *registers, *b)
            after = self.source.let("float4", code)
            self.source.line(" ".join(f"{x} = {after}.s{n};" for n, x in enumerate(cells)))

    def _matrices(self, form: str, block: _Block, across: Index, along: Index) -> list[str]:
        code = ptx.call(self.source, form, block.place(self._slot, across, along))
        return [f"{name}.s{n}" for name in [self.source.let("uint4", code)] for n in range(4)]

    def score(self, scores: Node, left: Index, array: str) -> None:
        source, block = self.source, self._blocks[scores.inputs[1]]
        fragments, step = self._fragments[scores.inputs[0]], 4 * self._packed
        later, half, line = unflatten(self._lane, (2, 2, 8))
        with (
            source.loop(block.depth // (2 * step), unroll=True) as k,
            source.loop(self.tile.columns // 16, unroll=True) as n,
        ):
            a = [
                [self.cell(fragments, i + row, k * 2 + part) for part in (0, 1) for row in (0, 1)]
                for i in range(0, self.own_rows, 2)
            ]
            b = self._matrices("matrices", block, n * 16 + later * 8 + line, (k * 2 + half) * step)
            if self._packed == 1:
                b = [source.let("uint", self._register(f"as_float({x})")) for x in b]
            for at in (0, 2):
                self._multiply(array, (n * 4 + at, n * 4 + at + 1), a, *b[at : at + 2])

    def accumulate(self, weights: str, values: Node, left: Index, sums: str) -> None:
        """The scores that one product leaves in a thread are those that it gives to the next."""
        source, block, packed = self.source, self._blocks[values], self._packed

        def register(row: int, first: Index) -> str:
            cells = (self.cell(weights, row, first + n) for n in range(packed))
            return source.let("uint", self._register(*cells))

        with source.loop(self.tile.columns // (8 * packed), unroll=True) as k:
            a = [
                [register(i + row, (k * 2 + part) * packed) for part in (0, 1) for row in (0, 1)]
                for i in range(0, self.own_rows, 2)
            ]
            if packed == 1:
                return self._accumulate_floats(a, block, k * 8 + self._member * 2, sums)
            with source.loop(block.depth // 16, unroll=True) as n:
                later, line = divmod(self._lane, 16)
                b = self._matrices("transposes", block, k * 16 + line, n * 16 + later * 8)
                for at in (0, 2):
                    self._multiply(sums, (n * 4 + at, n * 4 + at + 1), a, *b[at : at + 2])

    def _accumulate_floats(self, a: list[list[str]], block: _Block, line: Index, sums: str) -> None:
        source, run = self.source, self._woven(block.depth)
        with source.loop(ceil_div(block.depth, 8 * run), unroll=True) as n:
            places = (
                block.place(self._slot, line + x, (n * 8 + self._octet) * run) for x in (0, 1)
            )
            loaded = [source.let(f"float{run}", f"*(__local float{run}*)({x})") for x in places]
            for lane in range(run):
                b = (source.let("uint", self._register(f"{x}.s{lane}")) for x in loaded)
                first = n * (2 * run) + lane
                self._multiply(sums, (first, first + run), a, *b)

    def share(self, array: str, combined: str) -> None:
        with self.source.loop(self.own_rows, unroll=True) as i:
            total = f"{array}[{self.source.text(i)}]"
            for flipped in (1, 2):
                other = self.source.let("float", ptx.call(self.source, "from_lane", total, flipped))
                self.source.line(f"{total} = {combined.format(total, other)};")
