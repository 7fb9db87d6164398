"""Toom and Cook's correlation along one axis, at the points 0, ±P, ±Q and infinity.

It is `from_points(of_image(image) * of_factor(factor))`. Each takes and gives C expressions.
"""

from collections.abc import Callable, Sequence

from ceras.kernels.formulas import literal

Let = Callable[[str], str]
"""Puts an expression in a register."""
Transform = Callable[[Let, Sequence[str]], list[str]]

# Points this close to 1 lose a third as much to rounding as the usual 1 and 2.
_P, _Q = 0.625, 1.5
_PAIRS = (_P, _Q), (_Q, _P)


def _sum(terms: Sequence[str], factors: Sequence[float]) -> str:
    products = zip(terms, factors)
    return " + ".join(x if n == 1 else f"{x} * {literal(n, 'float32')}" for x, n in products)


def of_image(let: Let, x: Sequence[str]) -> list[str]:
    """By the coefficients of the polynomials that are 0 at all points but one."""
    quartic, pairs = (1, -(_P**2) - _Q**2, (_P * _Q) ** 2), []
    for own, other in _PAIRS:
        even, odd = (let(_sum([x[n + 2], x[n]], [1, -(other**2)])) for n in (2, 1))
        pairs += [_sum([even, odd], [1, point]) for point in (own, -own)]
    return [_sum(x[4::-2], quartic), *pairs, _sum(x[5::-2], quartic)]


def of_factor(let: Let, x: Sequence[str]) -> list[str]:
    """As a polynomial's values, each over that of `of_image`'s polynomial at its point."""
    pairs = []
    for own, other in _PAIRS:
        powers = [own**n / (2 * own**2 * (own**2 - other**2)) for n in range(len(x))]
        even, odd = (let(_sum(x[first::2], powers[first::2])) for first in (0, 1))
        pairs += [f"{even} + {odd}", f"{even} - {odd}"]
    return [_sum(x[:1], [(_P * _Q) ** -2]), *pairs, x[-1]]


def from_points(count: int, let: Let, x: Sequence[str]) -> list[str]:
    by_parity = [[let(f"{x[n]} {sign} {x[n + 1]}") for n in (1, 3)] for sign in "+-"]
    first, *middle, last = (_sum(by_parity[n % 2], [_P**n, _Q**n]) for n in range(count))
    return [f"{x[0]} + {first}", *middle, f"{x[5]} + {last}"]
