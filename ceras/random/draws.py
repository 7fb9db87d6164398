"""Streams of seeds for code that runs beside other threads: the steps of a pipeline, and loaders.

A generator that threads share gives its seeds in the order in which they happen to ask. Here a
seed is a hash of a name that says who draws: the pass, the step and the element. A pass gets its
name on the thread that begins it, so neither timing nor work that was dropped can change a seed.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

if TYPE_CHECKING:
    from ceras.random.seed_generator import SeedGenerator

Result = TypeVar("Result")
_current: ContextVar[Draws | None] = ContextVar("draws", default=None)
current_draws = _current.get
"""The stream that this thread draws from in place of the generators' states, or None."""


class Drawing:
    """Something that draws when it is iterated, such as a dataset."""

    def _seed_generators(self) -> Iterable[SeedGenerator]:
        raise NotImplementedError


def seed_generators_of(drawing: Drawing) -> Iterable[SeedGenerator]:
    """The generators that `drawing` draws from."""
    return drawing._seed_generators()  # noqa: SLF001


class Origin(NamedTuple):
    """Where a generator whose seed was given began."""

    first_seed: int
    belongs_to_steps: bool


def hashed(name: str) -> np.ndarray:
    """Two uint32."""
    return np.frombuffer(hashlib.blake2b(name.encode(), digest_size=8).digest(), "<u4")


class Draws:
    """The seeds of one piece of work, which one thread does.

    Args:
        names: What the pass has claimed from each generator; under None, from the global one.
        position: Names the pass by counts alone, so that it needs no seed to repeat.
        is_step: Whether the work is a step of a pipeline, and not a whole loader.
        place: Names the work within the pass.
    """

    __slots__ = ("_counts", "_names", "_position", "is_step", "made", "place")

    def __init__(
        self, names: dict[SeedGenerator | None, str], position: str, is_step: bool, place: str = ""
    ) -> None:
        self._names, self._position, self.is_step, self.place = names, position, is_step, place
        self._counts: dict[object, int] = {}
        self.made: list[object] = []
        """The generators that this work has made. No other thread knows them yet."""

    def part(self, name: object) -> Draws:
        return Draws(self._names, self._position, self.is_step, f"{self.place}/{name}")

    def restart(self) -> None:
        self._counts.clear()

    def count(self, key: object) -> int:
        """How often `key` has been counted here before."""
        self._counts[key] = self._counts.get(key, -1) + 1
        return self._counts[key]

    def position_of(self, step: object) -> str:
        """Names the next pass over a step that this work begins."""
        return f"{self._position}{self.place}#{self.count(step)}"

    def _name(self, generator: SeedGenerator | None, origin: Origin | None) -> str:
        if generator is None or generator in self._names:
            return self._names[generator] + self.place
        if origin is None:
            # Its seed came from whichever call made it, so only its turn in this one counts.
            if (key := ("turn", generator)) not in self._counts:
                self._counts[key] = self.count("turns")
            return f"{self._names[None]}{self.place} other {self._counts[key]}"
        shared = self._position if origin.belongs_to_steps else self._names[None]
        return f"{origin.first_seed} in {shared}{self.place}"

    def next_name(self, generator: SeedGenerator | None, origin: Origin | None = None) -> str:
        """Names the next draw from `generator`, which has an `origin` if its seed was given."""
        return f"{self._name(generator, origin)}:{self.count(generator)}"

    def claimed(self) -> Iterable[SeedGenerator | None]:
        return self._names

    def call(self, function: Callable[..., Result], *args: object) -> Result:
        token = _current.set(self)
        try:
            return function(*args)
        finally:
            _current.reset(token)

    def items(self, start: Callable[[], Iterable[Result]]) -> Iterator[Result]:
        """What `start()` yields, drawing from here. Its reader's own draws are left alone."""
        items = self.call(lambda: iter(start()))
        while batch := self.call(_at_most_one, items):
            yield batch.pop()


def _at_most_one(items: Iterator[Result]) -> list[Result]:
    for item in items:
        return [item]
    return []
