"""How an operand goes from global memory, through local memory, to a tensor core's registers.

A stage holds 64 bytes of depth: 16 floats for TF32, or 32 values of half precision.
"""

from functools import cached_property
from typing import NamedTuple

from ceras.common.dtypes import itemsize
from ceras.kernels import ptx
from ceras.kernels.formulas import register_type
from ceras.kernels.index import ZERO, Index, variable
from ceras.kernels.operands import Operand
from ceras.kernels.source import Source

THREADS = 128
STAGE_FLOATS = 16


class Place(NamedTuple):
    """Of a vector that a thread copies, if the tests hold."""

    across: Index
    along: Index
    tests: list[str]


class Copier:
    """Fetches `extent` rows or columns of an operand into local memory, and does not wait."""

    is_streamed = False
    """Whether copies pass the first cache by."""

    def __init__(
        self, source: Source, operand: Operand, extent: int, depth: int, threads: int = THREADS
    ) -> None:
        self.source, self.operand, self.extent, self.depth = source, operand, extent, depth
        self.threads, self.element_bytes = threads, itemsize(operand.node.dtype)
        self.element = "float" if self.element_bytes == 4 else "ushort"
        self.is_deep = operand.is_deep
        """Whether neighbours along the depth are neighbours in local memory."""

    def offset(self, across: Index, along: Index) -> str:
        """In elements."""
        raise NotImplementedError

    def place(self, ring: str, across: Index, along: Index) -> str:
        return f"(__local {self.element}*){ring} + {self.offset(across, along)}"

    @cached_property
    def width(self) -> int:
        widths = (4,) if self.element_bytes == 4 else (8, 4, 2)
        is_alike = self.is_deep == self.operand.is_deep
        return next(filter(self.operand.has_vectors, widths), 1) if is_alike else 1

    def places(self) -> list[Place]:
        size, first, found = self.extent * self.depth, variable("thread", self.threads), []
        for start in range(0, size, self.threads * self.width):
            number = first * self.width + start
            slow, fast = divmod(number, self.depth if self.is_deep else self.extent)
            across, along = (slow, fast) if self.is_deep else (fast, slow)
            found.append(Place(across, along, self.source.within(number, size)))
        return found

    def fetch(
        self, ring: str, batch: Index, corner: Index, first: Index, wanted: str = "1"
    ) -> None:
        source, operand, width = self.source, self.operand, self.width
        size = width * self.element_bytes
        for across, along, is_in_tile in self.places():
            place = self.place(ring, across, along)
            node, index, bounds = operand.address(batch, corner + across, first + along)
            tests = [wanted, *(test for bound in bounds for test in source.within(*bound))]
            exists = " & ".join(f"({test})" for test in tests)
            with source.only_if(*is_in_tile):
                if operand.is_decoded:
                    value = source.let(register_type(operand.node.dtype, width), "0")
                    with source.only_if(exists):
                        element = batch, corner + across, first + along
                        source.line(f"{value} = {operand.decoded(source, *element, width)};")
                    source.line(self._put(place, value, width))
                    continue
                pointer = source.pointer(operand.group.inputs[node], node.dtype)
                at = f"{pointer} + ({source.text(index)})"
                if size >= 4:
                    name = "stream16" if size == 16 and self.is_streamed else f"copy{size}"
                    ptx.run(source, name, place, at, exists)
                else:
                    source.line(f"*({place}) = {exists} ? *(__global const ushort*)({at}) : 0;")

    def _put(self, place: str, value: str, width: int) -> str:
        """The line that stores a register in local memory."""
        n, dtype = str(width) * (width > 1), self.operand.node.dtype
        if dtype == "float16":
            return f"vstore_half{n}_rte({value}, 0, (__local half*)({place}));"
        value = f"convert_ushort{n}(as_uint{n}({value}) >> 16)" if dtype == "bfloat16" else value
        return f"*(__local {self.element}{n}*)({place}) = {value};"


class Side(Copier):
    """One operand's part of each stage, laid out as it is in global memory. This form is TF32's.

    Within a stage, any order of the depth gives the same sum, and any order of a warp's rows can be
    undone at the end. So each thread takes the values that one vector load gives it.
    """

    stage_depth = STAGE_FLOATS

    def __init__(
        self, source: Source, operand: Operand, extent: int, warps: int, start: int
    ) -> None:
        """`start` counts the rows of the stage that come before this operand's."""
        super().__init__(source, operand, extent, self.stage_depth)
        self.start = start * self.depth
        self.count = extent // warps // 8
        """How many rows or columns a thread holds."""

    @property
    def _packed(self) -> int:
        """How many neighbouring rows or columns a thread holds."""
        return 1 if self.operand.is_deep else min(self.count, 4)

    def offset(self, across: Index, along: Index) -> str:
        text = self.source.text
        if self.operand.is_deep:
            return text(across * self.depth + along + self.start)
        # Threads that read different depths of one column must not meet in a bank.
        twist = along // 4 % (min(self.extent, 32) // 8) * 8
        return f"{text(along * self.extent + self.start)} + (({text(across)}) ^ ({text(twist)}))"

    def across(self, warp: Index, own: Index | int, group: Index) -> Index:
        """The row or column that is number `own` of the threads in one of a warp's eight groups."""
        run, place = divmod(ZERO + own, self._packed)
        return warp * (8 * self.count) + (run * 8 + group) * self._packed + place

    def take(self, ring: str, warp: Index, group: Index, member: Index) -> list[list[str]]:
        """For each of a thread's rows or columns, its four registers along the depth."""
        width = 4 if self.operand.is_deep else self._packed
        c_type = register_type("float32", width)

        def vector(own: int, along: int) -> list[str]:
            place = self.place(ring, self.across(warp, own, group), member * 4 + along)
            name = self.source.let(c_type, f"*(__local {c_type}*)({place})")
            lanes = (name + f".s{i}" * (width > 1) for i in range(width))
            return [self.source.let("uint", ptx.call(self.source, "tf32", lane)) for lane in lanes]

        if self.operand.is_deep:
            return [vector(own, 0) for own in range(self.count)]
        by_depth = [
            [x for own in range(0, self.count, width) for x in vector(own, along)]
            for along in range(4)
        ]
        return [list(values) for values in zip(*by_depth)]


class HalfSide(Side):
    """For float16 and bfloat16, which `ldmatrix` hands out in either layout."""

    stage_depth = 2 * STAGE_FLOATS
    _packed = 1

    def offset(self, across: Index, along: Index) -> str:
        is_deep, text = self.operand.is_deep, self.source.text
        line, place, length = (
            (across, along, self.depth) if is_deep else (along, across, self.extent)
        )
        # The eight lines that one matrix comes from must lie in different banks.
        pieces = min(length // 8, 8)
        twist = line // (8 // pieces) % pieces * 8
        return f"{text(line * length + self.start)} + (({text(place)}) ^ ({text(twist)}))"

    def take(self, ring: str, warp: Index, group: Index, member: Index) -> list[list[str]]:
        name = "matrices" if self.operand.is_deep else "transposes"
        # Each thread of the warp gives the address of one line of one of four matrices.
        lane = variable("thread", THREADS) % 32
        line, along = (lane % 8, lane // 8 * 8) if self.operand.is_deep else (ZERO, lane)
        places = (
            self.place(ring, self.across(warp, own, line), along) for own in range(self.count)
        )
        vectors = [self.source.let("uint4", ptx.call(self.source, name, place)) for place in places]
        return [[f"{vector}.s{i}" for i in range(4)] for vector in vectors]
