"""Results whose gradient computes their way again, in place of keeping it."""

from collections.abc import Callable, Sequence
from functools import partial

from ceras.common.dtypes import is_float
from ceras.graph import views
from ceras.graph.elementwise import apply, where
from ceras.graph.gradients import pull_back
from ceras.graph.graph import built_before, close
from ceras.graph.marks import VariableRead, with_custom_gradient
from ceras.graph.node import Node


def _after(upstream: Node, x: Node) -> Node:
    """`x`, but no pass may take it for that, nor compute it before `upstream` is there."""
    first = views.slice_axis(views.reshape(upstream, (upstream.size,)), 0, 0, 1)
    always = apply("or", apply("eq", first, first), apply("ne", first, first))
    return where(views.reshape(always, ()), x, views.zeros_like(x))


def rematerialized(
    start: int, results: Sequence[Node], is_weight: Callable[[Node], bool]
) -> list[Node]:
    """Of the nodes built since the serial `start`, their gradient keeps none."""
    is_older = built_before(start)
    graph, inputs = close([], results, lambda node: is_older(node) or node.is_a(VariableRead))
    wanted = [number for number, x in enumerate(inputs) if is_float(x.dtype)]

    def rule(number: int, upstream: Node) -> list[Node]:
        again = [x if is_weight(x) else _after(upstream, x) for x in inputs]
        return pull_back(graph.apply, again, {number: upstream}, wanted)

    return [
        with_custom_gradient(x, [inputs[n] for n in wanted], partial(rule, number))
        if is_float(x.dtype) and x.size != 0
        else x
        for number, x in enumerate(results)
    ]
