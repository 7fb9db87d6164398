"""Puts roots that can share a kernel into clusters."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

from ceras.compiler.roots import ALIGNED, MOST_INPUTS, Access, Reads
from ceras.graph.control import HostCall
from ceras.graph.node import Kind, Node
from ceras.graph.results import Item
from ceras.graph.sizes import typical
from ceras.graph.views import unshaped
from ceras.kernels.group import Domain
from ceras.kernels.primitives import Join

_MOST_BUFFERS = 2 * MOST_INPUTS
_MOST_COST = 800
MOST_REDUCTIONS = 9
SMALL = 1 << 18


def _domain(root: Node) -> Domain:
    if root.kind is Kind.REDUCTION:
        return Domain(*root.inputs[0].shape)
    return Domain((root.inputs[0] if root.is_a(Join) else root).size, 1, 1)


def _stands_alone(root: Node) -> bool:
    return root.kind in (Kind.SEQUENTIAL, Kind.CONTROL)


class Cluster:
    def __init__(self, number: int, first: Node) -> None:
        self.bit = 1 << number
        self.domain = _domain(first)
        self.members: list[Node] = []
        self.reads = Reads()
        self.needs: dict[Cluster, None] = {}
        """The clusters that must run first."""
        self.needed_by: dict[Cluster, None] = {}
        self.ancestors = 0
        """The bits of all that it needs, directly or not."""

    @property
    def first(self) -> Node:
        return self.members[0]

    def inputs(self) -> list[Node]:
        return [root for root in self.reads.roots if root not in self.members]

    def accepts(self, root: Node, reads: Reads) -> bool:
        if _stands_alone(self.first) or self.reads.cost + reads.cost > _MOST_COST:
            return False
        if len({root, *self.members, *self.reads.roots, *reads.roots}) > _MOST_BUFFERS:
            return False
        domain, wanted = self.domain, _domain(root)
        everything = (root, *self.members)
        if any(x.is_a(Join) for x in everything) and (domain.depth, wanted.depth) != (1, 1):
            return False
        if root.kind is Kind.REDUCTION:
            reductions = sum(member.kind is Kind.REDUCTION for member in self.members)
            fits = domain == wanted if reductions else self.first.kind is not Kind.PRODUCT
            if not fits or domain.size != wanted.size or reductions == MOST_REDUCTIONS:
                return False
            domain = wanted
        elif wanted.size not in (domain.size, domain.outer * domain.inner):
            return False

        def expected(member: Node) -> Access:
            return ALIGNED if member.size == wanted.size else domain

        accesses = [(x, access) for x, access in reads.roots.items() if x in self.members]
        if wanted.size != domain.size and not accesses:
            return False
        is_full = wanted.size == domain.size
        return all(
            access == expected(x) and (is_full or x.size == wanted.size) for x, access in accesses
        )


class Clusters:
    """The clusters of a graph, and the order that they must keep."""

    def __init__(
        self, roots: dict[Node, Reads], overwritten: dict[Node, Node], fuses: bool, is_step: bool
    ) -> None:
        """`overwritten` gives the parameter that each write in place replaces.

        In the step of a loop, a layer's maps of one size share a kernel, whatever they read.
        """
        self._overwritten, self._fuses, self._is_step = overwritten, fuses, is_step
        self._reductions: defaultdict[Domain, list[Cluster]] = defaultdict(list)
        self.all: list[Cluster] = []
        self.home: dict[Node, Cluster] = {}
        self.readers: defaultdict[Node, dict[Cluster, None]] = defaultdict(dict)
        for root, reads in roots.items():
            if root.is_a(Item):
                self.home[root] = self.home[root.inputs[0]]
                self.home[root].members.append(root)
            elif root.kind is not Kind.INPUT:
                self._place(root, reads)
        # Processes that call each other must agree on the order, whatever their shapes.
        for earlier, later in pairwise(x for x in self.all if x.first.is_a(HostCall)):
            self.require(later, [earlier])

    def require(self, later: Cluster, earlier: Iterable[Cluster]) -> None:
        gained = 0
        for cluster in earlier:
            if cluster is not later:
                later.needs[cluster] = cluster.needed_by[later] = None
                gained |= cluster.bit | cluster.ancestors
        waiting = [later]
        while waiting:
            if gained & ~(cluster := waiting.pop()).ancestors:
                cluster.ancestors |= gained
                waiting += cluster.needed_by

    def _candidates(self, root: Node, reads: Reads) -> list[Cluster]:
        """Those that make what `root` reads, largest first; then those that stream it too."""
        if root.kind is Kind.PRODUCT or _stands_alone(root) or not self._fuses:
            return []
        sources = sorted(reads.roots, key=lambda source: (-typical(source.size), -source.serial))
        makers = [self.home[source] for source in sources if source in self.home]
        domain = _domain(root)
        streams = [source for source in sources if 2 * typical(source.size) > typical(domain.size)]
        siblings = [cluster for source in streams for cluster in list(self.readers[source])[:-5:-1]]
        is_thin_product = root.kind is Kind.REDUCTION and len(sources) > len(streams) == 1
        if typical(domain.size) <= (4 * SMALL if is_thin_product else SMALL):
            siblings += self._reductions[domain][:-3:-1]
        if self._is_step and root.kind is Kind.MAP:
            siblings += [x for x in self.all[:-9:-1] if x.first.origin.layer == root.origin.layer]
        if root.kind is Kind.MAP and root.origin.is_gradient and typical(root.size) > SMALL:
            # Made in the forward pass, it would hold its memory all the while.
            siblings = [x for x in siblings if x.first.origin.is_gradient]
        # A sibling must not be made to wait for anything new.
        return makers + [
            cluster
            for cluster in siblings
            if cluster.domain == domain
            and cluster.first.kind is not Kind.PRODUCT
            and all(cluster.ancestors & maker.bit for maker in makers)
        ]

    def _place(self, root: Node, reads: Reads) -> None:
        makers = [self.home[source] for source in reads.roots if source in self.home]
        too_early = 0
        old_readers = self.readers[self._overwritten[root]] if root in self._overwritten else ()
        for earlier in (*makers, *old_readers):
            too_early |= earlier.ancestors
        candidates = (x for x in self._candidates(root, reads) if not x.bit & too_early)
        if root.size == 1:  # A counter is not worth holding up a cluster for.
            candidates = (
                x for x in candidates if all(y is x or x.ancestors & y.bit for y in old_readers)
            )
        cluster = next((x for x in candidates if x.accepts(root, reads)), None)
        if cluster is None:
            cluster = Cluster(len(self.all), root)
            self.all.append(cluster)
        if root.kind is Kind.REDUCTION and not any(
            member.kind is Kind.REDUCTION for member in cluster.members
        ):
            cluster.domain = _domain(root)
            self._reductions[cluster.domain].append(cluster)
        cluster.members.append(root)
        cluster.reads.cost += reads.cost
        for source, access in reads.roots.items():
            cluster.reads.add(source, access)
            self.readers[source][cluster] = None
        self.home[root] = cluster
        self.require(cluster, makers)

    def try_in_place(self, write: Node) -> bool:
        """Orders `write` after every reader of the value that it overwrites, if that can be."""
        writer, parameter = self.home[write], self._overwritten[write]
        is_aligned = writer.reads.roots.get(parameter, ALIGNED) == ALIGNED
        return is_aligned and self._try_as_last_reader(writer, parameter)

    def try_over_its_base(self, scatter: Node) -> bool:
        """Lets a scatter take the place of its base, and so write only the rows that change."""
        writer, (base, *others) = self.home[scatter], scatter.inputs
        base = unshaped(base)
        if base not in writer.reads.roots or base in others:
            return False
        if not self._try_as_last_reader(writer, base):
            return False
        writer.domain = Domain(others[1].size, 1, 1)
        return True

    def _try_as_last_reader(self, writer: Cluster, value: Node) -> bool:
        others = [reader for reader in self.readers[value] if reader is not writer]
        if any(reader.ancestors & writer.bit for reader in others):
            return False
        self.require(writer, others)
        return True
