"""Ways to rearrange a stream, whatever it carries."""

import random
from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any

_END = object()


def shuffled(items: Iterator[Any], size: int | None, seed: str) -> Iterator[Any]:
    """Draws from a buffer of `size` items, in which the next item takes the drawn one's place."""
    generator = random.Random(seed)
    buffer, draw = list(islice(items, size)), generator.random
    count = len(buffer)
    for item in items:
        place = int(draw() * count)
        yield buffer[place]
        buffer[place] = item
    generator.shuffle(buffer)
    yield from buffer


def repeated(one_pass: Callable[[int], Iterator[Any]], count: int | None) -> Iterator[Any]:
    """Without a count, it ends only if a pass is empty."""
    done = 0
    while done != count and (first := next(items := one_pass(done), _END)) is not _END:
        yield first
        yield from items
        done += 1


def windows(
    items: Iterator[Any], size: int, shift: int, stride: int, drop_remainder: bool
) -> Iterator[list[Any]]:
    span = (size - 1) * stride + 1
    held = list(islice(items, span))
    while len(held) >= (span if drop_remainder else 1):
        yield held[::stride]
        skipped = max(shift - span, 0)
        del held[:shift]
        held += islice(items, skipped, skipped + span - len(held))


def interleaved(streams: Iterator[Iterator[Any]], cycle: int, block: int) -> Iterator[Any]:
    """Takes `block` items from each of `cycle` streams in turn. An ended one is replaced."""
    if cycle == 1:
        yield from chain.from_iterable(streams)
    turns: deque[Iterator[Any] | None] = deque([None] * cycle)
    while turns:
        if (stream := turns.popleft() or next(streams, None)) is not None:
            taken = 0
            for item in islice(stream, block):
                taken += 1
                yield item
            turns.append(stream if taken == block else None)
