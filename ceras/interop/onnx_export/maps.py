"""The ONNX form of each elementwise function."""

import math
from collections.abc import Callable

import numpy as np

from ceras.common import dtypes
from ceras.graph.node import Node, Primitive
from ceras.interop.onnx_export.builder import Builder

_ONE_OPERATOR = {
    **{
        name: name.capitalize()
        for name in (
            *("add", "sub", "mul", "div", "neg", "abs", "sign", "max", "min", "pow", "where"),
            *("exp", "log", "sqrt", "relu", "sigmoid", "erf", "floor", "ceil", "round"),
            *("sin", "cos", "tan", "asin", "acos", "atan"),
            *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
        )
    },
    **{"eq": "Equal", "lt": "Less", "le": "LessOrEqual"},
}
_ERFC_TERMS = 16
_LOGIC = ("and", "or", "xor", "not")


def working_dtype(dtype: str) -> str:
    """Runtimes have arithmetic for few integer types. The others borrow a wider one."""
    if dtypes.is_float(dtype) or dtype in dtypes.NARROWED:
        return dtype
    return "int64" if dtype == "uint32" else "int32"


def converted(b: Builder, x: str, old: str, new: str) -> str:
    return x if dtypes.numpy_dtype(old) == dtypes.numpy_dtype(new) else b.cast(x, new)


def _cast(b: Builder, x: str, old: str, new: str) -> str:
    if dtypes.is_float(old) and dtypes.is_integer(new):  # ONNX leaves NaN and overflow undefined.
        limits = np.iinfo(new)
        x = converted(b, b("Where", b("IsNaN", x), b.constant(0, old), x), old, "float64")
        # The largest integer of 64 bits would round up to a float that overflows.
        largest = limits.max if limits.bits < 64 else np.nextafter(limits.max, 0)
        inside = b("Clip", x, b.constant(limits.min, "float64"), b.constant(largest, "float64"))
        if limits.bits == 64:
            is_beyond = b("Greater", x, inside)
            return choose(b, new, is_beyond, b.constant(limits.max, new), b.cast(inside, new))
        x = inside
    return converted(b, x, old, new)


def _is_negative(b: Builder, dtype: str, x: str) -> str:
    return b("Less", x, b.constant(0, dtype))


def _differ(b: Builder, dtype: str, x: str, y: str) -> str:
    return b("Not", b("Equal", x, y))


def _mod(b: Builder, dtype: str, x: str, y: str) -> str:
    zero = b.constant(0, dtype)
    if not dtypes.is_float(dtype):
        return b("Mod", x, b("Where", b("Equal", y, zero), b.constant(1, dtype), y))
    rest = b("Mod", x, y, fmod=1)
    wrong_sign = b("Less", b("Mul", b("Sign", rest), b("Sign", y)), zero)
    return b("Where", wrong_sign, b("Add", rest, y), rest)


def _floordiv(b: Builder, dtype: str, x: str, y: str) -> str:
    multiple, by_zero = b("Sub", x, _mod(b, dtype, x, y)), b("Equal", y, b.constant(0, dtype))
    if dtypes.is_float(dtype):
        return b("Where", by_zero, b("Div", x, y), b("Round", b("Div", multiple, y)))
    return b("Where", by_zero, y, b("Div", multiple, b("Where", by_zero, b.constant(1, dtype), y)))


def _log1p(b: Builder, dtype: str, x: str) -> str:
    """Corrects for the rounding of `1 + x`."""
    one = b.constant(1, dtype)
    total = b("Add", x, one)
    kept = b("Sub", total, one)
    corrected = b("Mul", b("Log", total), b("Div", x, kept))
    return b(
        "Where", b("Equal", total, one), x, _near_zero(b, dtype, x, corrected, b("Log", total))
    )


def _expm1(b: Builder, dtype: str, x: str) -> str:
    power, one = b("Exp", x), b.constant(1, dtype)
    exact = b("Mul", b("Tanh", b("Mul", x, b.constant(0.5, dtype))), b("Add", power, one))
    return _near_zero(b, dtype, x, exact, b("Sub", power, one))


def _erfc(b: Builder, dtype: str, x: str) -> str:
    """Beyond 2, where `1 - erf` has few digits left, Laplace's continued fraction."""
    fraction = x
    for term in range(_ERFC_TERMS, 0, -1):
        fraction = b("Add", x, b("Div", b.constant(term / 2, dtype), fraction))
    scaled = b("Mul", fraction, b.constant(math.sqrt(math.pi), dtype))
    tail = b("Div", b("Exp", b("Neg", b("Mul", x, x))), scaled)
    near = b("Sub", b.constant(1, dtype), b("Erf", x))
    return b("Where", b("Less", x, b.constant(2, dtype)), near, tail)


def _near_zero(b: Builder, dtype: str, x: str, near: str, far: str) -> str:
    return b("Where", b("Less", b("Abs", x), b.constant(0.5, dtype)), near, far)


def _atan2(b: Builder, dtype: str, y: str, x: str) -> str:
    def has_sign_bit(value: str) -> str:
        return _is_negative(b, dtype, b("Add", value, b("Reciprocal", value)))

    ratio = b("Where", b("Equal", y, b.constant(0, dtype)), y, b("Div", y, x))
    turn = b("Where", has_sign_bit(y), b.constant(-math.pi, dtype), b.constant(math.pi, dtype))
    angle = b("Atan", ratio)
    return b("Where", has_sign_bit(x), b("Add", angle, turn), angle)


def _shift(b: Builder, dtype: str, x: str, bits: str, *, direction: str) -> str:
    # Only unsigned types shift. In 64 bits, the copies of the sign that move in are kept.
    def shifted(value: str) -> str:
        wide = [b.cast(b.cast(each, "int64"), "uint64") for each in (value, bits)]
        return b.cast(b("BitShift", *wide, direction=direction), dtype)

    if dtype != "int64" or direction == "LEFT":
        return shifted(x)
    ones = b.constant(-1, dtype)
    negative = b("Sub", ones, shifted(b("Sub", ones, x)))
    return b("Where", _is_negative(b, dtype, x), negative, shifted(x))


_FORMULAS: dict[str, Callable[..., str]] = {
    "ne": _differ,
    "mod": _mod,
    "floordiv": _floordiv,
    "log1p": _log1p,
    "expm1": _expm1,
    "atan2": _atan2,
    "rsqrt": lambda b, dtype, x: b("Reciprocal", b("Sqrt", x)),
    "erfc": _erfc,
    "trunc": lambda b, dtype, x: b("Mul", b("Sign", x), b("Floor", b("Abs", x))),
    "shl": lambda *arguments: _shift(*arguments, direction="LEFT"),
    "shr": lambda *arguments: _shift(*arguments, direction="RIGHT"),
}


def choose(b: Builder, dtype: str, condition: str, if_true: str, if_false: str) -> str:
    work = "int64" if dtype == "uint64" else working_dtype(dtype)
    choices = [converted(b, x, dtype, work) for x in (if_true, if_false)]
    return converted(b, b("Where", condition, *choices), work, dtype)


def elementwise(b: Builder, function: Primitive, node: Node, *inputs: str) -> str:
    name, dtype = function.name, node.inputs[-1].dtype
    if name == "cast":
        return _cast(b, inputs[0], dtype, node.dtype)
    if name == "where":
        return choose(b, dtype, *inputs)
    if name in _LOGIC:
        if dtype == "bool":
            return b(name.capitalize(), *inputs)
        b.needs_opset(18, "bitwise logic on integers")
        return b(f"Bitwise{name.capitalize()}", *inputs)
    work = working_dtype(dtype)
    operands = [converted(b, x, dtype, work) for x in inputs]
    if name == "relu" and not dtypes.is_float(work):
        result = b("Max", *operands, b.constant(0, work))
    elif name in _ONE_OPERATOR:
        result = b(_ONE_OPERATOR[name], *operands)
    elif name in _FORMULAS:
        result = _FORMULAS[name](b, work, *operands)
    else:
        b.refuse("random numbers" if name == "philox" else f"`{name}`")
    is_comparison = name in ("eq", "ne", "lt", "le")
    return result if is_comparison else converted(b, result, work, node.dtype)
