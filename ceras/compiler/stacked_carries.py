"""A state that each turn of a loop takes apart and stacks again is carried in its parts.

A decoder's cache is such a stack of all layers' keys and values. Each part is updated in place.
"""

import itertools
from collections.abc import Callable, Sequence

from ceras.compiler.simplify import simplify
from ceras.graph import views
from ceras.graph.control import While
from ceras.graph.graph import ClosedGraph
from ceras.graph.joining import Concatenate, concatenate
from ceras.graph.leaves import parameter_like
from ceras.graph.node import Node
from ceras.graph.results import results_of


class _Stack:
    """How a carry's new value is put together."""

    def __init__(self, update: Node) -> None:
        self._shape, self._joined = update.shape, views.unshaped(update)
        assert isinstance(self._joined.primitive, Concatenate)
        self._axis = self._joined.primitive.axis
        self.parts = [*map(views.unshaped, self._joined.inputs)]

    def whole(self, parts: Sequence[Node]) -> Node:
        shaped = [views.reshape(x, y.shape) for x, y in zip(parts, self._joined.inputs)]
        return views.reshape(concatenate(shaped, self._axis), self._shape)

    def split(self, whole: Node) -> list[Node]:
        sizes = [x.shape[self._axis] for x in self._joined.inputs]
        whole = views.reshape(whole, self._joined.shape)
        return [
            views.reshape(views.slice_axis(whole, self._axis, start, size), part.shape)
            for start, size, part in zip(itertools.accumulate([0, *sizes]), sizes, self.parts)
        ]


def _split(loop: While, stacks: dict[int, _Stack]) -> tuple[While, set[int]]:
    """The loop on the parts, and the places of the stacks that it still reads whole."""
    own = {n: [*map(parameter_like, stack.parts)] for n, stack in stacks.items()}
    old = loop.body.parameters
    parameters = [x for n, parameter in enumerate(old) for x in own.get(n, [parameter])]
    wholes = [stacks[n].whole(own[n]) if n in stacks else x for n, x in enumerate(old)]
    updates = [
        x for n, y in enumerate(loop.body.outputs) for x in (stacks[n].parts if n in own else [y])
    ]
    condition, body = (
        simplify(ClosedGraph(parameters, ClosedGraph(graph.parameters, outputs).apply(wholes)))
        for graph, outputs in ((loop.condition, loop.condition.outputs), (loop.body, updates))
    )
    joins = (x for x in (*condition.nodes, *body.nodes) if x.is_a(Concatenate))
    joined = {tuple(map(views.unshaped, x.inputs)) for x in joins}
    return While(condition, body), {n for n, parts in own.items() if tuple(parts) in joined}


def _without_repeats(loop: While, arguments: Sequence[Node]) -> tuple[While, list[Node]]:
    """Equal layers each bring the same constants, and then compute the same from them."""
    count = len(loop.body.outputs)
    shared = {x: parameter_like(x) for x in arguments[count:]}
    carries = [*map(parameter_like, arguments[:count])]
    old, new = [*carries, *map(shared.__getitem__, arguments[count:])], [*carries, *shared.values()]
    bodies = (simplify(ClosedGraph(new, body.apply(old))) for body in loop.bodies)
    return While(*bodies), [*arguments[:count], *shared]


def while_in_parts(
    loop: While, arguments: Sequence[Node], finish: Callable[[While], While]
) -> list[Node]:
    """The loop's results. `finish` gets the loop that is to run."""
    loop, arguments = _without_repeats(loop, arguments)
    updates = enumerate(loop.body.outputs)
    stacks = {n: _Stack(x) for n, x in updates if views.unshaped(x).is_a(Concatenate)}
    while stacks and (attempt := _split(loop, stacks))[1]:
        stacks = {n: stack for n, stack in stacks.items() if n not in attempt[1]}
    if not stacks:
        return results_of(finish(loop)(*arguments))
    parts = [
        x for n, y in enumerate(arguments) for x in (stacks[n].split(y) if n in stacks else [y])
    ]
    results = iter(while_in_parts(attempt[0], parts, finish))
    return [
        stacks[n].whole([next(results) for _ in stacks[n].parts]) if n in stacks else next(results)
        for n in range(len(loop.body.outputs))
    ]
