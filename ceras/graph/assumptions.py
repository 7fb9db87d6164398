"""What a trace or a plan has taken for granted about named sizes."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal, NamedTuple

from ceras.graph.origin import current_origin

if TYPE_CHECKING:
    from ceras.graph.sizes import Number

Values = Mapping[str, float]
"""A value for each name."""
Relation = Literal[">=", ">", "==", "!="]
_TESTS: dict[Relation, Callable[[float], bool]] = {
    ">=": lambda x: x >= 0,
    ">": lambda x: x > 0,
    "==": lambda x: x == 0,
    "!=": lambda x: x != 0,
}


class Assumption(NamedTuple):
    """That `number` has this relation to 0."""

    number: Number
    relation: Relation
    is_requirement: bool
    """Whether anything else is an error. Otherwise it decided a branch."""
    layer: str

    def holds_for(self, values: Values) -> bool:
        try:
            return _TESTS[self.relation](self.number.at(values))
        except ZeroDivisionError:
            return False


class Assumptions:
    """Collects, in its `with` block, every decision that rests on the value of a named size.

    Args:
        grants_requirements: Whether checks pass unless they fail at every value, as they should
            when the values are only examples.
    """

    def __init__(self, grants_requirements: bool = False) -> None:
        self.grants_requirements = grants_requirements
        self._outer: Assumptions | None = None
        self._found: dict[tuple[str, str, bool], Assumption] = {}

    def __enter__(self) -> Assumptions:
        self._outer, state.assumptions = state.assumptions, self
        return self

    def __exit__(self, *exception: object) -> None:
        state.assumptions, self._outer = self._outer, None

    def __iter__(self) -> Iterator[Assumption]:
        return iter(self._found.values())

    def hold_for(self, values: Values) -> bool:
        return all(assumption.holds_for(values) for assumption in self)

    def add(self, number: Number, relation: Relation, is_requirement: bool) -> None:
        assumption = Assumption(number, relation, is_requirement, current_origin().layer)
        self._found.setdefault((number.text, relation, is_requirement), assumption)


class _State(threading.local):
    assumptions: Assumptions | None = None
    compares_formulas = False


state = _State()


def assume(number: Number, relation: Relation, is_requirement: bool = False) -> None:
    if state.assumptions is not None:
        state.assumptions.add(number, relation, is_requirement)


@contextmanager
def comparing_formulas() -> Iterator[None]:
    """A block in which sizes are equal, hashed and shown by their formulas, not by their values.

    The compiler works in one: sizes that merely coincide must not make it take a shortcut.
    """
    previous, state.compares_formulas = state.compares_formulas, True
    try:
        yield
    finally:
        state.compares_formulas = previous
