"""`trace`: from a Python function of tensors to a graph."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ceras.common import tree
from ceras.common.types import Nested
from ceras.graph.graph import built_before, close
from ceras.graph.leaves import parameter
from ceras.graph.node import Node, Type
from ceras.session.engine import engine
from ceras.session.history import histories
from ceras.session.names import Path
from ceras.session.scopes import Flags, Scope, changed_context
from ceras.session.storage import Cell, Value
from ceras.session.tensor import Tensor, as_node
from ceras.session.tensor_base import TensorBase


@dataclass
class Trace:
    """What a function did. The nodes are those of one closed graph."""

    arguments: list[Node]
    variables: dict[Cell, Node]
    """The parameter for each that it reads or assigns."""
    constants: dict[Node, Value]
    """The parameters for tensors that it took from outside."""
    outputs: list[Node]
    assignments: dict[Cell, Node]
    named: list[tuple[Path, Node]]
    flags: Flags
    histories: list[frozenset[int]]
    """For each output, the identities that its gradient could reach."""
    outline: Nested
    """What it returned, with the class `TensorBase` in the place of each output."""


def filled(outline: Nested, outputs: Sequence[Any]) -> Any:
    remaining = iter(outputs)
    return tree.map_structure(lambda x: next(remaining) if x is TensorBase else x, outline)


def trace(
    function: Callable[[list[Tensor]], Any], specs: Sequence[Type], scope_type: type[Scope] = Scope
) -> Trace:
    """Calls `function` once, on a tensor without values for each shape and dtype."""
    flags: Flags = {}
    with changed_context(flags=flags), scope_type() as scope:
        arguments = [parameter(*spec) for spec in specs]
        results = function([*map(Tensor, arguments)])
        outputs = [as_node(x) for x in tree.flatten(results) if isinstance(x, TensorBase)]
    ends = [*outputs, *scope.assigned.values(), *(node for _, node in scope.named)]
    own = [*arguments, *scope.parameters.values()]
    graph, outside = close(own, ends, built_before(scope.start))
    closed = dict(zip(ends, graph.outputs))
    given = {node.identity for node in arguments}
    return Trace(
        arguments,
        scope.parameters,
        dict(zip(graph.parameters[len(own) :], map(engine.value_of, outside))),
        [closed[node] for node in outputs],
        {cell: closed[node] for cell, node in scope.assigned.items()},
        [(path, closed[node]) for path, node in scope.named],
        flags,
        histories(outputs, lambda i: i in given or engine.can_be_a_source(i)),
        tree.map_structure(lambda x: TensorBase if isinstance(x, TensorBase) else x, results),
    )
