import keras
import pytest

import ceras
from ceras import ops
from ceras.graph.node import topological
from ceras.session import as_node
from tests.support.op_cases import CUBE, LINE, SQUARE, X, Y
from tests.support.oracle import assert_close, random_array

IMAGES, KERNEL = random_array((2, 1, 4, 4, 2)), random_array((2, 2, 2, 3))


def _loops(tensor):
    return any(node.primitive.name == "scan" for node in topological([as_node(tensor)]))


@pytest.mark.parametrize(
    ("function", "elements", "loops"),
    [
        (lambda x: ops.softmax(x.T[::-1] @ X) + ops.max(x), CUBE, False),
        (lambda x: ops.pad(ops.concatenate([x, Y]), 1) @ ops.ones(6), CUBE, False),
        (lambda x: ops.cumsum(ops.sort(x, 0), 1) @ x.T, CUBE, False),
        (lambda x: ops.take(SQUARE, ops.argmax(x, 1), 0) * ops.stop_gradient(x) + x, CUBE, False),
        (lambda x: ops.segment_sum(x, [1, 0, 1], 2), CUBE, False),
        (lambda x: ops.average_pool(ops.conv(x, KERNEL), 2), IMAGES, False),
        (lambda x: ops.max_pool(x, 2), IMAGES, False),
        (lambda x: ops.fori_loop(0, 2, lambda i, y: y * x, x), CUBE, True),
    ],
)
def test_vectorized_map_equals_a_python_loop(function, elements, loops):
    xs = ops.array(elements)
    ours, expected = ops.vectorized_map(function, xs), ops.stack([function(x) for x in xs])
    assert _loops(ours) == loops
    gradients = [ceras.grad(y * y, xs) for y in (ours, expected)]
    assert_close([ours, gradients[0]], [expected, gradients[1]])


def test_per_example_gradients_need_no_loop():
    weights = ceras.Variable(LINE)
    gradients = ops.vectorized_map(lambda x: ceras.grad((x @ weights) ** 2, weights), X)
    assert not _loops(gradients)
    assert_close(gradients, 2 * (X @ LINE)[:, None] * X)


def test_each_example_draws_its_own_random_numbers():
    seeds = ceras.random.SeedGenerator(1)
    draws = ops.vectorized_map(lambda x: x + ceras.random.normal((), seed=seeds), ops.zeros(3))
    assert len(set(draws.tolist())) == 3


@pytest.mark.parametrize(
    ("function", "options", "args"),
    [
        (lambda a, b: a * b + 1, {}, (X, LINE)),
        (lambda a, n: a**n, {"excluded": {1}}, (X, 3)),
        (lambda m, v: (m @ v, v @ v), {"signature": "(m,n),(n)->(m),()"}, (CUBE, LINE)),
    ],
)
def test_vectorize(function, options, args):
    assert_close(*(k.ops.vectorize(function, **options)(*args) for k in (ceras, keras)))
