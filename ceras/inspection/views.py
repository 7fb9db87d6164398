"""The nodes that users see, as a table and as DOT."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ceras.graph.node import Node
from ceras.inspection.contents import Contents
from ceras.inspection.description import rows_of
from ceras.inspection.naming import Names
from ceras.inspection.notation import BODIES

_SHAPES = {"placeholder": "invhouse", "variable": "cylinder", "constant": "note"}


@dataclass(frozen=True, eq=False)
class GraphNode:
    """One operation of a `Graph`, or one of its placeholders, variables and constants."""

    id: int
    """Its place in `graph.nodes`."""
    name: str
    op: str
    inputs: tuple[int, ...]
    """Their ids."""
    shape: tuple[int, ...]
    dtype: str
    level: int
    """The length of the longest path to it from a node without inputs."""
    attributes: dict[str, Any] = field(repr=False)


def public_nodes(contents: Contents) -> tuple[list[GraphNode], Names]:
    """With every name, given or made."""
    names = Names(contents.names)
    given = {node: name for name, node in reversed(names.items())}
    nodes: list[GraphNode] = []
    for node, row in zip(contents.nodes, rows_of(contents.nodes, contents.leaves)):
        if node not in given:
            names.add(_usual_name(node, row["op"]), node)
        name, inputs = given.get(node, next(reversed(names))), tuple(row["inputs"])
        level = 1 + max((nodes[source].level for source in inputs), default=-1)
        kind = row["op"], inputs, tuple(row["shape"]), node.dtype
        nodes.append(GraphNode(len(nodes), name, *kind, level, row["attributes"]))
    return nodes, names


def _usual_name(node: Node, op: str) -> str:
    return "/".join([*["gradients"] * node.origin.is_gradient, *node.origin.scope, op])


def _one_line(name: str) -> str:
    return name if name.isprintable() else repr(name)


def _attribute(name: str, value: Any) -> str:
    if name in BODIES:
        return f"{name}=<{len(value['nodes'])} nodes>"
    if name == "window":
        return " ".join(_attribute(*item) for item in value.items())
    return f"{name}={value if isinstance(value, str) else json.dumps(value, separators=(',', ':'))}"


def table(nodes: Sequence[GraphNode], outputs: Sequence[int], updates: dict[int, int]) -> str:
    """`updates` gives the id of each updated variable's new value."""
    notes: list[list[str]] = [[_attribute(*x) for x in node.attributes.items()] for node in nodes]
    for place in dict.fromkeys(outputs):
        notes[place].append("-> output")
    for variable, place in updates.items():
        notes[place].append(f"-> {_one_line(nodes[variable].name)}")
    rows = [("id", "name", "op", "inputs", "type", "")]
    for node, note in zip(nodes, notes):
        inputs = " ".join(map(str, node.inputs))
        rows.append(
            (str(node.id), _one_line(node.name), node.op, inputs, _type(node), " ".join(note))
        )
    # One long cell, such as the inputs of a loop, must not widen every row.
    widths = [
        min(max(map(len, column)), most) for column, most in zip(zip(*rows), (9, 60, 20, 14, 30, 0))
    ]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _type(node: GraphNode) -> str:
    return node.dtype if node.dtype == "tuple" else f"{node.dtype}{list(node.shape)}"


def _label(*lines: str) -> str:
    """Graphviz reads backslashes and HTML's entities even inside quotes."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(_one_line(line).translate(escapes) for line in lines) + '"'


def dot(nodes: Sequence[GraphNode], outputs: Sequence[int], updates: dict[int, int]) -> str:
    lines, doubled = [], set(outputs)
    for node in nodes:
        label, shape = _label(node.name, f"{node.op} {_type(node)}"), _SHAPES.get(node.op, "box")
        lines.append(
            f"n{node.id} [label={label}, shape={shape}, peripheries={1 + (node.id in doubled)}];"
        )
        lines += [f"n{source} -> n{node.id};" for source in node.inputs]
    lines += [f"n{place} -> n{x} [style=dashed, constraint=false];" for x, place in updates.items()]
    return "\n".join(["digraph {", *(f"  {line}" for line in lines), "}\n"])
