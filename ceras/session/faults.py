"""A flag on the device for ids out of range. While it is set, no variable changes."""

from collections.abc import Mapping, Sequence

import numpy as np

from ceras.graph.elementwise import apply, as_int32, where
from ceras.graph.indexing import scatters_onto
from ceras.graph.node import Node, in_creation_order, topological
from ceras.graph.reductions import reduce
from ceras.session.storage import Cell, Value

_NO_CULPRIT = -(2**31)


def _cleared() -> Value:
    return Value((), "int32", np.zeros((), "int32"))


def _skipping_on_a_fault(scatters: set[Node], code: Node, outputs: list[Node]) -> list[Node]:
    """Such a scatter keeps the old value with no pass over it, and so can work in place."""
    rebuilt: dict[Node, Node] = {}
    for node in in_creation_order(outputs) if scatters else ():
        inputs = [rebuilt[source] for source in node.inputs]
        if node in scatters:
            inputs[1] = where(apply("eq", code, 0), inputs[1], -1)
        rebuilt[node] = node.with_inputs(inputs)
    return [rebuilt.get(node, node) for node in outputs]


class Faults:
    def __init__(self) -> None:
        self.code, self.culprit = Cell(_cleared()), Cell(_cleared())
        self.unread = False
        """Whether a plan that may have set the flag has run since it was last looked at."""
        self._codes: dict[tuple[str, str], int] = {}

    def after_check(
        self, code: Node, culprit: Node, ids: Node, count: int, what: str, advice: str
    ) -> tuple[Node, Node]:
        """The flag's two values after checking `ids`. An earlier fault stays."""
        ids = apply("max", as_int32(ids), _NO_CULPRIT + 1)
        outside = apply("or", apply("lt", ids, 0), apply("le", count, ids))
        worst = reduce("max", where(outside, ids, _NO_CULPRIT))
        is_first = apply("and", apply("eq", code, 0), apply("ne", worst, _NO_CULPRIT))
        number = self._codes.setdefault((what, advice), len(self._codes) + 1)
        return where(is_first, number, code), where(is_first, worst, culprit)

    def guard(self, code: Node, cell: Cell, old: Node, new: Node) -> Node:
        """What a plan stores in `cell`."""
        if cell in (self.code, self.culprit):
            return new
        return where(apply("eq", code, 0), new, old)

    def guarded(
        self, old: Mapping[Cell, Node], new: Mapping[Cell, Node], outputs: Sequence[Node]
    ) -> list[Node]:
        """What a plan stores in the cells of `new`, followed by its outputs."""
        if not new:
            return list(outputs)
        code = new.get(self.code) or old[self.code]
        chains = {cell: scatters_onto(old[cell], node) for cell, node in new.items()}
        checked = set(topological([code])) if any(chains.values()) else set()
        chains = {cell: x for cell, x in chains.items() if x and checked.isdisjoint(x)}
        stored = [
            x if cell in chains else self.guard(code, cell, old[cell], x) for cell, x in new.items()
        ]
        skipping = {scatter for chain in chains.values() for scatter in chain}
        return _skipping_on_a_fault(skipping, code, [*stored, *outputs])

    @property
    def messages(self) -> list[tuple[str, str]]:
        """For the codes from 1 on."""
        return list(self._codes)

    def raise_if_set(self) -> None:
        if not self.unread:
            return
        self.unread = False
        if code := int(self.code.value.on_host()):
            culprit = int(self.culprit.value.on_host())
            self.code.store(_cleared())
            what, advice = self.messages[code - 1]
            raise ValueError(
                f"{what} {culprit} is out of range. {advice} The batch that holds it, and those "
                "after it, changed no variable."
            )
