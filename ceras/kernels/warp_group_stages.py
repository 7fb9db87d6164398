"""How operands reach local memory in the layouts that `wgmma` reads.

A line has 128 bytes. Its eight pieces are shuffled by the line's number, so that no two lines meet
in a bank. A stage has one line's worth of depth.
"""

from ceras.common.dtypes import itemsize
from ceras.kernels import ptx
from ceras.kernels.index import Index, unflatten, variable
from ceras.kernels.operands import Operand
from ceras.kernels.source import Source
from ceras.kernels.tensor_stages import Copier, Place

LINE_FLOATS = 32
LINE_HALVES = 64


def _shuffled(source: Source, line: Index, place: Index, length: int) -> str:
    twist = source.text(line % 8 * (length // 8))
    return f"{source.text(line * length)} + (({source.text(place)}) ^ ({twist}))"


class CopiedSide(Copier):
    """An operand that is used as it is: halves, which may lie either way, or prepared floats."""

    is_streamed = True

    def __init__(self, source: Source, operand: Operand, extent: int, threads: int) -> None:
        super().__init__(source, operand, extent, 128 // itemsize(operand.node.dtype), threads)
        self.is_transposed = not self.is_deep
        self.step_floats = 16 * LINE_FLOATS if self.is_transposed else 8
        """From one instruction's part of the depth to the next."""

    def places(self) -> list[Place]:
        if self.is_deep:
            return super().places()
        first, found = variable("thread", self.threads) * self.width, []
        for start in range(0, self.extent * LINE_HALVES, self.threads * self.width):
            block, along, across = unflatten(first + start, (self.extent, 64, LINE_HALVES))
            found.append(Place(across + block * LINE_HALVES, along, []))
        return found

    def offset(self, across: Index, along: Index) -> str:
        if self.is_deep:
            return _shuffled(self.source, across, along, self.depth)
        block, place = divmod(across, LINE_HALVES)
        return _shuffled(self.source, block * self.depth + along, place, LINE_HALVES)

    def mend(self, ring: str) -> None:
        """Makes the thread's own copies, which have arrived, fit to be multiplied."""

    def across(self, line: Index) -> Index:
        """The row or column that a line holds."""
        return line


class RoundedSide(CopiedSide):
    """Floats must be rounded, and lie along the depth. Each thread sees to what it has copied.

    Where they lie the other way, it copies squares of four by four, and turns them in place.
    """

    def __init__(self, source: Source, operand: Operand, extent: int, threads: int) -> None:
        super().__init__(source, operand, extent, threads)
        self.is_transposed, self.step_floats = False, 8
        thread = variable("thread", threads)
        self._pieces: list[Place] = []
        """Of four neighbours in global memory."""
        if self.is_deep:
            for start in range(0, extent * LINE_FLOATS, threads * 4):
                self._pieces.append(Place(*divmod(thread * 4 + start, LINE_FLOATS), []))
        for start in () if self.is_deep else range(0, extent * 2, threads):
            block, piece, run = unflatten(thread + start, (extent, 8, 8))
            tests = source.within(across := block * 32 + run * 4, extent)
            self._pieces += [Place(across, piece * 4 + n, tests) for n in range(4)]

    def places(self) -> list[Place]:
        return [
            Place(across, along + n, tests) if self.is_deep else Place(across + n, along, tests)
            for across, along, tests in self._pieces
            for n in range(0, 4, self.width)
        ]

    def offset(self, across: Index, along: Index) -> str:
        if self.is_deep:
            return _shuffled(self.source, across, along, LINE_FLOATS)
        # A square's lines are eight apart, so that neighbouring threads use other banks.
        (block, run, lane), (piece, nth) = unflatten(across, (2**20, 8, 4)), divmod(along, 4)
        return _shuffled(self.source, block * 32 + nth * 8 + run, piece * 4 + lane, LINE_FLOATS)

    def across(self, line: Index) -> Index:
        if self.is_deep:
            return line
        block, nth, run = unflatten(line, (2**20, 4, 8))
        return block * 32 + run * 4 + nth

    def mend(self, ring: str) -> None:
        source = self.source
        for first in range(0, len(self._pieces), 4):
            pieces = self._pieces[first : first + 4]
            with source.only_if(*pieces[0].tests):
                cells = [f"*(__local float4*)({self.place(ring, *x[:2])})" for x in pieces]
                vectors = [source.let("float4", cell) for cell in cells]
                lanes = [[f"{vector}.s{n}" for n in range(4)] for vector in vectors]
                for cell, own in zip(cells, lanes if self.is_deep else zip(*lanes)):
                    rounded = ", ".join(ptx.call(source, "tf32", x) for x in own)
                    source.line(f"{cell} = as_float4((uint4)({rounded}));")
