"""Tensors whose values are known while a graph is traced: constants, sizes, and what they give."""

import numpy as np
from numpy.typing import ArrayLike

from ceras.common import dtypes
from ceras.graph.interpreter import evaluate_node
from ceras.graph.leaves import Data
from ceras.graph.node import Node, topological
from ceras.graph.views import constant
from ceras.saving import limits
from ceras.session import Tensor, as_node


class Known(Tensor):
    def __init__(self, values: ArrayLike, dtype: str) -> None:
        self.array = dtypes.cast_array(values, dtype)
        first = self.array.ravel()[:1]
        # A literal costs a kernel no buffer.
        if first.size and self.array.tobytes() == first.tobytes() * self.array.size:
            super().__init__(constant(first[0], dtype, self.array.shape))
        else:
            super().__init__(as_node(self.array, dtype))


def is_known(value: object) -> bool:
    """Also true of an input that is left out, and of a sequence of known tensors."""
    if isinstance(value, list):
        return all(map(is_known, value))
    return value is None or isinstance(value, Known)


def computed(x: Tensor) -> Known:
    """Evaluates, on the host, a tensor that was made of known ones alone."""
    arrays: dict[Node, np.ndarray] = {}
    for node in topological([as_node(x)]):
        limits.require_at_most(limits.MOST_CONFIG_BYTES, 4 * node.size, "A computed constant")
        if node.is_a(Data):
            arrays[node] = node.payload.on_host()
        else:
            arrays[node] = evaluate_node(node, [arrays[source] for source in node.inputs])
    return Known(arrays[node], x.dtype)
