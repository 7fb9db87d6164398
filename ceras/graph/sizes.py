"""Sizes with names, and the numbers that arithmetic makes of them.

Each has the value that it has now, and passes for a Python number. Arithmetic gives formulas.
Whatever needs the value, such as `if` or `range`, gets it, and leaves an `Assumption` behind.
"""

from __future__ import annotations

import copy
import math
import operator
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cached_property
from numbers import Integral
from numbers import Real as AnyReal
from typing import Any

import numpy as np

from ceras.graph.assumptions import Relation, Values, assume, state

LEAST_TYPICAL = 32
"""Unless a name says otherwise, choices that must serve all its values are made for no less."""
_MOST_RESULTS = 256
_INT = frozenset({int})
_OPERATORS: dict[str, Callable[..., Any]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv},
    **{"**": operator.pow, "//": operator.floordiv, "max": max},
}
_UFUNCS: dict[np.ufunc, Callable[..., Any]] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.divide: operator.truediv,
    np.power: operator.pow,
    np.sqrt: lambda x: x**0.5,
}


def _real_operator(symbol: str, is_reflected: bool = False) -> Callable[[Number, Any], Any]:
    def method(self: Number, other: Any) -> Any:
        other = other.item() if isinstance(other, np.generic) else other
        if isinstance(other, np.ndarray):
            pair = (other, self.pinned()) if is_reflected else (self.pinned(), other)
            return _OPERATORS[symbol](*pair)
        if not isinstance(other, (int, float)):
            return NotImplemented
        return Real(symbol, (other, self) if is_reflected else (self, other))

    return method


def _comparison(sign: int, is_strict: bool) -> Callable[[Number, Any], Any]:
    def method(self: Number, other: Any) -> Any:
        if not isinstance(other, (int, float, np.generic)):
            return NotImplemented
        return _is_positive((self - other) * sign, or_zero=not is_strict)

    return method


class Number:
    """A `Size` or a `Real`."""

    value: Any
    text: str
    """Its formula."""

    def at(self, values: Values) -> Any:
        """Its value where its names have `values`. A name that is missing keeps its own."""
        raise NotImplementedError

    def names(self) -> Iterator[Factor]:
        raise NotImplementedError

    def pinned(self) -> Any:
        """Its value, which is from now on assumed."""
        assume(self - self.value, "==")
        return self.value

    __add__, __radd__ = _real_operator("+"), _real_operator("+", True)
    __sub__, __rsub__ = _real_operator("-"), _real_operator("-", True)
    __mul__, __rmul__ = _real_operator("*"), _real_operator("*", True)
    __truediv__, __rtruediv__ = _real_operator("/"), _real_operator("/", True)
    __pow__, __rpow__ = _real_operator("**"), _real_operator("**", True)
    __gt__, __ge__ = _comparison(1, True), _comparison(1, False)
    __lt__, __le__ = _comparison(-1, True), _comparison(-1, False)

    def __neg__(self) -> Any:
        return self * -1

    def __pos__(self) -> Any:
        return self

    def __abs__(self) -> Any:
        return self if self >= 0 else -self

    def __array_ufunc__(self, function: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        numbers = [x.item() if isinstance(x, np.generic) else x for x in inputs]
        is_plain = method == "__call__" and not options and not any(map(np.ndim, numbers))
        if is_plain and (formula := _UFUNCS.get(function)):
            return formula(*numbers)
        return getattr(function, method)(*map(pinned, inputs), **options)

    def __eq__(self, other: object) -> Any:
        if not isinstance(other, (int, float, np.generic)):
            return NotImplemented
        if isinstance(other, Number) and self.text == other.text:
            return True
        if state.compares_formulas:
            return False
        if not isinstance(difference := self - other, Number):
            return difference == 0
        if surely_less(difference, 0) or surely_less(0, difference):
            return False
        assume(difference, "!=" if difference.value else "==")
        return not difference.value

    def __hash__(self) -> int:
        return hash(self.text if state.compares_formulas else self.pinned())

    def __bool__(self) -> bool:
        return state.compares_formulas or self != 0

    def __int__(self) -> int:
        return int(self.pinned())

    def __float__(self) -> float:
        return float(self.pinned())

    def __repr__(self) -> str:
        return self.text if state.compares_formulas else repr(self._shown())

    def __format__(self, spec: str) -> str:
        return format(self._shown(), spec) if spec else repr(self)

    def _shown(self) -> Any:
        """Text can decide a result, as a key does. Where values are only examples, it must not."""
        return self.value if _is_granted() else self.pinned()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self.value), (self.pinned(),)


class Real(Number):
    """A float, such as `size ** -0.5`: an operator on numbers, or `"name"` and a name."""

    __class__ = float  # type: ignore[assignment]

    def __init__(self, symbol: str, operands: tuple[Any, ...]) -> None:
        self.symbol, self.operands = symbol, operands
        self.value = self.at({})
        self.text = f"{symbol}({', '.join(map(text_of, operands))})"

    def at(self, values: Values) -> Any:
        operands = [value_at(x, values) for x in self.operands]
        return operands[0] if self.symbol == "name" else _OPERATORS[self.symbol](*operands)

    def names(self) -> Iterator[Factor]:
        return (name for x in self.operands if isinstance(x, Number) for name in x.names())

    def _is_ratio(self) -> bool:
        return self.symbol == "/" and all(isinstance(x, int) for x in self.operands)

    def __floor__(self) -> Any:
        return operator.floordiv(*self.operands) if self._is_ratio() else math.floor(self.pinned())

    def __ceil__(self) -> Any:
        if self._is_ratio():
            return -(-self.operands[0] // self.operands[1])
        return math.ceil(self.pinned())

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.pinned(), digits)


class Factor:
    """What a size is a polynomial of: a name, a quotient (`//`) or a `max`."""

    __slots__ = ("least", "operands", "symbol", "text", "typical", "value")

    def __init__(self, symbol: str, operands: tuple[Any, ...], value: Any, least: int | None):
        self.symbol, self.operands, self.value, self.least = symbol, operands, value, least
        self.typical = max(value, LEAST_TYPICAL) if least else value
        self.text: str = (
            operands[0] if symbol == "name" else f"{symbol}({', '.join(map(text_of, operands))})"
        )

    def at(self, values: Values) -> Any:
        if self.symbol == "name":
            return values.get(self.text, self.value)
        return _OPERATORS[self.symbol](*(value_at(x, values) for x in self.operands))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Factor) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)


class _Derived(Factor):
    """A name whose value follows from another size, by a rule that has no formula."""

    __slots__ = ("_rule", "_source")

    def __init__(self, label: str, source: Size, rule: Callable[[int], int]) -> None:
        super().__init__("name", (f"{label}({source.text})",), rule(source.value), 1)
        self._source, self._rule, self.typical = source, rule, rule(source.typical)

    def at(self, values: Values) -> Any:
        return values.get(self.text) or self._rule(self._source.at(values))


Product = tuple[Factor, ...]
Terms = dict[Product, int]


def _integer_operator(
    compute: Callable[[Any, Any], Any], otherwise: Callable[[Any, Any], Any], divides: bool = True
) -> Callable[[Size, Any], Any]:
    def method(self: Size, other: Any) -> Any:
        if type(other) is int or type(other) is Size:
            # Kernels do the same few sums over and over. The entry keeps `other`, and so its id.
            key = (compute, other) if type(other) is int else (id(other), compute)
            if (entry := self.results.get(key)) is None:
                entry = compute(self, other), other
                # With a negative divisor, an assumption is made that the next caller needs too.
                may_assume = divides and min(self.value, present_value(other)) < 0
                if not may_assume and len(self.results) < _MOST_RESULTS:
                    self.results[key] = entry
            return entry[0]
        if isinstance(other, (bool, np.integer)):
            return compute(self, int(other))
        return otherwise(self, other)

    return method


def _on_the_value(name: str) -> Callable[[Any, Any], Any]:
    def method(self: Size, other: Any) -> Any:
        is_plain = isinstance(other, (int, float, np.generic, np.ndarray))
        if not is_plain:
            return NotImplemented
        pair = self.pinned(), other.pinned() if isinstance(other, Number) else other
        return getattr(operator, name.removeprefix("r_"))(*pair[:: -1 if "r_" in name else 1])

    return method


class Size(Number):
    """An integer: a sum of products of factors, each with a coefficient."""

    __class__ = int  # type: ignore[assignment]

    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self.value = 0
        for product, term in terms.items():
            for factor in product:
                term *= factor.value
            self.value += term
        self.results: dict[Hashable, tuple[Any, Any]] = {}
        self.is_never_negative: bool | None = None

    @cached_property
    def text(self) -> str:  # type: ignore[override]
        rows = (
            [x.text for x in product] + [str(n)] * (n != 1) for product, n in self.terms.items()
        )
        return "+".join(sorted("*".join(row or "1") for row in rows))

    @cached_property
    def typical(self) -> int:
        return max(self.at({x.text: x.typical for x in self.names()}), 1)

    def at(self, values: Values) -> int:
        total = 0
        for product, term in self.terms.items():
            for factor in product:
                term *= factor.at(values)
            total += term
        return total

    def names(self) -> Iterator[Factor]:
        for factor in (factor for product in self.terms for factor in product):
            if factor.symbol == "name":
                yield factor
            else:
                yield from (n for x in factor.operands if type(x) is Size for n in x.names())

    def __index__(self) -> int:
        return self.pinned()

    def __floor__(self, digits: int | None = None) -> Size:
        return self

    __ceil__ = __trunc__ = __round__ = __floor__

    def bit_length(self) -> int:
        length = self.value.bit_length()
        return length if 1 << length >> 1 <= self < 1 << length else self.pinned().bit_length()

    __add__ = __radd__ = _integer_operator(lambda a, b: _sum(a, b, 1), Number.__add__, False)
    __sub__ = _integer_operator(lambda a, b: _sum(a, b, -1), Number.__sub__, False)
    __rsub__ = _integer_operator(lambda a, b: _sum(b, a, -1), Number.__rsub__, False)
    __mul__ = __rmul__ = _integer_operator(lambda a, b: _times(a, b), Number.__mul__, False)
    __floordiv__ = _integer_operator(lambda a, b: _quotient(a, b), _on_the_value("floordiv"))
    __rfloordiv__ = _integer_operator(lambda a, b: _quotient(b, a), _on_the_value("r_floordiv"))
    __mod__ = _integer_operator(lambda a, b: a - a // b * b, _on_the_value("mod"))
    __rmod__ = _integer_operator(lambda a, b: b - b // a * a, _on_the_value("r_mod"))
    __divmod__ = _integer_operator(lambda a, b: (a // b, a % b), lambda a, b: NotImplemented)
    __rdivmod__ = _integer_operator(lambda a, b: (b // a, b % a), lambda a, b: NotImplemented)
    __and__ = __rand__ = _on_the_value("and_")
    __lshift__, __rlshift__ = _on_the_value("lshift"), _on_the_value("r_lshift")
    __rshift__, __rrshift__ = _on_the_value("rshift"), _on_the_value("r_rshift")

    def __pow__(self, other: Any) -> Any:
        is_whole = type(other) is int and other >= 0
        return math.prod([self] * other) if is_whole else Number.__pow__(self, other)

    def __rpow__(self, other: Any) -> Any:
        return other ** self.pinned() if isinstance(other, int) else Number.__rpow__(self, other)


Integral.register(Size)
AnyReal.register(Real)


def named_size(name: str, value: int, typical: int | None = None) -> Any:
    """A size that is at least 1. Tiles and the like are chosen for its `typical` value."""
    factor = Factor("name", (name,), value, 1)
    factor.typical = typical or factor.typical
    return Size({(factor,): 1})


def derived_size(label: str, source: Any, rule: Callable[[int], int]) -> Any:
    """`rule(source)`, which must be at least 1."""
    return Size({(_Derived(label, source, rule),): 1}) if is_named(source) else rule(source)


def with_values(number: Any, values: Values) -> Any:
    """The same formula, with other present values."""
    if not isinstance(number, Number):
        return number
    factors = {x.text: copy.copy(x) for x in number.names() if x.text in values}
    for name, factor in factors.items():
        factor.value = values[name]
    return substituted(number, {name: Size({(x,): 1}) for name, x in factors.items()})


def named_number(name: str, value: float) -> Any:
    """An integer of any sign, or a float."""
    number = Size({(Factor("name", (name,), value, None),): 1})
    return Real("name", (number,)) if isinstance(value, float) else number


def are_plain(sizes: Iterable[Any]) -> bool:
    """Whether all are real integers, for which a quick way will do."""
    return _INT.issuperset(map(type, sizes))


def is_named(number: object) -> bool:
    return isinstance(number, Number)


def text_of(number: Any) -> str:
    return number.text if isinstance(number, Number) else repr(number)


def value_at(number: Any, values: Values) -> Any:
    return number.at(values) if isinstance(number, Number) else number


def present_value(number: Any) -> Any:
    """For a check or a choice that holds whatever the value. Nothing is assumed."""
    return number.value if isinstance(number, Number) else number


def pinned(number: Any) -> Any:
    """Its value, which is from now on assumed."""
    return number.pinned() if isinstance(number, Number) else number


def typical(size: Any) -> int:
    """A value to choose tiles and the like for, when any choice is right at every value."""
    return size.typical if type(size) is Size else size


def reaches(size: Any, limit: int) -> bool:
    """`size >= limit`, for a way that is needed from there on, and right below it too."""
    return typical(size) >= limit or size >= limit


def substituted(number: Any, sizes: dict[str, Any]) -> Any:
    """`number` with other sizes in the place of some names."""
    if isinstance(number, Real):
        operands = tuple(substituted(x, sizes) for x in number.operands)
        if any(map(is_named, operands)):
            return Real(number.symbol, operands)
        return Real(number.symbol, operands).value
    if type(number) is not Size:
        return number

    def rebuilt(factor: Factor) -> Any:
        if factor.symbol == "name":
            return sizes.get(factor.text, Size({(factor,): 1}))
        first, second = (substituted(x, sizes) for x in factor.operands)
        return first // second if factor.symbol == "//" else maximum(first, second)

    return sum(n * math.prod(map(rebuilt, product)) for product, n in number.terms.items())


def known_multiple(size: Any) -> int:
    """The largest number that divides it at every value."""
    return math.gcd(*size.terms.values()) if type(size) is Size else size


def is_multiple(size: Any, divisor: Any) -> bool:
    """At every value."""
    if type(divisor) is int:
        return (size if type(size) is int else known_multiple(size)) % divisor == 0
    if type(size) is int:
        return not size
    return exact_quotient(size, divisor) is not None


def _terms(size: Any) -> Terms:
    return size.terms if type(size) is Size else {(): size}


def _from_terms(terms: Terms) -> Any:
    terms = {product: n for product, n in terms.items() if n}
    return Size(terms) if any(terms) else terms.get((), 0)


def _sum(first: Any, second: Any, sign: int) -> Any:
    if type(second) is int and not second:
        return first
    terms = dict(_terms(first))
    for product, n in _terms(second).items():
        terms[product] = terms.get(product, 0) + sign * n
    return _from_terms(terms)


def _times(first: Size, second: Any) -> Any:
    if type(second) is int:
        return (
            first if second == 1 else _from_terms({x: n * second for x, n in first.terms.items()})
        )
    terms: Terms = {}
    for left, m in first.terms.items():
        for right, n in second.terms.items():
            product = tuple(sorted(left + right, key=lambda factor: factor.text))
            terms[product] = terms.get(product, 0) + m * n
    return _from_terms(terms)


def _rank(product: Product) -> tuple[int, list[str]]:
    return len(product), [factor.text for factor in product]


def _without(product: Product, part: Product) -> Product | None:
    rest = list(product)
    for factor in part:
        if factor not in rest:
            return None
        rest.remove(factor)
    return tuple(rest)


def divided(dividend: Any, divisor: Any) -> tuple[Any, Any]:
    """`whole` and `rest` with `dividend == whole * divisor + rest`, by long division."""
    if type(divisor) is int:
        if type(dividend) is int:
            return divmod(dividend, divisor)
        whole = _from_terms({x: n // divisor for x, n in dividend.terms.items() if not n % divisor})
        return whole, dividend - whole * divisor
    if type(dividend) is int:
        return 0, dividend
    if (entry := dividend.results.get(key := (id(divisor), divided))) is None:
        entry = _long_division(dividend, divisor), divisor
        if len(dividend.results) < _MOST_RESULTS:
            dividend.results[key] = entry
    return entry[0]


def _long_division(dividend: Any, divisor: Size) -> tuple[Any, Any]:
    lead = max(divisor.terms, key=_rank)
    whole = rest = 0
    while type(dividend) is Size:
        product = max(dividend.terms, key=_rank)
        factors, n = _without(product, lead), dividend.terms[product]
        if factors is None or n % divisor.terms[lead]:
            term = Size({product: n})
            rest, dividend = rest + term, dividend - term
        else:
            term = _from_terms({factors: n // divisor.terms[lead]})
            whole, dividend = whole + term, dividend - term * divisor
    return whole, rest + dividend


def exact_quotient(dividend: Any, divisor: Any) -> Any:
    """The quotient, if nothing remains at any value; or None."""
    whole, rest = divided(dividend, divisor)
    return whole if type(rest) is int and not rest else None


def _quotient(dividend: Any, divisor: Any) -> Any:
    if present_value(divisor) < 0 and divisor < 0:
        return _quotient(-dividend, -divisor)
    whole, rest = divided(dividend, divisor)
    if (common := math.gcd(known_multiple(rest), known_multiple(divisor))) > 1:
        rest, divisor = exact_quotient(rest, common), exact_quotient(divisor, common)
    if type(divisor) is int:
        carried, offset = divmod(_terms(rest).get((), 0), divisor)
        whole, rest = whole + carried, rest - carried * divisor
        if type(rest) is int:
            return whole
        (product, n), *others = (x for x in rest.terms.items() if x[0])
        if not others and n == len(product) == 1 and product[0].symbol == "//":
            inner, first = product[0].operands
            return whole + (inner + offset * first) // (first * divisor)
    elif type(rest) is int and rest in (0, -1):
        return whole + rest
    if surely_at_most(0, rest) and surely_less(rest, divisor):
        return whole
    if surely_less(rest, 0) and surely_at_most(-divisor, rest):
        return whole - 1
    value = present_value(rest) // present_value(divisor)
    least = 1 if surely_at_most(divisor, rest) else 0 if surely_at_most(0, rest) else None
    return whole + Size({(Factor("//", (rest, divisor), value, least),): 1})


def maximum(first: Any, second: Any) -> Any:
    """`max`, without assuming which is the larger."""
    if type(first) is not Size and type(second) is not Size:
        return max(first, second)
    if surely_at_most(second, first) or surely_at_most(first, second):
        return first if surely_at_most(second, first) else second
    pair = tuple(sorted((first, second), key=text_of))
    least = next((n for n in (1, 0) if any(surely_at_most(n, x) for x in pair)), None)
    return Size({(Factor("max", pair, max(map(present_value, pair)), least),): 1})


def minimum(first: Any, second: Any) -> Any:
    return -maximum(-first, -second)


def _has_no_negative_term(size: Size) -> bool:
    """Once each factor is written as its least value and what it has beyond that."""
    totals: Terms = {}
    for product, n in size.terms.items():
        expanded: list[Product] = [()]
        for factor in product:
            if factor.least is None:
                return False
            expanded = [(*x, factor) for x in expanded] + expanded * factor.least
        for each in expanded:
            totals[each] = totals.get(each, 0) + n
    return all(n >= 0 for n in totals.values())


def _is_never_negative(size: Any) -> bool:
    if type(size) is not Size:
        return type(size) is not Real and size >= 0
    if size.is_never_negative is None:
        size.is_never_negative = _can_be_shown_not_negative(size)
    return size.is_never_negative


def _can_be_shown_not_negative(size: Size) -> bool:
    if size.value < 0:
        return False
    if _has_no_negative_term(size):
        return True
    # Replaces the most involved quotient or maximum with a bound of it.
    factors = [x for product in size.terms for x in product if x.symbol != "name"]
    if not factors:
        return False
    factor = max(factors, key=lambda x: (len(x.text), x.text))
    scale, rest = divided(size, Size({(factor,): 1}))
    is_rising = _is_never_negative(scale)
    if not is_rising and not _is_never_negative(-scale):
        return False
    if factor.symbol == "max":
        bounds = (_is_never_negative(scale * x + rest) for x in factor.operands)
        return any(bounds) if is_rising else all(bounds)
    dividend, divisor = factor.operands
    bound = dividend - divisor + 1 if is_rising else dividend
    return _is_never_negative(scale * bound + rest * divisor + divisor - 1)


def surely_at_most(first: Any, second: Any) -> bool:
    """Whether `first <= second` is known for every value. Nothing is assumed."""
    difference = second - first
    return difference >= 0 if type(difference) is int else _is_never_negative(difference)


def surely_less(first: Any, second: Any) -> bool:
    difference = second - first
    if type(difference) is int or not isinstance(difference, Number):
        return difference > 0
    return _is_never_negative(difference - 1)


def surely_equal(first: Any, second: Any) -> bool:
    """Whether two sizes, or two tuples of them, have the same formulas."""
    if type(first) is int is type(second):
        return first == second
    if isinstance(first, tuple) and isinstance(second, tuple):
        if are_plain(first) and are_plain(second):
            return first == second
        return len(first) == len(second) and all(map(surely_equal, first, second))
    if isinstance(first, Number) or isinstance(second, Number):
        return text_of(first) == text_of(second)
    return first == second


def _is_positive(difference: Any, or_zero: bool, is_requirement: bool = False) -> bool:
    if not isinstance(difference, Number):
        return bool(difference >= 0 if or_zero else difference > 0)
    if type(difference) is Size:
        difference, or_zero = difference - (not or_zero), True
        if _is_never_negative(difference) or surely_less(difference, 0):
            return difference.value >= 0
    holds = difference.value >= 0 if or_zero else difference.value > 0
    relation: Relation = ">=" if or_zero == holds else ">"
    assume(difference if holds else -difference, relation, is_requirement)
    return holds


def _is_granted() -> bool:
    return state.assumptions is not None and state.assumptions.grants_requirements


def exceeds(first: Any, second: Any) -> bool:
    """`first > second`, for a check that raises if so."""
    if type(first) is not Size and type(second) is not Size:
        return first > second
    if _is_granted():
        return surely_less(second, first)
    return not _is_positive(second - first, or_zero=True, is_requirement=True)


def differ(first: Any, second: Any) -> bool:
    """`first != second`, for a check that raises if so."""
    if not isinstance(difference := first - second, Size):
        return difference != 0
    factors = {factor for product in difference.terms for factor in product}
    fixes_a_size = len(factors) == 1 and factors.pop().symbol == "name"
    if _is_granted() and fixes_a_size:
        return first != second
    if difference.value and not _is_granted():
        return True
    if surely_less(first, second) or surely_less(second, first):
        return True
    assume(difference, "==", is_requirement=True)
    return False
