import itertools
import math
import random

from ceras.kernels.index import LANE, Position, variable


def _value(index, values):
    def of(atom):
        if atom.operand is None:
            return values[atom]
        operand = _value(atom.operand, values)
        assert operand >= 0
        return operand // atom.divisor if atom.operator == "/" else operand % atom.divisor

    return index.offset + sum(of(atom) * factor for atom, factor in index.terms.items())


def test_random_arithmetic_equals_pythons():
    rng = random.Random(0)
    grid = list(itertools.product(range(6), range(8)))
    for _ in range(300):
        pool = [(variable("i", 6), [i for i, _ in grid]), (variable("j", 8), [j for _, j in grid])]
        for _ in range(6):
            (a, xs), (b, ys) = rng.choice(pool), rng.choice(pool)
            scale, shift, n = (
                rng.choice([-4, -1, 1, 2, 4, 8]),
                rng.randint(-5, 5),
                rng.choice([2, 3, 4, 16]),
            )
            mixed, zs = a * scale + b + shift, [x * scale + y + shift for x, y in zip(xs, ys)]
            pool += [(mixed // n, [z // n for z in zs]), (mixed % n, [z % n for z in zs])]
            pool.append(((mixed // n * n + mixed % n).recombined(), zs))
        for index, expected in pool:
            assert [_value(index, {"i": i, "j": j}) for i, j in grid] == expected
            assert index.low <= min(expected) and max(expected) <= index.high


def test_reshaping_there_and_back_leaves_no_division():
    shape = (5, 7, 3, 32)
    flat = variable("i", math.prod(shape) // 16) * 16 + variable(LANE, 16)
    coordinates = Position((math.prod(shape),), [flat]).coordinates(shape)
    assert [index.has_lane for index in coordinates] == [False, False, False, True]
    assert repr(Position(shape, coordinates).flat) == repr(flat)
