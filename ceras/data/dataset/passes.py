"""What a pass over a dataset settles when it begins, before any thread runs ahead."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple

from ceras.random.draws import Draws, current_draws
from ceras.random.seed_generator import spare_draws

is_sampling = ContextVar("is_sampling", default=False)
"""Whether a pass only looks at a few elements, and so must not shuffle, cache or start threads."""


class Pass(NamedTuple):
    """A step's source of randomness, and those of the steps before it.

    A step that is not random hands on the pass of its input.
    """

    claim: Any = None
    inputs: tuple[Pass, ...] = ()
    turns: tuple[int, ...] = ()
    """The round that each later `repeat` is in, the nearest first."""

    def of_input(self, place: int = 0) -> Pass:
        return self.inputs[place]._replace(turns=self.turns)

    def in_turn(self, turn: int) -> Pass:
        return self._replace(turns=(turn, *self.turns))

    @property
    def round(self) -> str:
        """Empty for the first, so that a later `repeat` leaves the first round as it was."""
        return "".join(f" {place}:{turn}" for place, turn in enumerate(self.turns) if turn)

    def draws(self) -> Draws:
        return self.claim.part(self.round)


Begin = Callable[[], Pass]


def sampled(look: Callable[[Draws], Any]) -> Any:
    """Calls `look`, whose passes use up no seed."""
    token, draws = is_sampling.set(True), spare_draws()
    try:
        return draws.call(look, draws)
    finally:
        is_sampling.reset(token)


def pass_names() -> Callable[[], str]:
    """Names the passes over a shuffle. They count, so equal seeds keep two shuffles in step."""
    numbers, maker = itertools.count(), current_draws()

    def name() -> str:
        draws = current_draws()
        # Several threads may run another step's function, and begin passes in any order.
        if draws is not None and draws.is_step and draws is not maker:
            return draws.position_of(numbers)
        return str(next(numbers))

    return name
