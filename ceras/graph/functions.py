"""The elementwise functions, each with its NumPy form and its gradient."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ceras.graph.elementwise import MAPS, Family, Map, add, apply, div, mul, neg, sub, where
from ceras.graph.node import Gradients, Node
from ceras.graph.views import zeros_like

PHILOX_MULTIPLIER, PHILOX_KEY_STEP, PHILOX_ROUNDS = 0xD256D193, 0x9E3779B9, 10
_exp, _rsqrt, _eq, _lt = (partial(apply, name) for name in ("exp", "rsqrt", "eq", "lt"))


def _philox(*operands: np.ndarray) -> np.ndarray:
    """The first word of Philox 2x32-10 (Salmon et al., 2011) for two counter words and a key."""
    # Pieces that stay in the cache are several times faster than whole arrays.
    pieces: Any = np.nditer(
        [*operands, None],
        flags=["external_loop", "buffered", "zerosize_ok"],
        op_dtypes=["uint32"] * 4,
        casting="unsafe",
        buffersize=1 << 14,
    )
    with pieces:
        for left, right, key, result in pieces:
            for _ in range(PHILOX_ROUNDS):
                product = left.astype(np.uint64) * np.uint64(PHILOX_MULTIPLIER)
                left = (product >> 32).astype(np.uint32) ^ key ^ right
                right, key = product.astype(np.uint32), key + np.uint32(PHILOX_KEY_STEP)
            result[...] = left
        return pieces.operands[3]


def _raised(base: np.ndarray, exponent: np.ndarray) -> np.ndarray:
    if base.dtype.kind == "f":
        return np.power(base, exponent)
    return np.where((exponent < 0) & (np.abs(base) != 1), 0, np.power(base, np.abs(exponent)))


def _lgamma(x: float) -> float:
    return math.inf if x <= 0 and x % 1 == 0 else math.lgamma(x)


def _square(x: Node) -> Node:
    return mul(x, x)


def _erf_slope(x: Node) -> Node:
    return mul(_exp(neg(_square(x))), 2 / math.sqrt(math.pi))


def _share(g: Node, y: Node, a: Node, b: Node) -> Sequence[Node]:
    """The winner of `max` or `min` gets the gradient, and a tie splits it."""
    part = where(_eq(a, b), mul(g, 0.5), g)
    return where(_eq(a, y), part, 0), where(_eq(b, y), part, 0)


def _power(g: Node, y: Node, a: Node, b: Node) -> Sequence[Node]:
    for_base = where(_eq(b, 0), 0, mul(b, apply("pow", a, sub(b, 1))))
    return mul(g, for_base), mul(g, mul(y, apply("log", where(_eq(a, 0), 1, a))))


def _atan2(g: Node, y: Node, a: Node, b: Node) -> Sequence[Node]:
    scaled = div(g, add(_square(a), _square(b)))
    return mul(scaled, b), neg(mul(scaled, a))


def _digamma(x: Node) -> Node:
    """Reflects to the right of 1/2, steps up by 6, and sums the asymptotic series there."""
    reflected = _lt(x, 0.5)
    z = where(reflected, sub(1, x), x)
    result = zeros_like(x)
    for _ in range(6):
        result, z = sub(result, div(1, z)), add(z, 1)
    w = div(1, _square(z))
    series = mul(w, sub(1 / 12, mul(w, sub(1 / 120, mul(w, sub(1 / 252, mul(w, 1 / 240)))))))
    result = add(result, sub(sub(apply("log", z), div(0.5, z)), series))
    return where(reflected, sub(result, div(math.pi, apply("tan", mul(x, math.pi)))), result)


def _flat(g: Node, y: Node, *inputs: Node) -> Gradients:
    return [*map(zeros_like, inputs)]


def _define(
    family: Family,
    arity: int,
    name: str,
    numpy: Callable[..., Any],
    slope: Callable[..., Gradients] | None = None,
    **traits: Any,
) -> None:
    MAPS[name] = Map(name, family, arity, numpy, slope, **traits)


def _each(function: Callable[[float], float]) -> Callable[..., Any]:
    return lambda x: np.fromiter(map(function, x.ravel().tolist()), float).reshape(x.shape)


_unary = partial(_define, Family.TO_FLOAT, 1)
_unary("exp", np.exp, lambda g, y, x: (mul(g, y),))
_unary("expm1", np.expm1, lambda g, y, x: (mul(g, add(y, 1)),))
_unary("log", np.log, lambda g, y, x: (div(g, x),))
_unary("log1p", np.log1p, lambda g, y, x: (div(g, add(x, 1)),))
_unary("sqrt", np.sqrt, lambda g, y, x: (div(mul(g, 0.5), y),))
_unary("rsqrt", lambda x: 1 / np.sqrt(x), lambda g, y, x: (mul(g, div(mul(y, -0.5), x)),))
_unary("sigmoid", lambda x: 1 / (1 + np.exp(-x)), lambda g, y, x: (mul(g, mul(y, sub(1, y))),))
_unary("erf", _each(math.erf), lambda g, y, x: (mul(g, _erf_slope(x)),))
_unary("erfc", _each(math.erfc), lambda g, y, x: (neg(mul(g, _erf_slope(x))),))
_unary("lgamma", _each(_lgamma), lambda g, y, x: (mul(g, _digamma(x)),))
_unary("sin", np.sin, lambda g, y, x: (mul(g, apply("cos", x)),))
_unary("cos", np.cos, lambda g, y, x: (neg(mul(g, apply("sin", x))),))
_unary("tan", np.tan, lambda g, y, x: (mul(g, add(1, _square(y))),))
_unary("asin", np.asin, lambda g, y, x: (mul(g, _rsqrt(sub(1, _square(x)))),))
_unary("acos", np.acos, lambda g, y, x: (neg(mul(g, _rsqrt(sub(1, _square(x))))),))
_unary("atan", np.atan, lambda g, y, x: (div(g, add(1, _square(x))),))
_unary("sinh", np.sinh, lambda g, y, x: (mul(g, apply("cosh", x)),))
_unary("cosh", np.cosh, lambda g, y, x: (mul(g, apply("sinh", x)),))
_unary("tanh", np.tanh, lambda g, y, x: (mul(g, sub(1, _square(y))),))
_unary("asinh", np.asinh, lambda g, y, x: (mul(g, _rsqrt(add(_square(x), 1))),))
_unary("acosh", np.acosh, lambda g, y, x: (mul(g, _rsqrt(sub(_square(x), 1))),))
_unary("atanh", np.atanh, lambda g, y, x: (div(g, sub(1, _square(x))),))
_unary("floor", np.floor, _flat)
_unary("ceil", np.ceil, _flat)
_unary("round", np.rint, _flat)
_unary("trunc", np.trunc, _flat)

_binary = partial(_define, Family.TO_FLOAT, 2)
_binary("div", np.divide, lambda g, y, a, b: (div(g, b), neg(div(mul(g, y), b))), identities={1: 1})
_binary("atan2", np.atan2, _atan2)
_binary("nextafter", np.nextafter, lambda g, y, a, b: (g, None))

_sign = partial(_define, Family.ARITHMETIC, 1, cost=1)
_sign("neg", np.negative, lambda g, y, x: (neg(g),))
_sign("abs", np.abs, lambda g, y, x: (mul(g, apply("sign", x)),))
_sign("sign", np.sign, _flat)
_sign("relu", lambda x: np.maximum(x, 0), lambda g, y, x: (where(_lt(0, y), g, 0),), is_exact=True)

_arithmetic = partial(_define, Family.ARITHMETIC, 2)
_arithmetic("add", np.add, lambda g, y, a, b: (g, g), cost=1, identities={0: 0, 1: 0})
_arithmetic("sub", np.subtract, lambda g, y, a, b: (g, neg(g)), cost=1, identities={1: 0})
_arithmetic(
    "mul", np.multiply, lambda g, y, a, b: (mul(g, b), mul(g, a)), cost=1, identities={0: 1, 1: 1}
)
_arithmetic("floordiv", np.floor_divide, _flat)
_arithmetic("mod", np.mod, lambda g, y, a, b: (g, neg(mul(g, apply("floordiv", a, b)))))
_arithmetic("pow", _raised, _power)

_define(Family.ORDERING, 2, "max", np.maximum, _share, cost=1, is_exact=True)
_define(Family.ORDERING, 2, "min", np.minimum, _share, cost=1, is_exact=True)

_comparison = partial(_define, Family.COMPARISON, 2, cost=1)
_comparison("eq", np.equal)
_comparison("ne", np.not_equal)
_comparison("lt", np.less)
_comparison("le", np.less_equal)

_bitwise = partial(_define, Family.BITWISE, cost=1)
_bitwise(1, "not", np.invert)
_bitwise(2, "and", np.bitwise_and)
_bitwise(2, "or", np.bitwise_or)
_bitwise(2, "xor", np.bitwise_xor)
_bitwise(2, "shl", np.left_shift)
_bitwise(2, "shr", np.right_shift)
_define(Family.BITWISE, 3, "philox", _philox)

_moving = partial(_define, Family.MOVING, cost=1, is_exact=True)
_moving(1, "copy", np.asarray, lambda g, y, x: (g,))
_moving(3, "where", np.where, lambda g, y, on, a, b: (None, where(on, g, 0), where(on, 0, g)))
