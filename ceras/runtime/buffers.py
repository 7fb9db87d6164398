"""A device's memory: a pool of buffers, and the scratch that all plans share."""

import itertools
import weakref
from collections.abc import Callable, Sequence

import pyopencl as cl
import pyopencl.tools

from ceras.runtime.device import Device, MemoryInfo, OutOfMemoryError

_serials = itertools.count()


class DeviceBuffer:
    __slots__ = ("memory", "serial", "size")

    def __init__(self, memory: cl.MemoryObjectHolder, size: int) -> None:
        self.memory, self.size, self.serial = memory, size, next(_serials)


class Regions(list[DeviceBuffer]):
    """Parts of the scratch buffers. It is emptied with those, which it would keep alive."""


class Buffers:
    def __init__(self, device: Device, queue: cl.CommandQueue, finish: Callable[[], None]) -> None:
        self._device, self._finish = device, finish
        # Six leading bits waste at most 2%. This allocator finds a lack of memory at once.
        self._pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue), 6)
        self._scratch: list[DeviceBuffer] = []
        self._regions = weakref.WeakValueDictionary[int, Regions]()
        self._peak = 0

    def _refusal(self, needed: int) -> OutOfMemoryError:
        device, in_use = self._device, self._pool.active_bytes
        return OutOfMemoryError(
            f"Out of memory: {needed / 2**20:,.1f} MiB more is needed, but {in_use / 2**20:,.1f} "
            f"of the {device.memory / 2**20:,.1f} MiB of {device.name} is in use."
        )

    def allocate(self, size: int) -> DeviceBuffer:
        device, pool = self._device, self._pool
        if size > device.largest_buffer:
            raise OutOfMemoryError(
                f"Out of memory: a tensor needs {size / 2**20:,.1f} MiB, but {device.name} allows "
                f"{device.largest_buffer / 2**20:,.1f} MiB in one buffer."
            )
        # A CPU's driver never refuses: the system would kill the process later.
        if pool.active_bytes + size > device.memory:
            raise self._refusal(size)
        try:
            buffer = DeviceBuffer(pool.allocate(max(size, 1)), size)
        except cl.Error as error:
            raise self._refusal(size) from error
        self._peak = max(self._peak, pool.active_bytes)
        # Sizes that never come again would stay in the pool for ever.
        if pool.managed_bytes > min(self._peak * 3 // 2 + (1 << 24), device.memory):
            pool.free_held()
        return buffer

    def scratch(self, sizes: Sequence[int], roomy: Sequence[int]) -> list[DeviceBuffer]:
        """Buffers of at least `sizes`, largest first. Plans take turns, so they can share them.

        While memory is plentiful, new ones have the `roomy` sizes and keep serving earlier plans.
        """
        held = [buffer.size for buffer in self._scratch]
        if any(size > room for size, room in itertools.zip_longest(sizes, held, fillvalue=-1)):
            wanted = [*map(max, itertools.zip_longest(roomy, held, fillvalue=0))]
            self._finish()
            self.clear()
            if self._pool.active_bytes + sum(wanted) > self._device.memory // 2:
                wanted = list(sizes)
            if self._pool.active_bytes + sum(wanted) > self._device.memory:
                raise self._refusal(sum(wanted))
            self._scratch = [*map(self.allocate, wanted)]
        return self._scratch

    def regions(self, wanted: Sequence[Sequence[range]]) -> Regions:
        """For each scratch buffer in turn, the sub-buffers with these bytes."""
        regions = self._regions[next(_serials)] = Regions()
        for buffer, parts in zip(self._scratch, wanted):
            for part in parts:
                whole = cl.Buffer.from_int_ptr(buffer.memory.int_ptr)
                regions.append(DeviceBuffer(whole.get_sub_region(part.start, len(part)), len(part)))
        return regions

    def is_scratch(self, buffers: list[DeviceBuffer]) -> bool:
        return buffers is self._scratch

    def clear(self) -> None:
        """Gives the scratch and the idle buffers back to the driver."""
        for regions in [*self._regions.values()]:
            regions.clear()
        self._scratch.clear()
        self._scratch = []
        self._pool.free_held()

    def reset_peak(self) -> None:
        self._peak = self._pool.active_bytes

    def info(self) -> MemoryInfo:
        scratch = sum(buffer.size for buffer in self._scratch)
        active, idle = self._pool.active_bytes, self._idle_bytes()
        return MemoryInfo(self._device.memory, active - scratch, idle + scratch, self._peak)

    def _idle_bytes(self) -> int:
        """Not counting what buffers in use are rounded up by, when there are no others."""
        pool = self._pool
        return pool.managed_bytes - pool.active_bytes if pool.held_blocks else 0
