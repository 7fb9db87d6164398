import itertools
import math
import operator
import random

import numpy as np
import pytest

from ceras.graph import sizes
from ceras.graph.assumptions import Assumptions, comparing_formulas
from ceras.graph.sizes import maximum, minimum, named_size, value_at

GRID = [{"n": n, "m": m} for n, m in itertools.product([1, 2, 3, 7, 16, 33], repeat=2)]
N, M = named_size("n", 7), named_size("m", 16)


def _random_pairs(rng):
    """Each a formula, and the values that plain integers give at each point of the grid."""
    pool = [(x, [point[x.text] for point in GRID]) for x in (N, M)]
    pool += [(n, [n] * len(GRID)) for n in rng.sample([-3, 1, 2, 4, 5, 16], 3)]
    functions = [(f, f) for f in (operator.add, operator.sub, operator.mul)]
    functions += [(maximum, max), (minimum, min)]
    for _ in range(5):
        (a, xs), (b, ys) = rng.choice(pool), rng.choice(pool)
        divisions = [(f, f) for f in (operator.floordiv, operator.mod)] * 2 * (min(ys) > 0)
        on_sizes, on_numbers = rng.choice(functions + divisions)
        pool.append((on_sizes(a, b), [*map(on_numbers, xs, ys)]))
    return pool


def test_random_arithmetic_equals_pythons_and_what_is_sure_is_true():
    rng = random.Random(0)
    for _ in range(400):
        with Assumptions() as assumed:
            pool = _random_pairs(rng)
        assert not list(assumed)
        for size, expected in pool:
            assert [value_at(size, point) for point in GRID] == expected
        for (a, xs), (b, ys) in itertools.product(pool, repeat=2):
            assert not sizes.surely_at_most(a, b) or all(map(operator.le, xs, ys))


def test_formulas_are_simplified():
    with comparing_formulas():
        assert (N - 2) * M * 6 // ((N - 2) * 3) == 2 * M
        assert (N * M - 1) // M == N - 1 and N // 2 // 4 == N // 8
        assert maximum(N % 4, 3) == 3 and minimum(N - N // 2, N) == N - N // 2
        assert named_size("other", 7) != N


@pytest.mark.parametrize(
    "decide",
    [
        lambda n: n > 3,
        lambda n: n == 7,
        lambda n: n == 16,
        lambda n: n % 2 == 1,
        lambda n: bool(n - 2),
        lambda n: len(range(n)),
        lambda n: n in {2, 16},
        lambda n: math.sqrt(n),
        lambda n: 1 / n < 0.2,
        lambda n: float(np.log(n)),
        lambda n: (np.ones(2) * n).tolist(),
        lambda n: n.bit_length(),
    ],
)
def test_a_decision_is_the_same_wherever_its_assumptions_hold(decide):
    with Assumptions() as assumed:
        found = decide(N)
    holding = [point for point in GRID if assumed.hold_for(point)]
    assert {"n": 7, "m": 16} in holding
    assert all(decide(point["n"]) == found for point in holding)


def test_what_holds_for_every_value_assumes_nothing():
    with Assumptions() as assumed:
        assert N > 0 and N * M >= M and N + 1 != N and isinstance(N, int)
        assert math.ceil(N / 2).at({"n": 9}) == 5 and np.sqrt(N).at({"n": 9}) == 3
    assert not list(assumed)
