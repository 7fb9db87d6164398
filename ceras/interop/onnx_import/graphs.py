"""The plain-data form of a graph, which saved configs hold. docs/onnx.md describes it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ceras.common import dtypes
from ceras.interop.onnx_import.operators import OPERATORS

Entry = dict[str, Any]
OPSETS = range(1, 30)
_BODIES = ("body", "then_branch", "else_branch")


def to_literal(array: np.ndarray, dtype: str) -> Entry:
    """JSON has no infinity and no NaN, so those are text."""
    values = [x if np.isfinite(x) else str(x) for x in array.ravel().tolist()]
    return {"dtype": dtype, "shape": list(array.shape), "values": values}


def from_literal(literal: Entry) -> np.ndarray:
    values = [float(x) if isinstance(x, str) else x for x in literal["values"]]
    dtype = dtypes.standardize_dtype(literal["dtype"])
    return dtypes.cast_array(values, dtype).reshape(literal["shape"])


def bodies_of(node: Entry) -> list[Entry]:
    attributes = node.get("attributes", {})
    return [attributes[key] for key in _BODIES if isinstance(attributes.get(key), dict)]


def all_nodes(nodes: Iterable[Entry]) -> Iterator[Entry]:
    """The nodes, and those in their branches and loop bodies."""
    for node in nodes:
        yield node
        for body in bodies_of(node):
            yield from all_nodes(body["nodes"])


def names_read(node: Entry) -> Iterator[str]:
    for inner in all_nodes([node]):
        yield from filter(None, inner["inputs"])
        for body in bodies_of(inner):
            yield from body["outputs"]


def label(node: Entry) -> str:
    return f"the {node['op']} node that gives {next(filter(None, node['outputs']), '')!r}"


def require_supported(nodes: list[Entry], more_problems: Iterable[str] = ()) -> None:
    """Names everything that is missing at once."""
    missing, problems = set(), set(more_problems)
    for node in all_nodes(nodes):
        if (operator := OPERATORS.get(node["op"])) is None:
            missing.add(node["op"])
        else:
            unknown = node.get("attributes", {}).keys() - operator.attributes
            problems |= {f"the attribute {name!r} of {node['op']}" for name in unknown}
    listed = [f"the operators {', '.join(sorted(missing))}"] if missing else []
    if listed := listed + sorted(problems):
        raise ValueError(
            f"The ONNX model needs what ceras does not have: {'; '.join(listed)}. Export it "
            "without them, or name tensors that come before them in `outputs=[...]`."
        )


def _sources(nodes: list[Entry]) -> dict[str, list[str]]:
    """For each tensor, those whose values it is computed from."""
    sources: dict[str, list[str]] = defaultdict(list)
    for node in all_nodes(nodes):
        inputs, outputs, bodies = node["inputs"], node["outputs"], bodies_of(node)
        if node["op"] == "Loop" and bodies:
            body = bodies[0]
            pairs = [*zip(body["inputs"][1:], inputs[1:]), *zip(outputs, body["outputs"][1:])]
            pairs += zip(body["inputs"][1:], body["outputs"])
        elif node["op"] == "If":
            pairs = [pair for body in bodies for pair in zip(outputs, body["outputs"])]
        else:
            used = OPERATORS[node["op"]].values_read(inputs)
            pairs = [(output, name) for output in outputs for name in used]
        for result, source in pairs:
            sources[result].append(source)
    return sources


def needed_on_host(nodes: list[Entry]) -> dict[str, Entry]:
    """The tensors whose values decide a shape or an option, each with the node that asks."""
    sources = _sources(nodes)
    pending = [
        (name, node)
        for node in all_nodes(nodes)
        for name in OPERATORS[node["op"]].static_inputs(node["inputs"])
    ]
    needed: dict[str, Entry] = {}
    while pending:
        name, needed_by = pending.pop()
        if name and name not in needed:
            needed[name] = needed_by
            pending += [(source, needed_by) for source in sources[name]]
    return needed
