"""Spreading the calls of `map` over threads."""

import threading
import time
from collections.abc import Iterator
from itertools import islice
from typing import Any

from ceras.common.cores import core_count
from ceras.data.background import prefetched, results_in_order
from ceras.data.dataset.mapping import Mapper
from ceras.random.draws import Draws

AUTOTUNE = -1
"""Leaves a number of threads, or the size of a buffer, to ceras."""
_TIMED_CALLS = 7
_SECONDS_FOR_A_THREAD = 4e-4
"""Quicker calls lose more to the interpreter's lock than threads gain."""


def mapped(mapper: Mapper, items: Iterator[Any], draws: Draws, calls: int | None) -> Iterator[Any]:
    """The results in order. The first calls show whether threads would help, and are safe."""
    from concurrent.futures import ThreadPoolExecutor

    def call(numbered: tuple[int, Any]) -> Any:
        return mapper(numbered[1], draws.part(numbered[0]))

    elements, seconds = enumerate(items), []
    for element in islice(elements, _TIMED_CALLS if calls == AUTOTUNE else 1):
        start = time.perf_counter()
        result = call(element)
        seconds.append(time.perf_counter() - start)
        yield result
    if calls == AUTOTUNE:
        calls = core_count() if min(seconds, default=0) > _SECONDS_FOR_A_THREAD else 1
    if calls is None or calls == 1 or mapper.assigns:
        yield from map(call, elements)
    else:
        pool = ThreadPoolExecutor(calls, "ceras-map")
        yield from results_in_order(pool, call, elements, 2 * calls)


def read_ahead(streams: Iterator[Iterator[Any]], calls: int, block: int) -> Iterator[Iterator[Any]]:
    """Gives each stream a thread. At most `calls` of them work at a time."""
    turn = threading.Semaphore(core_count() if calls == AUTOTUNE else calls)

    def in_turn(stream: Iterator[Any]) -> Iterator[Any]:
        while True:
            with turn:
                items = list(islice(stream, 1))
            if not items:
                return
            yield items[0]

    return (prefetched(in_turn(stream), 2 * block) for stream in streams)
