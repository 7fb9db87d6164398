"""What a graph is made of, in the engine's nodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from ceras.common import tree
from ceras.graph.graph import ClosedGraph
from ceras.graph.node import Node, in_creation_order
from ceras.session import Tensor, Variable, as_node
from ceras.session.engine import check_ids, engine
from ceras.session.storage import Value, data_node
from ceras.session.variable import cell_of


class Check(NamedTuple):
    """An id that must be in range, and the words of the error."""

    culprit: Node
    """An int32 scalar: 0, or the id that is out of range."""
    what: str
    advice: str


@dataclass(frozen=True)
class Contents:
    placeholders: list[Node]
    variables: dict[Node, Variable]
    constants: dict[Node, Value]
    outputs: Any
    """Nodes and `None`, nested in lists and dicts."""
    updates: dict[Node, Node]
    """The new value of each variable that gets one."""
    checks: list[Check]
    names: dict[str, Node]
    """Those that were given. A node may have several."""

    @cached_property
    def leaves(self) -> dict[Node, str]:
        return (
            dict.fromkeys(self.placeholders, "placeholder")
            | dict.fromkeys(self.variables, "variable")
            | dict.fromkeys(self.constants, "constant")
        )

    @property
    def results(self) -> list[Node]:
        """All that a run computes."""
        outputs = [node for node in tree.flatten(self.outputs) if node is not None]
        return [*outputs, *self.updates.values(), *(check.culprit for check in self.checks)]

    @cached_property
    def nodes(self) -> list[Node]:
        """The leaves, and then the others in the order of the program."""
        ordered = in_creation_order([*self.results, *self.names.values()])
        return list(dict.fromkeys([*self.leaves, *ordered]))

    def replay(self, inputs: Sequence[Tensor]) -> Any:
        """The outputs for a tensor for each placeholder. It assigns the variables."""
        arguments = [
            *(as_node(x) for x in inputs),
            *(engine.read(cell_of(x)) for x in self.variables.values()),
            *map(data_node, self.constants.values()),
        ]
        results = self.results
        values = dict(zip(results, ClosedGraph(list(self.leaves), results).apply(arguments)))
        for culprit, what, advice in self.checks:
            check_ids(values[culprit], 1, what, advice)
        for leaf, node in self.updates.items():
            engine.write(cell_of(self.variables[leaf]), values[node])
        return tree.map_structure(lambda x: x if x is None else Tensor(values[x]), self.outputs)


def variable_with(value: Value, path: str, trainable: bool) -> Variable:
    name = path.rpartition("/")[2] or "variable"
    variable = Variable(value.on_host(), dtype=value.dtype, trainable=trainable, name=name)
    variable.path = path
    return variable
