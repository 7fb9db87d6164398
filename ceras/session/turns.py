"""The turns of a Python loop, found in the lazy expression that it has built.

Computed one by one, they share a plan however many there are, and free their data as they go.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from ceras.graph.node import SEVERAL, Kind, Node
from ceras.graph.results import Item
from ceras.session.storage import is_lazy

FEWEST_TURNS = 4
_NEVER_LARGE = 1 << 22
_FREE, _INLINED = (Kind.MARK, Kind.CONSTANT, Kind.INPUT), (Kind.MAP, Kind.VIEW)


class Turn(NamedTuple):
    nodes: list[Node]
    results: list[Node]
    """Those that must be stored."""
    spent: list[Node]
    """The earlier results that no later turn reads."""


def size_limit(leaves: Iterable[Node]) -> int:
    """A tensor beyond it dwarfs its sources, as pairwise differences do, and is best inlined."""
    return max(sum(leaf.size for leaf in leaves), _NEVER_LARGE)


def is_plain_view(node: Node) -> bool:
    return node.primitive.kind is Kind.VIEW and len(node.inputs) == 1


def is_worth_storing(node: Node, limit: int) -> bool:
    kind = node.primitive.kind
    if kind in _FREE or (kind in _INLINED and node.size > limit):
        return False
    return not is_plain_view(node) and node.dtype != SEVERAL


def split(nodes: Sequence[Node], fewest: int = FEWEST_TURNS) -> list[list[Node]]:
    """In the order of their creation. A part ends when a line of the loop is about to run again."""
    counts = Counter([node.site for node in nodes if node.site is not None])
    if max(counts.values(), default=0) < fewest:
        return [list(nodes)]
    parts: list[list[Node]] = [[]]
    statement: list[Node] = []
    seen: set[Hashable] = set()
    for node in sorted(nodes, key=lambda node: node.serial):
        # A primitive's results stay together.
        (parts[-1] if node.is_a(Item) and not statement else statement).append(node)
        if node.site is None:
            continue
        if counts[node.site] >= fewest:
            # What comes before the loop stays apart, so that the first turn is like the others.
            if node.site in seen or (not seen and parts[-1]):
                parts.append([])
                seen.clear()
            seen.add(node.site)
        parts[-1] += statement
        statement = []
    parts[-1] += statement
    return parts


def turns(parts: list[list[Node]], is_wanted: Callable[[Node], bool], limit: int) -> list[Turn]:
    """What each part must store for the later ones, and for whatever wants its nodes afterwards."""
    last_reader: dict[Node, int] = {}
    found = [Turn(part, [], []) for part in parts]
    for number, turn in reversed([*enumerate(found)]):
        for node in reversed(turn.nodes):
            last = len(parts) if is_wanted(node) else last_reader.get(node, number)
            if last > number and is_worth_storing(node, limit):
                turn.results.append(node)
                if last < len(parts):
                    found[last].spent.append(node)
                last = number
            for source in filter(is_lazy, node.inputs):
                last_reader[source] = max(last_reader.get(source, 0), last)
        turn.results.reverse()
    return found


def computable(nodes: Iterable[Node]) -> list[Node]:
    """Of nodes with their inputs first, those that lack a value and can get one."""
    valueless: set[Node] = set()
    found = []
    for node in filter(is_lazy, nodes):
        if node.kind is Kind.INPUT or not valueless.isdisjoint(node.inputs):
            valueless.add(node)
        else:
            found.append(node)
    return found
