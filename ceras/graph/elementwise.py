"""The elementwise primitive: its table, promotion and broadcasting."""

from functools import partial, reduce
from typing import Any

from ceras.common import dtypes
from ceras.common.settings import settings
from ceras.graph import views
from ceras.graph.node import Node
from ceras.graph.shapes import UNKNOWN, Shape, broadcast_shapes

Operand = Node | float | int | bool

# How each function treats dtypes. Operands are first promoted to one dtype.
TO_FLOAT = frozenset(
    {"div", "exp", "expm1", "log", "log1p", "sqrt", "rsqrt", "sigmoid", "erf", "erfc", "lgamma"}
    | {"sin", "cos", "tan", "asin", "acos", "atan", "atan2"}
    | {"sinh", "cosh", "tanh", "asinh", "acosh", "atanh"}
    | {"floor", "ceil", "round", "trunc", "nextafter"}
)
ARITHMETIC = frozenset(
    {"add", "sub", "mul", "floordiv", "mod", "pow", "neg", "abs", "sign", "relu"}
)
ORDERING = frozenset({"max", "min"})
COMPARISONS = frozenset({"eq", "ne", "lt", "le"})
BITWISE = frozenset({"and", "or", "xor", "not", "shl", "shr", "philox"})
FUNCTIONS = TO_FLOAT | ARITHMETIC | ORDERING | COMPARISONS | BITWISE


def constant(value: Any, dtype: str, shape: Shape = ()) -> Node:
    """A literal. Its `attrs` is the value's text, which keeps 0.0, -0.0 and NaN apart in hashes."""
    if value is UNKNOWN:
        return Node("parameter", (), shape, dtype, UNKNOWN)
    number = dtypes.cast_array(value, dtype).item()
    text = repr(int(number) if dtype == "bool" else number)
    return views.broadcast(Node("constant", (), (), dtype, text), shape)


def literal_value(node: Node) -> Any:
    """The number in a `constant` node."""
    return float(node.attrs) if dtypes.is_float(node.dtype) else int(node.attrs)


def zeros_like(node: Node) -> Node:
    return constant(0, node.dtype, node.shape)


def iota(shape: Shape, axis: int = 0) -> Node:
    """An int32 tensor that counts along `axis`."""
    line = Node("iota", (), (shape[axis],), "int32")
    trailing = (1,) * (len(shape) - axis % len(shape) - 1)
    return views.broadcast(views.reshape(line, (shape[axis], *trailing)), shape)


def cast(node: Node, dtype: str) -> Node:
    return node if node.dtype == dtype else Node("map", (node,), node.shape, dtype, "cast")


def bitcast(node: Node, dtype: str) -> Node:
    if {dtypes.itemsize(node.dtype), dtypes.itemsize(dtype)} not in ({4}, {8}):
        raise ValueError(
            f"Cannot view {node.dtype} as {dtype}: both must be 32 bits wide, or both 64."
        )
    return Node("map", (node,), node.shape, dtype, "bitcast")


def copy(node: Node) -> Node:
    """The same values as a node of its own."""
    return Node("map", (node,), node.shape, node.dtype, "copy")


def common_dtype(*operands: Operand) -> str:
    """The promoted dtype. Python scalars give way to tensors of their kind."""
    strong = [operand.dtype for operand in operands if isinstance(operand, Node)]
    dtype = reduce(dtypes.promote, strong) if strong else None
    for operand in operands:
        if not isinstance(operand, Node):
            dtype = dtypes.scalar_dtype(operand, dtype)
    assert dtype is not None
    return dtype


def _conform(operands: tuple[Operand, ...], dtype: str, shape: Shape = ()) -> list[Node]:
    nodes = [cast(x, dtype) if isinstance(x, Node) else constant(x, dtype) for x in operands]
    shape = broadcast_shapes(shape, *(node.shape for node in nodes))
    return [views.broadcast(node, shape) for node in nodes]


def apply(name: str, *operands: Operand) -> Node:
    """Applies the function `name` of the table, with NumPy's broadcasting."""
    assert name in FUNCTIONS, name
    dtype = common_dtype(*operands)
    if name in TO_FLOAT and not dtypes.is_float(dtype):
        dtype = settings.floatx
    elif name in BITWISE and dtypes.is_float(dtype):
        raise TypeError(
            f"Bitwise `{name}` needs integers or booleans, but got {dtype}. Cast first."
        )
    elif dtype == "bool" and name in ARITHMETIC:
        if name in ("add", "mul"):
            name = "or" if name == "add" else "and"
        else:
            dtype = "int32"
    elif name in COMPARISONS and dtypes.is_integer(dtype) and dtypes.itemsize(dtype) < 4:
        dtype = "int32"  # A literal such as -1 or 256 must not wrap around.
    if dtype in ("int32", "int64") and name not in BITWISE:
        for operand in operands:
            if isinstance(operand, int):
                dtypes.check_fits(operand, dtype)
    inputs = _conform(operands, dtype)
    return Node("map", inputs, inputs[0].shape, "bool" if name in COMPARISONS else dtype, name)


def where(condition: Node, if_true: Operand, if_false: Operand) -> Node:
    choices = _conform((if_true, if_false), common_dtype(if_true, if_false), condition.shape)
    shape = choices[0].shape
    mask = views.broadcast(cast(condition, "bool"), shape)
    return Node("map", (mask, *choices), shape, choices[0].dtype, "where")


def as_int32(node: Node) -> Node:
    """For ids and indices. One that does not fit stays out of range, and does not wrap around."""
    if node.dtype == "int64":
        node = apply("max", node, -(2**31))
    if node.dtype in ("int64", "uint64", "uint32"):
        node = apply("min", node, 2**31 - 1)
    return cast(node, "int32")


def power(base: Operand, exponent: Operand) -> Node:
    """`base ** exponent`. Small literal powers become products, which are faster and exact."""
    if isinstance(base, Node) and isinstance(exponent, (int, float)):
        base = cast(base, common_dtype(base, exponent))
        if exponent in (1, 2, 3, 4):
            return reduce(mul, [base] * int(exponent))
        if exponent in (0.5, -0.5):
            return apply("sqrt" if exponent > 0 else "rsqrt", base)
    return apply("pow", base, exponent)


add = partial(apply, "add")
sub = partial(apply, "sub")
mul = partial(apply, "mul")
div = partial(apply, "div")
neg = partial(apply, "neg")
