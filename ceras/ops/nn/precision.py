"""Which float dtype an op computes in."""

from ceras.common import dtypes
from ceras.graph.casts import cast
from ceras.graph.node import Node
from ceras.ops.operands import float_dtype
from ceras.session import TensorLike, as_node


def float_node(x: TensorLike) -> Node:
    """`x`, in `floatx` if it holds integers or booleans."""
    node = as_node(x)
    return cast(node, float_dtype(node.dtype))


def widened(x: Node) -> Node:
    """`x` in at least 32 bits."""
    return cast(x, dtypes.promote(x.dtype, "float32"))
