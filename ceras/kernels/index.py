"""Integer index arithmetic, simplified with the help of each value's bounds."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence

from ceras.graph.shapes import Shape
from ceras.graph.sizes import (
    divided,
    is_multiple,
    is_named,
    known_multiple,
    surely_at_most,
    surely_equal,
    surely_less,
    typical,
)


class Atom(str):
    """A C variable, or the quotient or remainder of an index that is never negative.

    It is its own text, so that dictionaries find it without a call into Python.
    """

    high: int
    """It lies between 0 and this."""
    has_lane: bool
    operator = ""
    operand: Index | None = None
    divisor = 1

    @classmethod
    def of(cls, text: str, high: int, has_lane: bool) -> Atom:
        atom = cls(text)
        atom.high, atom.has_lane = high, has_lane
        return atom


_has_lane = operator.attrgetter("has_lane")


class Index:
    """A sum of atoms with factors, plus an offset. These may be named. Division rounds down."""

    __slots__ = ("_bounds", "_divided", "_text", "offset", "terms")

    def __init__(self, terms: dict[Atom, int] | None = None, offset: int = 0) -> None:
        """It keeps `terms`, none of whose factors may be 0."""
        self.terms, self.offset = terms or {}, offset
        self._bounds: tuple[int, int] | None = None
        self._divided: tuple[int, tuple[Index, Index]] | None = None
        self._text = ""

    def _low_and_high(self) -> tuple[int, int]:
        if self._bounds is None:
            low = high = self.offset
            for atom, factor in self.terms.items():
                if factor > 0:
                    high += factor * atom.high
                else:
                    low += factor * atom.high
            self._bounds = low, high
        return self._bounds

    @property
    def low(self) -> int:
        return self._low_and_high()[0]

    @property
    def high(self) -> int:
        return self._low_and_high()[1]

    def __repr__(self) -> str:
        if not self._text:
            terms = sorted([f"{atom}*({factor})+" for atom, factor in self.terms.items()])
            self._text = "".join(terms) + str(self.offset)
        return self._text

    def __add__(self, other: Index | int) -> Index:
        if isinstance(other, int):
            return Index(self.terms, self.offset + other) if other else self
        if self is ZERO or other is ZERO:
            return other if self is ZERO else self
        terms = dict(self.terms)
        for atom, factor in other.terms.items():
            if total := terms.get(atom, 0) + factor:
                terms[atom] = total
            else:
                del terms[atom]
        return Index(terms, self.offset + other.offset)

    def __sub__(self, other: Index | int) -> Index:
        return self + other * -1

    def __mul__(self, scale: int) -> Index:
        if self is ZERO or (type(scale) is int and scale in (0, 1)):
            return self if self is ZERO or scale else ZERO
        terms = {atom: factor * scale for atom, factor in self.terms.items()}
        return Index(terms, self.offset * scale)

    def split(self, divisor: int) -> tuple[Index, Index]:
        """`whole * divisor + rest`, where the least `rest` is small, and not negative."""
        whole = {a: n // divisor for a, n in self.terms.items() if is_multiple(n, divisor)}
        rest = self
        if whole:
            rest = Index({a: n for a, n in self.terms.items() if a not in whole}, self.offset)
        shift, least = divided(rest.low, divisor)
        if not surely_at_most(0, least):
            shift = rest.low // divisor
        if not whole and type(shift) is int and not shift:
            return ZERO, self
        return Index(whole, shift), rest - shift * divisor

    def __divmod__(self, divisor: int) -> tuple[Index, Index]:
        if self is ZERO or (type(divisor) is int and divisor == 1):
            return self, ZERO
        if self._divided is None or not surely_equal(self._divided[0], divisor):
            self._divided = divisor, self._divide(divisor)
        return self._divided[1]

    def _divide(self, divisor: int) -> tuple[Index, Index]:
        if not self.terms and type(self.offset) is int is type(divisor):
            return ZERO + self.offset // divisor, ZERO + self.offset % divisor
        whole, rest = self.split(divisor)
        if surely_less(rest.high, divisor):
            return whole, rest
        # In `(16 * i + lane) // 64`, the lane is too small to matter.
        commons = dict.fromkeys(_common_divisor(n, divisor) for n in rest.terms.values())
        for common in sorted((x for x in commons if x != 1), key=typical, reverse=True):
            coarse, fine = rest.split(common)
            if surely_less(fine.high, common):
                quotient, remainder = divmod(coarse, divisor // common)
                return whole + quotient, remainder * common + fine
        return whole + rest.quotient(divisor), rest.atom("%", divisor, divisor - 1)

    def quotient(self, divisor: int) -> Index:
        for atom, factor in self.terms.items() if len(self.terms) == 1 else ():
            if factor == 1 and atom.operator == "/":
                assert atom.operand is not None
                return (atom.operand + self.offset * atom.divisor) // (atom.divisor * divisor)
        return self.atom("/", divisor, self.high // divisor)

    def atom(self, operator: str, divisor: int, high: int) -> Index:
        atom = Atom.of(f"({self}){operator}({divisor})", high, self.has_lane)
        atom.operator, atom.operand, atom.divisor = operator, self, divisor
        index = Index({atom: 1})
        index._bounds = 0, high
        return index

    def __floordiv__(self, divisor: int) -> Index:
        return divmod(self, divisor)[0]

    def __mod__(self, divisor: int) -> Index:
        return divmod(self, divisor)[1]

    def recombined(self) -> Index:
        """With each `x // n * n + x % n` put together again."""
        for atom, factor in self.terms.items() if len(self.terms) > 1 else ():
            if atom.operator == "%":
                assert atom.operand is not None
                quotient = atom.operand // atom.divisor * (atom.divisor * factor)
                if all(self.terms.get(other) == n for other, n in quotient.terms.items()):
                    rest = self - quotient - Index({atom: factor})
                    return (rest + atom.operand * factor).recombined()
        return self

    @property
    def has_lane(self) -> bool:
        return any(map(_has_lane, self.terms))

    def by_lane(self) -> tuple[Index, int] | None:
        """The index of lane 0 and the step from lane to lane, if that step is fixed."""
        first = Index({a: n for a, n in self.terms.items() if a != LANE}, self.offset)
        return None if first.has_lane else (first, self.terms.get(Atom(LANE), 0))

    def is_multiple(self, divisor: int) -> bool:
        return all(is_multiple(n, divisor) for n in (self.offset, *self.terms.values()))

    def lies_within(self, size: int) -> bool:
        """Whether `0 <= self < size` is settled by its bounds."""
        return surely_at_most(0, self.low) and surely_less(self.high, size)

    def is_aligned(self, width: int) -> bool:
        """Whether the lanes are neighbours that start at a multiple of `width`."""
        linear = self.by_lane()
        return linear is not None and linear[1] == 1 and linear[0].is_multiple(width)


def _common_divisor(factor: int, divisor: int) -> int:
    if is_named(factor) and is_multiple(divisor, factor):
        return abs(factor)
    return math.gcd(known_multiple(factor), known_multiple(divisor))


LANE = "lane"
"""The variable that counts through the elements of a vector."""
ZERO = Index()


def variable(name: str, count: int) -> Index:
    """A C variable that lies in `[0, count)`."""
    return ZERO if surely_at_most(count, 1) else Index({Atom.of(name, count - 1, name == LANE): 1})


def unflatten(flat: Index, shape: Shape) -> list[Index]:
    coordinates = []
    for size in shape[:0:-1]:
        flat, coordinate = divmod(flat, size)
        coordinates.append(coordinate)
    return [flat, *coordinates[::-1]][: len(shape)]


class Position:
    """One element of a tensor. It means the same element in every reshaping of that tensor."""

    def __init__(self, shape: Shape, coordinates: Sequence[Index]) -> None:
        self._axes = [(size, index) for size, index in zip(shape, coordinates) if size != 1]
        self._flat: Index | None = None

    @property
    def flat(self) -> Index:
        if self._flat is None:
            flat = ZERO
            for size, index in self._axes:
                flat = flat * size + index
            self._flat = flat.recombined()
        return self._flat

    def coordinates(self, shape: Shape) -> list[Index]:
        """Only axes that a reshape merges or splits are flattened together."""
        result: list[Index] = []
        axes = self._axes[::-1]
        while len(result) < len(shape):
            first = stop = len(result)
            if axes and axes[-1][0] is shape[first]:
                result.append(axes.pop()[1].recombined())
                continue
            flat, size, wanted = ZERO, 1, 1
            while stop == first or (size != wanted and (axes or stop < len(shape))):
                if stop > first and axes and (stop == len(shape) or _falls_short(size, wanted)):
                    extent, index = axes.pop()
                    flat, size = flat * extent + index, size * extent
                else:
                    wanted, stop = wanted * shape[stop], stop + 1
            result += unflatten(flat.recombined(), shape[first:stop])
        return result


def _falls_short(size: int, wanted: int) -> bool:
    if is_multiple(wanted, size) or is_multiple(size, wanted):
        return is_multiple(wanted, size)
    return typical(size) < typical(wanted)
