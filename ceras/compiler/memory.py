"""Scratch buffers, reused once what they hold is dead."""

from ceras.common import dtypes
from ceras.compiler.plan import Slot
from ceras.graph.node import Node
from ceras.graph.sizes import is_named, text_of, typical


def byte_size(node: Node) -> int:
    return node.size * dtypes.itemsize(node.dtype)


def size_class(size: int) -> int:
    """Four sizes for each power of two, so that a buffer also fits slightly larger values."""
    step = max(1 << max(size.bit_length() - 3, 0), 256)
    return max(-(-size // step), 1) * step


class Scratch:
    def __init__(self, reuses: bool = True) -> None:
        self._reuses = reuses
        self.slots: list[Slot] = []
        self._usual: list[int] = []
        """Each slot's size at the typical values of its names."""
        self._free: list[Slot] = []

    def take(self, node: Node, copies: int = 1) -> Slot:
        size = byte_size(node) * copies
        size = size if is_named(size) else size_class(size)
        usual = size_class(typical(size))
        # Of equal buffers, the one freed last is the likeliest to be in a cache.
        fitting = [x for x in reversed(self._free) if usual <= self._usual[x.number] <= 4 * usual]
        if fitting:
            slot = min(fitting, key=lambda slot: self._usual[slot.number])
            self._free.remove(slot)
            if is_named(size) or is_named(slot.size):
                slot.other_sizes[text_of(size)] = size
            return slot
        self._usual.append(usual)
        self.slots.append(Slot("scratch", len(self.slots), size))
        return self.slots[-1]

    def release(self, slot: Slot) -> None:
        if self._reuses:
            self._free.append(slot)


class ChunkedScratch(Scratch):
    """For a loop kernel: a copy for each work-group, which no other value reuses meanwhile."""

    def __init__(self, whole: Scratch, chunks: int) -> None:
        self._whole, self._chunks = whole, chunks
        self.chunk_sizes: dict[Slot, int] = {}

    def take(self, node: Node, copies: int = 1) -> Slot:
        slot = self._whole.take(node, copies * self._chunks)
        self.chunk_sizes[slot] = node.size
        return slot

    def release(self, slot: Slot) -> None:
        pass
