"""A graph that is one kernel, in which nothing is stored but the results."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass

from ceras.compiler.simplify import simplify
from ceras.graph.control import Control, types_of
from ceras.graph.graph import ClosedGraph
from ceras.graph.leaves import parameter_like
from ceras.graph.node import Arrays, Interpret, Node, Type, topological
from ceras.graph.results import results_of
from ceras.graph.views import View
from ceras.kernels.group import Domain, Group


@dataclass(frozen=True)
class Fused(Control):
    """Each of the body's outputs is a result of a `Sweep`. No later pass looks inside."""

    size_fields = ("body",)
    body: ClosedGraph

    def results(self, inputs: Sequence[Node]) -> list[Type]:
        return types_of(self.body.outputs)

    def run(self, node: Node, arrays: Arrays, interpret: Interpret) -> Arrays:
        return interpret(self.body, arrays)

    def groups(self, arguments: Sequence[Hashable], results: Mapping[int, Hashable]) -> list[Group]:
        """Those of its kernel, given the buffers of its inputs and of the results that are read."""
        buffers, groups = dict(zip(self.body.parameters, arguments)), dict[Node, Group]()
        for number, buffer in sorted(results.items()):
            item = self.body.outputs[number]
            if (sweep := item.inputs[0]) not in groups:
                inputs = {x: buffers[x] for x in topological([sweep]) if x in buffers}
                groups[sweep] = Group(Domain(sweep.inputs[2].size, 1, 1), [sweep], inputs)
            groups[sweep].members.append(item)
            groups[sweep].outputs[item] = buffer
        return [*groups.values()]


class Enclosure:
    """Brings what a `Fused` reads into its body."""

    def __init__(self) -> None:
        self._parameters: dict[Node, Node] = {}

    def taken(self, node: Node, is_inlined: Callable[[Node], bool]) -> Node:
        """The body's copy of `node`. The first nodes that are not inlined become parameters."""
        copies: dict[Node, Node] = {}
        for x in topological([node], is_inlined):
            if is_inlined(x):
                copies[x] = x.copy([copies[source] for source in x.inputs])
            else:
                copies[x] = self._parameters.setdefault(x, parameter_like(x))
        return copies[node]

    def through_views(self, node: Node) -> Node:
        return self.taken(
            node, lambda x: isinstance(x.primitive, View) and x.primitive.has_one_origin
        )

    def results(self, outputs: Sequence[Node]) -> list[Node]:
        body = simplify(ClosedGraph([*self._parameters.values()], outputs))
        return results_of(Fused(body)(*self._parameters))
