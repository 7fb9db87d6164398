import numpy as np
import pytest

import ceras
from ceras import layers, ops
from ceras.graph import gradients
from ceras.runtime.opencl import OpenCLDevice
from tests.support.closeness import assert_close

CAUSAL = np.tril(np.ones((20, 24), bool), 2)
PADDING = (np.arange(24) < np.array([[24], [7]]))[:, None, None]


def _scores(q, k):
    return ops.matmul(q, ops.swapaxes(k, -1, -2))


def _tutorial(q, k, v):
    logits = _scores(q, k) / ops.sqrt(8.0) + (1 - ops.cast(PADDING, "float32")) * -1e9
    return ops.matmul(ops.softmax(logits), v)


def _masked_and_dropped(q, k, v):
    weights = ops.softmax(ops.where(~CAUSAL, -np.inf, 0.3 * _scores(q, k)))
    return ceras.random.dropout(weights, 0.2, seed=3) @ v


def _by_einsum(q, k, v):
    q, k, v = (ops.swapaxes(x, 1, 2) for x in (q, k, v))
    scores = ops.einsum("aecd,abcd->acbe", k, q)
    weights = layers.Softmax()(scores, mask=ops.logical_and(CAUSAL, PADDING))
    return ops.einsum("acbe,aecd->abcd", weights, v)


def _with_a_learned_bias(q, k, v):
    return ops.softmax(_scores(q, k) - ops.mean(k, -1)[:, :, None]) @ v


FOUND = [
    _tutorial,
    _masked_and_dropped,
    _by_einsum,
    _with_a_learned_bias,
    lambda q, k, v: layers.Attention()([q[0], v[0], k[0]], use_causal_mask=True),
    lambda q, k, v: ops.softmax(_scores(q[0, 0], k[0, 0])) @ v[0, 0],
    lambda q, k, v: ops.softmax(ops.where(CAUSAL, _scores(q[None], k[None]), -1e9)) @ v[None],
]
LEFT_ALONE = [
    lambda q, k, v: ops.softmax(_scores(q, k), -2) @ v,
    lambda q, k, v: ops.softmax(ops.where(CAUSAL, _scores(q, k), -1.0)) @ v,
    lambda q, k, v: ops.softmax((_scores(q, k) + CAUSAL) * 2) @ v,
    lambda q, k, v: ops.softmax(1 - _scores(q, k)) @ v,
    lambda q, k, v: (ops.softmax(_scores(q, k)) + 1) @ v,
    lambda q, k, v: ops.softmax(ops.swapaxes(_scores(q, k), 0, 1)) @ v,
    lambda q, k, v: ops.swapaxes(ops.softmax(_scores(q, k)), 0, 1) @ v,
    lambda q, k, v: ops.softmax(ops.reshape(_scores(k, q), (2, 2, 20, 24))) @ v,
    lambda q, k, v: ops.softmax(_scores(q, k)) @ v[0, 0],
]


def _inputs():
    rng = np.random.default_rng(0)
    return [ops.array(rng.normal(size=(2, 2, n, 8)).astype("float32")) for n in (20, 24, 24)]


def _results(function, *inputs):
    return [y := function(*inputs), *ceras.grad(ops.sin(y), inputs)]


@pytest.mark.parametrize("function", FOUND + LEFT_ALONE)
def test_values_and_gradients_are_those_that_were_written(opencl, monkeypatch, function):
    runs, compile_for = [], OpenCLDevice.compile_for
    monkeypatch.setattr(
        OpenCLDevice, "compile_for", lambda *x: runs.append(compile_for(*x)) or runs[-1]
    )
    found = [x.numpy() for x in ceras.function(lambda *x: _results(function, *x))(*_inputs())]
    kinds = [x.kernel.kind for run in runs for x in run.plan.launches]
    assert kinds.count("attention") == 2 * (function in FOUND)

    monkeypatch.setattr(gradients, "SHORTCUTS", [])
    ceras.set_device("numpy")
    for actual, known in zip(found, _results(function, *_inputs()), strict=True):
        assert_close(actual, known.numpy())


def test_the_weights_keep_their_own_gradient():
    q, k, v = _inputs()
    with ceras.GradientTape() as tape:
        tape.watch(q)
        y = (weights := ops.softmax(_scores(q, k))) @ v
    expected = np.broadcast_to(v.numpy().sum(-1)[:, :, None], weights.shape)
    assert_close(tape.gradient(y, weights).numpy(), expected)


def test_a_tape_follows_the_shortcut():
    q, k, v = _inputs()
    with ceras.GradientTape() as tape:
        tape.watch(v)
        y = (weights := ops.softmax(_scores(q, k))) @ v
    expected = np.broadcast_to(weights.numpy().sum(-2)[..., None], v.shape)
    assert_close(tape.gradient(y, v).numpy(), expected)
