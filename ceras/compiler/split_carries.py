"""A carry that ends a step as the parts of a product stays in parts. The next step sums them.

That saves the gradient of a recurrent layer a launch in three.
"""

from functools import reduce
from typing import NamedTuple

from ceras.compiler.products import sum_of_splits
from ceras.graph import views
from ceras.graph.elementwise import add, applies
from ceras.graph.graph import ClosedGraph
from ceras.graph.leaves import parameter_like
from ceras.graph.node import Node
from ceras.graph.shapes import Shape
from ceras.kernels.primitives import TiledProduct

_MOST_TERMS = 32


def _pieces(update: Node) -> list[Node]:
    """A product in parts, and what else is added to those; or else only the update."""
    waiting, terms = [update], list[Node]()
    while waiting and len(terms) + len(waiting) <= _MOST_TERMS:
        if applies(term := views.unshaped(waiting.pop()), "add"):
            waiting += term.inputs
        else:
            terms.append(term)
    slices = [x for x in terms if x.is_a(views.Slice) and x.inputs[0].is_a(TiledProduct)]
    if waiting or not slices:
        return [update]
    product = slices[0].inputs[0]
    splits, own = product.shape[0], [x for x in slices if x.inputs[0] is product]
    if not len(own) == len(set(own)) == splits or any(
        x.shape[1:] != product.shape[1:] for x in own
    ):
        return [update]
    others = [views.reshape(x, update.shape) for x in terms if x not in own]
    return [product, reduce(add, others)] if others else [product]


class _Carry(NamedTuple):
    shape: Shape
    pieces: list[Node]
    is_split: bool

    def whole(self, pieces: list[Node]) -> Node:
        if not self.is_split:
            return pieces[0]
        return reduce(add, pieces[1:], views.reshape(sum_of_splits(pieces[0]), self.shape))

    def initial(self, value: Node) -> list[Node]:
        if not self.is_split:
            return [value]
        if len(self.pieces) > 1:
            return [views.zeros_like(self.pieces[0]), value]
        shape = self.pieces[0].shape
        return [views.embed(views.reshape(value, (1, *shape[1:])), (0,) * 4, (1,) * 4, shape)]


class SplitCarries:
    """Turns a lowered body and its arguments into new ones, and the new results into the old."""

    def __init__(self, body: ClosedGraph, carries: int) -> None:
        pairs = ((x, _pieces(x)) for x in body.outputs[:carries])
        self._carries = [_Carry(x.shape, pieces, pieces != [x]) for x, pieces in pairs]
        outputs = [piece for carry in self._carries for piece in carry.pieces]
        self.count = len(outputs)
        parameters = [*map(parameter_like, outputs), *body.parameters[carries:]]
        old = ClosedGraph(body.parameters, [*outputs, *body.outputs[carries:]])
        self.body = ClosedGraph(parameters, old.apply(self.results(parameters)))

    def arguments(self, old: list[Node]) -> list[Node]:
        firsts = (x for carry, value in zip(self._carries, old) for x in carry.initial(value))
        return [*firsts, *old[len(self._carries) :]]

    def results(self, new: list[Node]) -> list[Node]:
        rest = iter(new)
        return [*(x.whole([next(rest) for _ in x.pieces]) for x in self._carries), *rest]
