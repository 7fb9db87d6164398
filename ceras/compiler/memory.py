"""Scratch buffers. Values that are never alive together share one."""

import math
from typing import NamedTuple

from ceras.common import dtypes
from ceras.compiler.plan import ALIGNMENT, SharedBuffer, Slot, Tenant
from ceras.graph.assumptions import Values
from ceras.graph.node import Node
from ceras.graph.sizes import is_named, text_of, typical
from ceras.kernels.target import rounded_up

_LEAST_EXACT = 1 << 20
LEAST_DIVIDED = 1 << 29
"""Where scratch takes so many bytes, a large buffer holds several smaller values at a time."""
_MOST_REGIONS, _WORTH_DIVIDING = 512, 0.97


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


class _Stay(NamedTuple):
    start: int
    stop: int
    life: int
    """A bit for each moment at which the slot is in use."""
    slot: Slot


class _Buffer:
    def __init__(self, capacity: int) -> None:
        self.capacity, self.busy = capacity, 0
        self.stays: list[_Stay] = []

    def gap(self, size: int, life: int, may_share: bool) -> int | None:
        """Where so many bytes are free for that long, if anywhere."""
        if not self.busy & life:
            return 0
        if not may_share:
            return None
        start = 0
        for stay in sorted((x for x in self.stays if x.life & life), key=lambda x: x.start):
            if start + size <= stay.start:
                break
            start = max(start, rounded_up(stay.stop, ALIGNMENT))
        return start if start + size <= self.capacity else None

    def shared(self) -> SharedBuffer:
        raised = [x for x in self.stays if x.start]
        crowded = [x for x in self.stays if x.start or any(x.life & y.life for y in raised)]
        crowded.sort(key=lambda x: x.start)
        tenants = [
            Tenant(x.slot, tuple(y.slot.number for y in crowded[:place] if x.life & y.life))
            for place, x in enumerate(crowded)
        ]
        numbers = {x.slot.number for x in crowded}
        slots = [x.slot for x in self.stays if x.slot.number not in numbers]
        # At other values of their names, smaller slots may need more than the first.
        sizes = {text_of(x.size): x.size for x in slots if is_named(x.size)}
        plain = max((x.size for x in slots if not is_named(x.size)), default=0)
        largest = self.stays[0].slot.size
        return SharedBuffer(largest, (plain, *sizes.values()), [x.number for x in slots], tenants)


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
        """Largest first. From the largest slot down, each gets the smallest one with room."""
        slots = sorted(self._slots, key=lambda slot: -typical(slot.size))
        whole = self._assigned(slots, reuses, math.inf)
        total = sum(buffer.capacity for buffer in whole)
        if reuses and total >= LEAST_DIVIDED:
            divided = self._assigned(slots, reuses, total / _MOST_REGIONS)
            if sum(buffer.capacity for buffer in divided) < total * _WORTH_DIVIDING:
                return [buffer.shared() for buffer in divided]
        return [buffer.shared() for buffer in whole]

    def _assigned(self, slots: list[Slot], reuses: bool, least_region: float) -> list[_Buffer]:
        buffers: list[_Buffer] = []
        for slot in slots:
            life = (1 << self._ends.get(slot.number, len(self._slots))) - (1 << slot.number)
            size = typical(slot.size)
            for buffer in reversed(buffers) if reuses else ():
                if (start := buffer.gap(size, life, size >= least_region)) is not None:
                    break
            else:
                buffers.append(buffer := _Buffer(size))
                start = 0
            buffer.stays.append(_Stay(start, start + size, life, slot))
            buffer.busy |= life
        return buffers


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
