"""Reading, in a trace, a small tensor that was made of sizes, such as that of `ops.size`."""

from typing import Any

import numpy as np

from ceras.common import dtypes
from ceras.graph.casts import Cast
from ceras.graph.elementwise import applies
from ceras.graph.leaves import Data, Literal, Parameter, UnknownNumber
from ceras.graph.node import Kind, Node, topological
from ceras.graph.reductions import Reduce
from ceras.graph.shapes import UNKNOWN
from ceras.graph.sizes import is_named

_MOST_SIZES = 32


def _keeps_formulas(node: Node) -> bool:
    """Whether its NumPy form is right for an array of objects."""
    if node.is_a(Cast):
        return dtypes.is_integer(node.dtype) and dtypes.is_integer(node.inputs[0].dtype)
    if isinstance(node.primitive, Reduce):
        return node.primitive.combiner in ("add", "mul")
    is_arithmetic = applies(node, "add", "sub", "mul", "neg", "div", "floordiv", "mod", "copy")
    return is_arithmetic or node.is_a(Data, Literal, UnknownNumber) or node.kind is Kind.VIEW


def _array(node: Node, inputs: list[np.ndarray]) -> Any:
    if node.is_a(UnknownNumber):
        return np.full(node.shape, UNKNOWN, object)
    return node.payload.on_host() if node.is_a(Data) else node.primitive.evaluate(node, inputs)


def sizes_in(node: Node) -> np.ndarray | None:
    """Its values as objects, if some are unknown or named sizes and none needs data."""
    nodes = topological([node])
    if any(x.is_a(Parameter) and not x.is_a(UnknownNumber) for x in nodes):
        return None
    is_unknown = any(x.is_a(UnknownNumber) for x in nodes)
    has_names = any(isinstance(x.primitive, Literal) and is_named(x.primitive.value) for x in nodes)
    is_small = all(type(x.size) is int and x.size <= _MOST_SIZES for x in nodes)
    if (is_unknown or has_names) and is_small and all(map(_keeps_formulas, nodes)):
        arrays: dict[Node, np.ndarray] = {}
        for each in nodes:
            arrays[each] = np.asarray(_array(each, [arrays[x] for x in each.inputs]), object)
        return arrays[node]
    return np.full(node.shape, UNKNOWN, object) if is_unknown else None
