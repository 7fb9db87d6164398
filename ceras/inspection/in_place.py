"""Which updates a plan writes straight over the old values."""

from typing import Any

from ceras.common import tree
from ceras.graph.leaves import parameter_like
from ceras.graph.node import Node
from ceras.graph.views import Reshape
from ceras.inspection.contents import Contents
from ceras.session import Tensor
from ceras.session.program import Program, trace_call
from ceras.session.variable import cell_of


def updated_in_place(contents: Contents) -> list[Node]:
    """The new values that pass through no other buffer, in the plan that `run` would use."""
    arguments: Any = ([Tensor(parameter_like(node)) for node in contents.placeholders],), {}
    program = Program(trace_call(contents.replay, arguments, tree.flatten(arguments)))
    plan = program.plan()
    cells = dict(zip(plan.updated, program.written))
    direct = set()
    group: Any
    for group in (group for launch in plan.launches for group in launch.work.groups):
        for write, slot in group.outputs.items():
            if slot.kind == "parameter" and not _only_copies(write, group.inputs):
                direct.add(cells[slot.number])
    return [
        node for x, node in contents.updates.items() if cell_of(contents.variables[x]) in direct
    ]


def _only_copies(write: Node, buffers: dict[Node, object]) -> bool:
    source = write.inputs[0]
    while source not in buffers and source.is_a(Reshape):
        source = source.inputs[0]
    return source in buffers
