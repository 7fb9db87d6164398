"""Which nodes are computed once, as roots, and which are inlined into whatever reads them."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from ceras.common.dtypes import itemsize
from ceras.graph.casts import Cast
from ceras.graph.elementwise import COSTLY, applies
from ceras.graph.indexing import Scatter
from ceras.graph.leaves import Literal
from ceras.graph.node import SEVERAL, Kind, Node, topological
from ceras.graph.sizes import typical
from ceras.graph.views import Broadcast, Pad, Slice, behind_views, unshaped
from ceras.kernels.group import Domain
from ceras.kernels.primitives import Decode

ALIGNED, SCATTERED = "aligned", "scattered"
Access = str | Domain
"""How a root is read: element for element, repeated along the depth of a domain, or otherwise."""

_INLINABLE = (Kind.CONSTANT, Kind.MAP, Kind.VIEW, Kind.LOOKUP)
_MOST_COST = 400
MOST_INPUTS = 16


@dataclass
class Reads:
    """What computing one element of a node takes."""

    roots: dict[Node, Access] = field(default_factory=dict)
    cost: int = 0

    def add(self, root: Node, access: Access) -> None:
        self.roots[root] = access if self.roots.get(root, access) == access else SCATTERED


def _repetition(node: Node) -> Access:
    """The access of a broadcast: a domain, if the repeated axes are adjacent."""
    source = node.inputs[0].shape or (1,) * node.rank
    repeated = [axis for axis in range(node.rank) if source[axis] != node.shape[axis]]
    first, stop = repeated[0], repeated[-1] + 1
    if math.prod(source[first:stop]) != 1:
        return SCATTERED
    return Domain(*map(math.prod, (node.shape[:first], node.shape[first:stop], node.shape[stop:])))


def loaded_for(operand: Node) -> Iterator[Node]:
    """The buffers that a product reads for an operand."""
    if not operand.is_a(Decode):
        yield behind_views(operand)
        return
    for node in topological([operand], lambda node: node.kind is Kind.MAP):
        source = behind_views(node.inputs[0] if node.is_a(Pad) else node)
        if node.kind is not Kind.MAP and not source.is_a(Literal):
            yield source


def _forced_roots(nodes: list[Node]) -> set[Node]:
    """Products and control flow read buffers, and at most decode them on the way."""
    forced = {node for node in nodes if node.kind not in _INLINABLE}
    for node in list(forced):
        if node.kind is Kind.PRODUCT:
            forced.update(source for operand in node.inputs for source in loaded_for(operand))
        elif node.dtype == SEVERAL:
            forced.update(map(unshaped, node.inputs))
    return forced


def _share(view: Node) -> float:
    """Of its input's elements. The parts of a split add up to 1, or to just below it."""
    return 0.9999 * typical(view.size) / typical(view.inputs[0].size) if view.is_a(Slice) else 1


def _is_sample(view: Node) -> bool:
    """Whether it takes so few elements that those had better be stored than all."""
    return _share(view) < 1 / 64


def _uses(nodes: list[Node], forced: set[Node]) -> tuple[dict[Node, float], set[Node]]:
    """How often each element of a node is read, seen through views; and those that are repeated."""
    readers: defaultdict[Node, set[Node]] = defaultdict(set)
    repeated: set[Node] = set()
    transparent = {node for node in nodes if node.primitive.kind is Kind.VIEW} - forced
    counts: dict[Node, float] = {}
    for node in reversed(nodes):
        counts[node] = sum(
            [counts[x] * _share(x) if x in transparent else 1 for x in readers[node]]
        )
        passes_on = node in repeated and node in transparent and not _is_sample(node)
        for place, source in enumerate(node.inputs):
            readers[source].add(node)
            if passes_on or node.primitive.repeats(node, place):
                repeated.add(source)
    return counts, repeated


def _widens_a_map(node: Node) -> bool:
    if not node.is_a(Cast) or (source := node.inputs[0]).kind is not Kind.MAP:
        return False
    return source.dtype in ("float16", "bfloat16") and node.dtype == "float32"


def choose_roots(nodes: list[Node], inlines: bool = True) -> dict[Node, Reads]:
    """The roots, in order, with what each reads."""
    roots = _forced_roots(nodes)
    counts, repeated = _uses(nodes, roots)
    reads: dict[Node, Reads] = {}
    tails: set[Node] = set()

    def gather_reads(node: Node) -> Reads:
        primitive, inputs = node.primitive, node.inputs
        total = Reads({}, primitive.cost if inputs else 0)
        is_repetition = type(primitive) is Broadcast and node.size != inputs[0].size
        for source in dict.fromkeys(inputs):
            if source in roots:
                accesses: dict[Node, Access] = {source: ALIGNED}
            else:
                accesses = reads[source].roots
                total.cost += reads[source].cost
            if primitive.keeps_places and not total.roots:
                total.roots.update(accesses)
                continue
            for root, access in accesses.items():
                if is_repetition and access == ALIGNED:
                    total.add(root, _repetition(node))
                else:
                    is_kept = primitive.keeps_places or node.size == 1 == root.size
                    total.add(root, access if is_kept else SCATTERED)
        if not total.roots and not node.shape and total.cost <= 2 * COSTLY:
            total.cost = 0  # Such as `1 / size`. It would be a literal if the size had no name.
        return total

    def ends_a_root(node: Node, own: Reads) -> bool:
        """Then that one's kernel stores half as much, or adds a bias once for all its readers."""
        source = unshaped(node.inputs[0])
        is_made = source in tails or source.kind in (Kind.PRODUCT, Kind.REDUCTION)
        if not (is_made and source in roots and counts[source] == counts[node.inputs[0]] == 1):
            return False
        if node.is_a(Cast):
            return itemsize(node.dtype) < itemsize(source.dtype)
        others = (x for x in own.roots if x is not source)
        is_bias = applies(node, "add") and node.inputs[1].is_a(Broadcast)
        return is_bias and all(x.kind is Kind.INPUT for x in others)

    def is_worth_storing(node: Node, own: Reads) -> bool:
        if node.kind is Kind.VIEW or not node.inputs:
            return node in repeated and _is_sample(node) and own.cost >= COSTLY
        if ends_a_root(node, own):
            tails.add(node)
        if not inlines or node in tails:
            return True
        if node in repeated:
            return own.cost >= COSTLY or any(root.kind is not Kind.INPUT for root in own.roots)
        streams = sum(2 * typical(root.size) > typical(node.size) for root in own.roots)
        return counts[node] > 1 and (own.cost >= COSTLY or streams > 1)

    def store_what_reads_the_base(scatter: Node) -> None:
        """So that the scatter can overwrite it."""
        base, *others = scatter.inputs
        base = unshaped(base)
        for x in others if base in roots else ():
            if x not in roots and base in reads[x].roots:
                roots.add(x)

    for node in nodes:
        if node.is_a(Scatter):
            store_what_reads_the_base(node)
        own = gather_reads(node)
        while len(own.roots) > MOST_INPUTS or own.cost > _MOST_COST:
            inlined = [
                x for x in node.inputs if x not in roots and reads[x].cost + len(reads[x].roots)
            ]
            if not inlined or node.kind is Kind.PRODUCT or node.dtype == SEVERAL:
                break
            roots.add(max(inlined, key=lambda x: reads[x].cost + 25 * len(reads[x].roots)))
            own = gather_reads(node)
        reads[node] = own
        if not is_worth_storing(node, own):
            continue
        if inlines and _widens_a_map(node) and node not in repeated and node not in roots:
            roots.add(node.inputs[0])  # It has the same numbers in fewer bytes.
            reads[node] = gather_reads(node)
        else:
            roots.add(node)
    return {node: gather_reads(node) for node in nodes if node in roots}
