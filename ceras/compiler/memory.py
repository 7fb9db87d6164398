"""Scratch buffers. Values that are never alive together share one."""

from ceras.common import dtypes
from ceras.compiler.plan import SharedBuffer, Slot
from ceras.graph.assumptions import Values
from ceras.graph.node import Node
from ceras.graph.sizes import is_named, text_of, typical

_LEAST_EXACT = 1 << 20


def byte_size(node: Node) -> int:
    return node.size * dtypes.itemsize(node.dtype)


def size_class(size: int) -> int:
    """Four sizes for each power of two, so that a buffer also fits slightly larger values."""
    step = max(1 << max(size.bit_length() - 3, 0), 256)
    return max(-(-size // step), 1) * step


def room_for(buffer: SharedBuffer, values: Values) -> int:
    """Rounded up, so that other plans and sizes can use it too, unless it is large and as usual."""
    needed = buffer.size_at(values)
    is_exact = needed == typical(buffer.size) and needed >= _LEAST_EXACT
    return needed if is_exact else size_class(needed)


class Scratch:
    """Gives each value a slot of its own, and notes from when to when that is in use."""

    def __init__(self) -> None:
        self._slots: list[Slot] = []
        self._ends: dict[int, int] = {}
        """For each slot's number, how many there were when it was released."""

    def take(self, node: Node, copies: int = 1) -> Slot:
        self._slots.append(Slot("scratch", len(self._slots), byte_size(node) * copies))
        return self._slots[-1]

    def release(self, slot: Slot) -> None:
        self._ends[slot.number] = len(self._slots)

    def buffers(self, reuses: bool) -> list[SharedBuffer]:
        """Largest first. From the largest slot down, each gets the smallest one that is free."""
        tenants: list[list[Slot]] = []
        busy: list[int] = []
        """For each buffer, a bit for each moment at which it is in use."""
        for slot in sorted(self._slots, key=lambda slot: -typical(slot.size)):
            life = (1 << self._ends.get(slot.number, len(self._slots))) - (1 << slot.number)
            free = (n for n in reversed(range(len(busy) * reuses)) if not busy[n] & life)
            if (place := next(free, len(busy))) == len(busy):
                tenants.append([])
                busy.append(0)
            tenants[place].append(slot)
            busy[place] |= life
        return [*map(_shared_by, tenants)]


def _shared_by(slots: list[Slot]) -> SharedBuffer:
    # At other values of their names, smaller slots may need more than the first.
    sizes = {text_of(x.size): x.size for x in slots if is_named(x.size)}
    plain = max((x.size for x in slots if not is_named(x.size)), default=0)
    return SharedBuffer(slots[0].size, (plain, *sizes.values()), [x.number for x in slots])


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
