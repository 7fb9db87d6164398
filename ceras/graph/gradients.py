"""Reverse-mode differentiation, from graph to graph."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ceras.common.dtypes import is_float
from ceras.graph.elementwise import add, copy
from ceras.graph.node import SEVERAL, Gradients, Kind, Node, next_serial, topological
from ceras.graph.origin import originating
from ceras.graph.reductions import sum_to_shape
from ceras.graph.results import Item
from ceras.graph.views import Broadcast, zeros_like


class Shortcut(NamedTuple):
    """New nodes that give what a node gives, and have a better gradient."""

    result: Node
    skipped: list[Node]
    """The nodes that they do without, which so get no part of the gradient."""


SHORTCUTS: list[Callable[[Node], Shortcut | None]] = []


def passes_gradient(node: Node) -> bool:
    """Whether a gradient can go from `node` to its inputs. It never crosses an assignment."""
    return (is_float(node.dtype) or node.dtype == SEVERAL) and node.primitive.passes_gradient


def gradients(
    outputs: Sequence[Node],
    upstream: Sequence[Node],
    sources: Sequence[int],
    recorded: Callable[[Node], bool] = lambda node: True,
) -> list[Node | None]:
    """The gradient for each identity in `sources`, or None where it is not connected.

    Nodes that are not `recorded` are constants.
    """

    def is_open(node: Node) -> bool:
        return passes_gradient(node) and (node in added or recorded(node))

    def lost_history(node: Node) -> bool:
        is_lost = node.history and not node.inputs and node.history & wanted
        return bool(is_lost) and is_open(node)

    def take_shortcut(node: Node, gradient: Node) -> bool:
        start = next_serial()
        found = next(filter(None, (shortcut(node) for shortcut in SHORTCUTS)), None)
        old = [x for x in found.skipped if x.serial < start] if found else []
        if not found or any(x.identity in wanted or not is_open(x) for x in old):
            return False
        nodes = topological([found.result], lambda x: x.serial > start)
        for new in sorted((x for x in nodes if x.serial > start), key=lambda x: x.serial):
            added.add(new)
            order.append(new)
            if passes_gradient(new) and not active.isdisjoint(new.inputs):
                active.add(new)
        totals[found.result] = gradient
        return True

    wanted, added = frozenset(sources), set[Node]()
    order = sorted(topological(outputs, is_open), key=lambda node: node.serial)
    active: set[Node] = set()
    for node in order:
        is_source = node.identity in wanted and is_float(node.dtype)
        if (
            is_source
            or lost_history(node)
            or (is_open(node) and not active.isdisjoint(node.inputs))
        ):
            active.add(node)

    totals: dict[Node, Any] = {}
    found: dict[int, Node] = {}
    for output, seed in zip(outputs, upstream):
        if output in active:
            _accumulate(totals, output, seed)
    while order:
        if (gradient := totals.pop(node := order.pop(), None)) is None:
            continue
        if lost_history(node):
            raise RuntimeError(
                "The gradient passes through a tensor that was already computed, which dropped "
                "its history. Take the gradient before reading the tensor, applying an optimizer "
                "or leaving a `ceras.function`, or build it inside a `ceras.GradientTape`, where "
                "even a long loop keeps its history."
            )
        if node.identity in wanted:
            _accumulate(found, node.identity, gradient)
        needed = [source in active for source in node.inputs]
        if not is_open(node) or not any(needed):
            continue
        if isinstance(primitive := node.primitive, Item):
            _accumulate(totals.setdefault(node.inputs[0], {}), primitive.index, gradient)
            continue
        if primitive.kind in (Kind.PRODUCT, Kind.COMPOSITE):
            with originating(*node.origin):
                if take_shortcut(node, gradient):
                    continue
        with originating(*node.origin._replace(is_gradient=True)):
            if node.dtype == SEVERAL:
                parts = primitive.gradient_of_several(node, gradient, needed)
            elif isinstance(primitive, Broadcast):
                parts = [sum_to_shape(gradient, node.inputs[0].shape)]
            else:
                parts = primitive.needed_gradient(node, gradient, needed)
            for source, part, is_needed in zip(node.inputs, parts, needed):
                if is_needed and part is not None:
                    _accumulate(totals, source, part)
    return [found.get(identity) for identity in sources]


def _accumulate(totals: dict[Any, Node], key: Any, part: Node) -> None:
    totals[key] = add(totals[key], part) if key in totals else part


def pull_back(
    compute: Callable[[Sequence[Node]], Sequence[Node]],
    arguments: Sequence[Node],
    upstream: Mapping[int, Node],
    wanted: Sequence[int],
) -> list[Node]:
    """Computes again, and gives the gradients of the arguments numbered in `wanted`."""
    found = connected_gradients(compute, arguments, upstream, wanted)
    return [part or zeros_like(arguments[number]) for number, part in zip(wanted, found)]


def connected_gradients(
    compute: Callable[[Sequence[Node]], Sequence[Node]],
    arguments: Sequence[Node],
    upstream: Mapping[int, Node],
    wanted: Sequence[int],
) -> list[Node | None]:
    """Like `pull_back`, with None in the place of zeros."""
    start = next_serial()
    own = [copy(argument) for argument in arguments]
    outputs = compute(own)
    return gradients(
        [outputs[number] for number in upstream],
        list(upstream.values()),
        [own[number].identity for number in wanted],
        lambda node: node.serial > start,
    )


def by_input(wanted: Sequence[int], parts: Gradients, node: Node) -> Gradients:
    found = dict(zip(wanted, parts))
    return [found.get(number) for number in range(len(node.inputs))]
