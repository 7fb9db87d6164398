"""Runs a graph in NumPy, by the primitives' own forms."""

from functools import partial
from typing import Any

import numpy as np

from ceras.common import dtypes
from ceras.graph.graph import ClosedGraph
from ceras.graph.node import SEVERAL, Arrays, Node


def evaluate_node(node: Node, arrays: Arrays, exact: bool = False) -> Any:
    """One primitive on arrays. With `exact`, float32 is carried in float64."""
    with np.errstate(all="ignore"):
        return _evaluated(node, arrays, exact)


def _evaluated(node: Node, arrays: Arrays, exact: bool) -> Any:
    result = node.primitive.run(node, arrays, _interpret_exactly if exact else interpret)
    if node.dtype == SEVERAL:
        return result
    return dtypes.cast_array(result, "float64" if exact and node.dtype == "float32" else node.dtype)


@np.errstate(all="ignore")
def interpret(graph: ClosedGraph, arguments: Arrays, exact: bool = False) -> list[Any]:
    """The graph's outputs. With `exact`, float32 is carried in float64."""
    values: dict[Node, Any] = {
        node: array.astype(np.float64) if exact and node.dtype == "float32" else array
        for node, array in zip(graph.parameters, arguments)
    }
    for node, spent in graph.steps:
        values[node] = _evaluated(node, [values[source] for source in node.inputs], exact)
        for source in spent:
            del values[source]
    return [values[node] for node in graph.outputs]


_interpret_exactly = partial(interpret, exact=True)
