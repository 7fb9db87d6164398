"""How operands reach local memory in the layouts that `wgmma` reads.

A line has 128 bytes. Its eight pieces are shuffled by the line's number, so that no two lines meet
in a bank. A stage has one line's worth of depth.
"""

from ceras.common.dtypes import itemsize
from ceras.kernels import ptx
from ceras.kernels.index import Index, unflatten, variable
from ceras.kernels.operands import Operand
from ceras.kernels.source import Source
from ceras.kernels.target import rounded_up
from ceras.kernels.tensor_stages import Copier

LINE_FLOATS = 32
LINE_HALVES = 64


def _shuffled(source: Source, line: Index, place: Index, length: int) -> str:
    twist = source.text(line % 8 * (length // 8))
    return f"{source.text(line * length)} + (({source.text(place)}) ^ ({twist}))"


class CopiedSide(Copier):
    """Halves, which may lie either way. They are copied some stages ahead."""

    is_streamed = True

    def __init__(self, source: Source, operand: Operand, extent: int, threads: int) -> None:
        super().__init__(source, operand, extent, 128 // itemsize(operand.node.dtype), threads)
        self.is_transposed = not self.is_deep
        self.step_floats = 16 * LINE_FLOATS if self.is_transposed else 8
        """From one instruction's part of the depth to the next."""

    def places(self) -> list[tuple[Index, Index, list[str]]]:
        if self.is_deep:
            return super().places()
        first, found = variable("thread", self.threads) * self.width, []
        for start in range(0, rounded_up(self.extent, 64) * 64, self.threads * self.width):
            block, along, across = unflatten(first + start, (self.extent, 64, 64))
            across += block * 64
            found.append((across, along, self.source.within(across, self.extent)))
        return found

    def offset(self, across: Index, along: Index) -> str:
        if self.is_deep:
            return _shuffled(self.source, across, along, self.depth)
        block, place = divmod(across, LINE_HALVES)
        return _shuffled(self.source, block * self.depth + along, place, LINE_HALVES)

    def across(self, line: Index) -> Index:
        return line


class RoundedSide:
    """Floats, which must lie along the depth. Registers round them, and turn them if need be."""

    is_transposed, step_floats = False, 8

    def __init__(self, source: Source, operand: Operand, extent: int, threads: int) -> None:
        self.source, self.operand = source, operand
        self.width = 4 if operand.has_vectors(4) else 1
        thread = variable("thread", threads)
        self._pieces: list[tuple[Index, Index]] = []
        """The line and the depth of each four floats that a thread puts."""
        self._loads: list[tuple[Index, Index]] = []
        if operand.is_deep:
            for start in range(0, extent * LINE_FLOATS, threads * 4):
                self._pieces.append(divmod(thread * 4 + start, LINE_FLOATS))
            self._loads = self._pieces
        else:
            for start in range(0, extent * 2, threads):
                block, piece, run = unflatten(thread + start, (extent, 8, 8))
                self._pieces += [(block * 32 + run + 8 * n, piece * 4) for n in range(4)]
                self._loads += [(block * 32 + run * 4, piece * 4 + n) for n in range(4)]
        self._tests = [source.within(across, extent) for across, _ in self._loads]
        self._registers = [source.let("float4", "0") for _ in self._loads]

    def across(self, line: Index) -> Index:
        """The row or column in a line. A thread's four lie eight lines apart, in other banks."""
        if self.operand.is_deep:
            return line
        block, nth, run = unflatten(line, (2**20, 4, 8))
        return block * 32 + run * 4 + nth

    def load(self, batch: Index, corner: Index, first: Index) -> None:
        for register, (across, along), tests in zip(self._registers, self._loads, self._tests):
            for lane in range(0, 4, self.width):
                at = (across, along + lane) if self.operand.is_deep else (across + lane, along)
                name = register if self.width == 4 else f"{register}.s{lane}"
                element = batch, corner + at[0], first + at[1]
                self.operand.load(self.source, name, element, self.width, tests)

    def put(self, ring: str) -> None:
        source, registers = self.source, self._registers
        for number, ((line, along), tests) in enumerate(zip(self._pieces, self._tests)):
            lanes = [f"{registers[number]}.s{n}" for n in range(4)]
            if not self.operand.is_deep:
                lanes = [f"{registers[number // 4 * 4 + n]}.s{number % 4}" for n in range(4)]
            rounded = ", ".join(ptx.call(source, "tf32", x) for x in lanes)
            place = f"{ring} + {_shuffled(source, line, along, LINE_FLOATS)}"
            with source.only_if(*tests):
                source.line(f"*(__local uint4*)({place}) = (uint4)({rounded});")
