"""Random functions that are traced once with named sizes, against literal ones in NumPy."""

import random

import numpy as np
import pytest

import ceras
from ceras import ops
from ceras.session.engine import engine
from tests.support.kernels import as_family

TILES = (4, 16, 32, 64, 128)
SIZES = [0, 1, *(tile + step for tile in TILES for step in (-1, 0, 1))]
WIDTH = 12
KERNEL = np.random.default_rng(0).normal(0, 0.3, (3, WIDTH, WIDTH)).astype("float32")


def _recurrence(x):
    def step(state, row):
        return (ops.tanh(state @ KERNEL[1] + row),) * 2

    return ops.swapaxes(ops.scan(step, ops.sum(x, 1) * 0, ops.swapaxes(x, 0, 1))[1], 0, 1)


def _attention(x):
    heads = ops.reshape(x, (*x.shape[:2], 2, WIDTH // 2))
    return ops.reshape(ops.dot_product_attention(heads, heads, heads, is_causal=True), x.shape)


def _steps(axis):
    """Each keeps the shape `(batch, length, WIDTH)`."""
    return [
        lambda x: ops.tanh(x @ KERNEL[0]),
        lambda x: x - ops.sum(x, axis, keepdims=True) / (x.shape[axis] + 1),
        lambda x: ops.softmax(x, max(axis, 1)) + x,
        lambda x: ops.cumsum(x, axis) * 0.1,
        lambda x: ops.flip(x, axis) * x,
        lambda x: ops.conv(x, KERNEL, padding="same"),
        lambda x: (x @ ops.swapaxes(x, 1, 2)) @ x * 0.001,
        lambda x: ops.concatenate([x, x * 2], 1)[:, ::2],
        lambda x: ops.pad(x, [(0, 0), (2, 0), (0, 0)])[:, : x.shape[1]] + x,
        lambda x: ops.reshape(ops.transpose(x, (1, 0, 2)), x.shape),
        lambda x: x * ops.sin(ops.arange(x.shape[1], dtype="float32"))[:, None],
        lambda x: ops.take(x, ops.arange(x.shape[1]) // 2, axis=1),
        _recurrence,
        _attention,
    ]


def _random_function(seed):
    rng = random.Random(seed)
    steps = [rng.choice(_steps(rng.randrange(3))) for _ in range(3)]
    steps.insert(rng.randrange(4), (every := _steps(seed % 3))[seed % len(every)])

    def function(x):
        y = x
        for step in steps:
            y = step(y)
        return y, ceras.grad(ops.sin(y), x)

    return function


@pytest.mark.parametrize("seed", range(len(_steps(0))))
def test_named_sizes_give_what_literal_ones_give(opencl, seed, compiled_graphs):
    engine.use(as_family(opencl, ("cpu", "gpu")[seed % 2]))
    function, rng = _random_function(seed), np.random.default_rng(seed)
    compiled = ceras.function(function)
    with ceras.device("numpy"):
        for shape in [(2, 3), (33, 34)]:
            compiled(np.zeros((*shape, WIDTH), "float32"))
    for shape in [*((3, n) for n in SIZES[1:]), *((n, 5) for n in SIZES)]:
        x = rng.normal(size=(*shape, WIDTH)).astype("float32")
        found = [result.numpy() for result in compiled(x)]
        with ceras.device("numpy"):
            expected = [result.numpy() for result in ceras.function(function)(x)]
        for ours, theirs in zip(found, expected):
            assert ours.shape == theirs.shape
            np.testing.assert_allclose(ours, theirs, 0, 2e-4 * np.abs(theirs).max(initial=0.01))
    assert 2 <= sum(graph.has_named_sizes for graph in compiled_graphs) <= 6
