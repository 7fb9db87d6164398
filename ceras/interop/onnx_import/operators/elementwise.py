"""Operators that treat each element alone."""

import functools
from collections.abc import Callable

from ceras import ops
from ceras.common import dtypes
from ceras.interop.onnx_import.known import Known
from ceras.interop.onnx_import.operators.table import DTYPES, Like, choose, enter_all, operator
from ceras.session import Tensor


def _unary(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda x, /: function(x)


def _of_several(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda *inputs: functools.reduce(function, inputs)


def _hard_sigmoid(x: Tensor, /, *, alpha: float = 0.2, beta: float = 0.5) -> Tensor:
    return ops.clip(alpha * x + beta, 0, 1)


def _gelu(x: Tensor, /, *, approximate: str = "none") -> Tensor:
    uses_tanh = choose("approximate", approximate, {"none": False, "tanh": True})
    return ops.cast(ops.gelu(ops.cast(x, "float32"), uses_tanh), x.dtype)


def _gated_gelu(a: Tensor, b: Tensor, /, *, approximate: str = "none") -> Tensor:
    return ops.cast(_gelu(ops.cast(a, "float32"), approximate=approximate) * b, a.dtype)


def _swish(x: Tensor, /, *, alpha: float = 1.0) -> Tensor:
    return ops.silu(x) if alpha == 1 else x * ops.sigmoid(alpha * x)


_UNARY = {
    "Abs": ops.abs,
    "Acos": ops.arccos,
    "Acosh": ops.arccosh,
    "Asin": ops.arcsin,
    "Asinh": ops.arcsinh,
    "Atan": ops.arctan,
    "Atanh": ops.arctanh,
    "BitwiseNot": ops.bitwise_not,
    "Ceil": ops.ceil,
    "Cos": ops.cos,
    "Cosh": ops.cosh,
    "Erf": ops.erf,
    "Exp": ops.exp,
    "Expm1": ops.expm1,
    "Floor": ops.floor,
    "HardSwish": ops.hard_swish,
    "IsNaN": ops.isnan,
    "Log": ops.log,
    "Log1p": ops.log1p,
    "Neg": ops.negative,
    "Not": ops.logical_not,
    "Reciprocal": ops.reciprocal,
    "Relu": ops.relu,
    "Round": ops.round,
    "Sigmoid": ops.sigmoid,
    "Sign": ops.sign,
    "Sin": ops.sin,
    "Sinh": ops.sinh,
    "Softplus": ops.softplus,
    "Softsign": ops.softsign,
    "Sqrt": ops.sqrt,
    "Tan": ops.tan,
    "Tanh": ops.tanh,
}
_OF_SEVERAL = {
    "Add": ops.add,
    "And": ops.logical_and,
    "BitwiseAnd": ops.bitwise_and,
    "BitwiseOr": ops.bitwise_or,
    "BitwiseXor": ops.bitwise_xor,
    "Equal": ops.equal,
    "Greater": ops.greater,
    "GreaterOrEqual": ops.greater_equal,
    "Less": ops.less,
    "LessOrEqual": ops.less_equal,
    "Max": ops.maximum,
    "Min": ops.minimum,
    "Mul": ops.multiply,
    "Or": ops.logical_or,
    "Sub": ops.subtract,
    "Sum": ops.add,
    "Xor": ops.logical_xor,
}
enter_all({name: _unary(function) for name, function in _UNARY.items()}, is_elementwise=True)
enter_all(
    {name: _of_several(function) for name, function in _OF_SEVERAL.items()}, is_elementwise=True
)
enter_all(
    {
        "Celu": lambda x, /, *, alpha=1.0: ops.celu(x, alpha),
        "Elu": lambda x, /, *, alpha=1.0: ops.elu(x, alpha),
        "GeGLU": _gated_gelu,
        "Gelu": _gelu,
        "HardSigmoid": _hard_sigmoid,
        "LeakyRelu": lambda x, /, *, alpha=0.01: ops.leaky_relu(x, alpha),
        "Mean": lambda *inputs: functools.reduce(ops.add, inputs) / len(inputs),
        "Mish": lambda x, /: x * ops.tanh(ops.softplus(x)),
        "Mod": lambda a, b, /, *, fmod=0: ops.fmod(a, b) if fmod else ops.mod(a, b),
        "PRelu": lambda x, slope, /: ops.where(x < 0, x * slope, x),
        "SwiGLU": lambda a, b, /, *, alpha=1.0: _swish(a, alpha=alpha) * b,
        "Swish": _swish,
        "ThresholdedRelu": lambda x, /, *, alpha=1.0: ops.where(x > alpha, x, 0),
        "Where": lambda condition, a, b, /: ops.where(condition, a, b),
    },
    is_elementwise=True,
)


@operator("Selu", is_elementwise=True)
def selu(
    x: Tensor, /, *, alpha: float = 1.6732632423543772, gamma: float = 1.0507009873554805
) -> Tensor:
    return gamma * ops.elu(x, alpha)


@operator("Shrink", is_elementwise=True)
def shrink(x: Tensor, /, *, bias: float = 0.0, lambd: float = 0.5) -> Tensor:
    return ops.cast(ops.where(x < -lambd, x + bias, ops.where(x > lambd, x - bias, 0)), x.dtype)


@operator("Div", is_elementwise=True)
def divide(a: Tensor, b: Tensor, /) -> Tensor:
    """Integers round towards zero."""
    return a / b if dtypes.is_float(a.dtype) else (a - ops.fmod(a, b)) // b


@operator("Pow", is_elementwise=True)
def power(x: Tensor, exponent: Tensor | float, /) -> Tensor:
    if isinstance(exponent, Known) and exponent.ndim == 0:
        exponent = exponent.array.item()  # A square becomes a product.
    return ops.cast(ops.power(x, exponent), x.dtype)


@operator("Clip", is_elementwise=True)
def clip(
    x: Tensor, /, min: Tensor | float | None = None, max: Tensor | float | None = None
) -> Tensor:
    x = x if min is None else ops.maximum(x, min)
    return x if max is None else ops.minimum(x, max)


@operator("IsInf", is_elementwise=True)
def is_infinite(x: Tensor, /, *, detect_negative: int = 1, detect_positive: int = 1) -> Tensor:
    return ops.isinf(x) & ops.where(x > 0, bool(detect_positive), bool(detect_negative))


@operator("BitShift", is_elementwise=True)
def shift_bits(x: Tensor, count: Tensor, /, *, direction: str) -> Tensor:
    shift = choose("direction", direction, {"LEFT": ops.left_shift, "RIGHT": ops.right_shift})
    beyond = -ops.cast(x < 0, x.dtype) if direction == "RIGHT" else 0
    is_within = (count >= 0) & (count < 8 * dtypes.itemsize(x.dtype))
    return ops.where(is_within, shift(x, count), beyond)


# `saturate` and `round_mode` concern only the 8-bit floats, which are refused.
@operator("Cast", is_elementwise=True)
def cast(x: Tensor, /, *, to: int, saturate: int = 1, round_mode: str = "up") -> Tensor:
    return ops.cast(x, DTYPES[to])


@operator("CastLike", is_elementwise=True)
def cast_like(x: Tensor, like: Like, /, *, saturate: int = 1, round_mode: str = "up") -> Tensor:
    return ops.cast(x, like.dtype)
