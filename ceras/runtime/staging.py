"""Large uploads to a GPU, through pinned memory that several threads fill.

A driver copies ordinary memory on one thread, at a fraction of the speed of the bus.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyopencl as cl

PIECE = 1 << 22
LEAST_BYTES = 8 * PIECE
_THREADS = min(os.cpu_count() or 1, 8)


class Staging:
    def __init__(self, queue: cl.CommandQueue) -> None:
        self._queue, size = queue, 2 * _THREADS * PIECE
        self._pinned = cl.Buffer(queue.context, cl.mem_flags.ALLOC_HOST_PTR, size)
        shape = (_THREADS, 2, PIECE)
        self._slots, _ = cl.enqueue_map_buffer(
            queue, self._pinned, cl.map_flags.WRITE, 0, shape, "uint8"
        )

    def _send_share(self, memory: cl.MemoryObjectHolder, data: np.ndarray, thread: int) -> None:
        """Fills one of the thread's two slots while the other is sent."""
        sending: list[Any] = [None, None]
        for turn, start in enumerate(range(thread * PIECE, data.size, _THREADS * PIECE)):
            if sending[turn % 2]:
                sending[turn % 2].wait()
            piece = data[start : start + PIECE]
            slot = self._slots[thread, turn % 2, : piece.size]
            slot[:] = piece
            sending[turn % 2] = cl.enqueue_copy(
                self._queue, memory, slot, dst_offset=start, is_blocking=False
            )
            self._queue.flush()
        for event in filter(None, sending):
            event.wait()

    def send(self, memory: cl.MemoryObjectHolder, array: np.ndarray) -> None:
        data = array.reshape(-1).view("uint8")
        with ThreadPoolExecutor(_THREADS) as pool:
            for task in [pool.submit(self._send_share, memory, data, n) for n in range(_THREADS)]:
                task.result()
