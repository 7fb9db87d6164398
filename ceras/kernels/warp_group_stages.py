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

    def across(self, line: Index) -> Index:
        """The row or column that a line holds."""
        return line


class FragmentSide(CopiedSide):
    """A first operand of floats. It is copied as it lies, and rounded on its way to registers."""

    def places(self) -> list[Place]:
        return Copier.places(self)

    def offset(self, across: Index, along: Index) -> str:
        if self.is_deep:
            return super().offset(across, along)
        text = self.source.text
        return f"{text(along * self.extent)} + (({text(across)}) ^ ({text(along % 4 * 8)}))"

    def across(self, line: Index) -> Index:
        """A thread's two rows are neighbours, where one load can then give both."""
        warp, lower, octet = unflatten(line, (2**20, 2, 8))
        return line if self.is_deep else warp * 16 + octet * 2 + lower

    def take(self, ring: str, top: Index, step: int) -> list[str]:
        """The four registers of a thread, for the 16 rows of its warp and 8 of the depth."""
        source, lane = self.source, variable("thread", self.threads) % ptx.WARP
        if self.is_deep:
            place = self.place(ring, top + lane % 16, lane // 16 * 4 + step * 8)
            vector = source.let("float4", f"as_float4({ptx.call(source, 'matrices', place)})")
        else:
            places = (
                self.place(ring, top + lane // 4 * 2, lane % 4 + step * 8 + x) for x in (0, 4)
            )
            pairs = ", ".join(f"*(__local float2*)({place})" for place in places)
            vector = source.let("float4", f"(float4)({pairs})")
        return [source.let("uint", ptx.call(source, "tf32", f"{vector}.s{n}")) for n in range(4)]


class RoundedSide:
    """A second operand of floats. It must lie along the depth, so registers round and turn it."""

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
