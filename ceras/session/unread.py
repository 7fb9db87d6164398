"""The live tensors that have not been computed. No read looks at all of them."""

import weakref
from collections import deque
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ceras.common.weak import WeakKeys, WeakValues
from ceras.graph.gradients import passes_gradient
from ceras.graph.marks import VariableRead
from ceras.graph.node import Node, topological
from ceras.session.handles import Handle
from ceras.session.storage import is_lazy, is_trainable

_DEEPEST_IDLE_CHAIN = 256


class _Sources(NamedTuple):
    """The identities of the variables behind a node."""

    variables: frozenset[int]
    weights: frozenset[int]
    """The trainable ones that its gradient reaches."""
    depth: int


class Unread:
    def __init__(self) -> None:
        self._all: WeakValues[int, Handle] = WeakValues()
        self._young: deque[weakref.ref[Handle]] = deque()
        """Most die at once, and to be told of that would cost more than making them."""
        self._unfiled: WeakValues[int, Handle] = WeakValues()
        self._filed: dict[frozenset[int], WeakValues[int, Handle]] = {}
        """By the variables whose assignment outdates them."""
        self._sources: WeakKeys[Node, _Sources] = WeakKeys()

    def add(self, handle: Handle) -> None:
        self._young.append(weakref.ref(handle))

    def _taken(self) -> list[Handle]:
        """Other threads may add to them meanwhile."""
        references = [self._young.popleft() for _ in range(len(self._young))]
        return [handle for reference in references if (handle := reference())]

    def take_young(self) -> list[Handle]:
        """Those that were made since this was last asked."""
        for handle in (young := self._taken()):
            self._all[id(handle)] = self._unfiled[id(handle)] = handle
        return [handle for handle in young if handle.stored is None]

    def all(self) -> list[Handle]:
        for handle in self._all.values():
            if handle.stored is not None:
                self._all.discard(id(handle))
        self._young.extend(map(weakref.ref, young := self._taken()))
        return [x for x in (*self._all.values(), *young) if x.stored is None]

    def outdated(self, assigned: Collection[int]) -> list[Handle]:
        """Those that would keep old values, or an ever longer chain of nodes, alive.

        A tensor whose weights all still stand may yet be asked for their gradient, and stays.
        """
        found = [x for x in self._unfiled.values() if x.node.inputs]
        self._unfiled.clear()
        found = self._file_unless_outdated(found, assigned)
        for identities, handles in list(self._filed.items()):
            if not handles or not identities.isdisjoint(assigned):
                found += self._filed.pop(identities).values()
        return sorted((x for x in found if x.node.inputs), key=lambda x: x.node.serial)

    def _file_unless_outdated(
        self, handles: list[Handle], assigned: Collection[int]
    ) -> list[Handle]:
        bits: dict[int, int] = {}

        def mask_of(identities: Iterable[int]) -> int:
            return sum(bits.setdefault(identity, 1 << len(bits)) for identity in identities)

        def identities_in(mask: int) -> frozenset[int]:
            return frozenset(identity for identity, bit in bits.items() if mask & bit)

        masks: dict[Node, tuple[int, int, int]] = {}
        nodes = (handle.node for handle in handles)
        for node in topological(nodes, lambda x: is_lazy(x) and x not in self._sources):
            if known := self._sources.get(node):
                variables, weights, depth = mask_of(known[0]), mask_of(known[1]), known.depth
            else:
                variables, depth = 0, 0
                weights = mask_of(filter(is_trainable, node.history or ()))
                for source in node.inputs if is_lazy(node) else ():
                    theirs = masks[source]
                    variables, weights = variables | theirs[0], weights | theirs[1]
                    depth = max(depth, theirs[2])
                if not passes_gradient(node):
                    weights = 0
                if type(node.primitive) is VariableRead:
                    variables |= (own := mask_of([node.identity]))
                    weights = own * is_trainable(node.identity)
            masks[node] = variables, weights, depth + (not known)
        changed, outdated = mask_of(x for x in assigned if x in bits), []
        for handle in handles:
            variables, weights, depth = masks[handle.node]
            is_idle = not weights and depth > _DEEPEST_IDLE_CHAIN
            if is_idle or (weights or variables) & changed:
                outdated.append(handle)
                continue
            sources = _Sources(identities_in(variables), identities_in(weights), depth)
            self._sources[handle.node] = sources
            if trigger := sources.weights or sources.variables:
                self._filed.setdefault(trigger, WeakValues())[id(handle)] = handle
        return outdated
