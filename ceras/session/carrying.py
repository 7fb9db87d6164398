"""Tensors that a loop carries from one read to the next, such as a decoder's cache.

A read computes them in passing, and the next would compute them all again. Once that has happened,
reads store each live tensor that builds on such work. It keeps its history for `ceras.grad` until
the loop has piled up too much of that.
"""

from __future__ import annotations

import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ceras.compiler.memory import byte_size
from ceras.graph.marks import VariableRead
from ceras.graph.node import Node, topological
from ceras.session.expression import Expression
from ceras.session.handles import Handle
from ceras.session.storage import is_lazy
from ceras.session.turns import (
    FEWEST_TURNS,
    computable,
    is_plain_view,
    is_worth_storing,
    size_limit,
)

MOST_HISTORY_BYTES = 1 << 25
_MOST_HISTORY_NODES = 1 << 16
_RECENT_READS = 3
"""Only those that store something count."""


@dataclass(eq=False)
class Read:
    """Its figures include those of the reads that it builds on."""

    earlier: Read | None = None
    depth: int = 0
    nodes: int = 0
    data_bytes: int = 0
    stored: list[weakref.ref[Handle]] = field(default_factory=list)

    @property
    def holds_too_much(self) -> bool:
        is_large = self.data_bytes > MOST_HISTORY_BYTES or self.nodes > _MOST_HISTORY_NODES
        return is_large and self.depth >= FEWEST_TURNS

    def all_stored(self) -> Iterator[Handle]:
        read: Read | None = self
        while read:
            yield from filter(None, (reference() for reference in read.stored))
            read = read.earlier


def bytes_of_dead_data(nodes: Iterable[Node], handle_of: Callable[[Node], Handle | None]) -> int:
    """Of the arrays that these nodes read, and that neither a tensor nor a variable holds."""
    readers = (node for node in nodes if type(node.primitive) is not VariableRead)
    data = {x for node in readers for x in node.inputs if x.payload and not x.inputs}
    return sum(byte_size(x) for x in data if handle_of(x) is None)


def _is_worth_keeping(node: Node, limit: int) -> bool:
    """A view is, if the tensor that it shows has no value, and perhaps no handle either."""
    shown = node
    while is_lazy(shown) and is_plain_view(shown):
        shown = shown.inputs[0]
    return is_lazy(shown) and node.size <= max(shown.size, limit) and is_worth_storing(shown, limit)


class Carrying:
    def __init__(self, handle_of: Callable[[Node], Handle | None]) -> None:
        self._handle_of = handle_of
        self._recent: deque[Read] = deque(maxlen=_RECENT_READS)
        self._stored: deque[list[tuple[weakref.ref[Handle], weakref.ref[Node]]]] = deque(
            maxlen=_RECENT_READS
        )

    def _is_carried(self, node: Node) -> bool:
        read = node.computed_in
        return read is not None and (node.payload is None or read in self._recent)

    @property
    def is_under_way(self) -> bool:
        return any(node() for pairs in self._stored for _, node in pairs)

    def begins_with(self, expression: Expression) -> bool:
        return any(map(self._is_carried, expression.nodes))

    def companions(self, outputs: Sequence[Node], young: Sequence[Handle]) -> list[Handle]:
        """The live tensors to store with `outputs`. `young` were made since the last read."""
        carried: set[Node] = set()
        nodes = topological([*outputs, *(x.node for x in young)], is_lazy)
        for node in nodes:
            if self._is_carried(node) or not carried.isdisjoint(node.inputs):
                carried.add(node)
        limit, live = size_limit(x for x in nodes if x.payload), {x.node: x for x in young}
        handles = (live.get(x) or self._handle_of(x) for x in computable(nodes) if x in carried)
        found = (x for x in handles if x and _is_worth_keeping(x.node, limit))
        return sorted(found, key=lambda handle: handle.node.serial)

    def note(self, expression: Expression, is_recorded: Callable[[Node], bool]) -> Read:
        """Marks what `expression` has computed, other than for a gradient tape."""
        earlier = {node.computed_in for node in expression.leaves} - {None}
        last = max(earlier, key=lambda read: read.depth, default=Read())
        read = Read(last, last.depth + 1, last.nodes + len(expression.computed), last.data_bytes)
        limit = size_limit(expression.leaves)
        for node in expression.computed:
            if is_worth_storing(node, limit) and not is_recorded(node):
                node.computed_in = read
        read.data_bytes += bytes_of_dead_data(expression.computed, self._handle_of)
        return read

    def keep(self, read: Read, handles: Sequence[Handle]) -> None:
        """These have just been stored. What the loop has let go of keeps its history alone."""
        for pairs in self._stored:
            for holder, reference in pairs:
                if holder() is None and (node := reference()) and node.inputs:
                    node.payload = None
        for handle in handles:
            handle.node.computed_in = read
        read.stored = [*map(weakref.ref, handles)]
        self._recent.append(read)
        self._stored.append([(weakref.ref(x), weakref.ref(x.node)) for x in handles])
