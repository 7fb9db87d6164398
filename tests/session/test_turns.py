"""Plain Python loops that read nothing until their end."""

import gc

import numpy as np
import pytest

import ceras
from ceras import layers, ops
from ceras.graph.node import Node

RNG = np.random.default_rng(0)


def _model(*widths):
    stack = [layers.Dense(units, activation="tanh") for units in widths[1:]]
    return ceras.Sequential([ceras.Input(widths[:1]), *stack])


def _in_numpy(model, x):
    for layer in model.layers:
        x = np.tanh(x @ layer.kernel.numpy() + layer.bias.numpy())
    return x


def _live_bytes():
    gc.collect()
    values = {id(x.payload): x for x in gc.get_objects() if type(x) is Node and x.payload}
    return sum(4 * node.size for node in values.values())


def test_more_steps_need_no_more_plans(opencl, compiled_graphs):
    model, start = _model(8, 16, 8), RNG.random((4, 8), "float32")
    counts = []
    for steps in (6, 60, 61):
        x, expected = ops.convert_to_tensor(start), start
        for _ in range(steps):
            x = x - 0.01 * model(x)
            expected = expected - 0.01 * _in_numpy(model, expected)
        np.testing.assert_allclose(x, expected, 1e-4, 1e-5)
        counts.append(len(compiled_graphs))
    assert counts == [1] * 3


LOOPS = {
    "one op": lambda x, k: k.sin(x),
    "views": lambda x, k: k.transpose(k.tanh(x))[::-1],
    "several results": lambda x, k: k.concatenate(k.split(k.cos(x), 2)[::-1]),
}


@pytest.mark.parametrize("name", LOOPS)
def test_loops_of_ops_too(opencl, compiled_graphs, name):
    start, counts = RNG.random((4, 4), "float32"), []
    for steps in (8, 50):
        x, expected = ops.convert_to_tensor(start), start
        for _ in range(steps):
            x, expected = LOOPS[name](x, ops), LOOPS[name](expected, np)
        np.testing.assert_allclose(x, expected, 1e-4)
        counts.append(len(compiled_graphs))
    assert counts[0] == counts[1] <= 3


def test_a_while_loop_that_is_called_again_and_again_keeps_its_plan(opencl, compiled_graphs):
    def doubled_up_to(limit, x):
        return ops.while_loop(lambda i, x: i < limit, lambda i, x: (i + 1, x * 2), (0, x))[1]

    for limit in range(2, 20):
        assert float(doubled_up_to(limit, ops.array(1.0))) == 2**limit
    assert len(compiled_graphs) <= 3
    plans, x = len(compiled_graphs), ops.array(1.0)
    for _ in range(30):
        x = doubled_up_to(2, x)
    assert float(x) == 4.0**30 and len(compiled_graphs) <= plans + 2


@pytest.mark.parametrize("keeps_each", [False, True])
def test_unread_losses_do_not_hold_their_batches(opencl, keeps_each):
    model, loss, before = _model(4096, 2), ceras.losses.MeanSquaredError(), _live_bytes()
    x, y = RNG.random((256, 4096), "float32") / 64, np.zeros((256, 2), "float32")
    total, losses, held = 0.0, [], []
    for step in range(60):
        if keeps_each:
            losses.append(loss(y, model(x)))
        else:
            total += loss(y, model(x))
        held += [_live_bytes() - before] if step % 20 == 19 else []
    assert max(held) < 14 * x.nbytes
    expected = 60 * np.mean(_in_numpy(model, x) ** 2)
    np.testing.assert_allclose(sum(map(float, losses)) + float(total), expected, 1e-4)


def test_a_small_history_keeps_its_gradient_and_a_large_one_says_how_to():
    def accumulated(x):
        total = 0.0
        for _ in range(30):
            total += ops.mean(weight * x)
        return total

    weight, large = ceras.Variable(2.0), np.ones(1 << 20, "float32")
    assert float(ceras.grad(accumulated(large[:100]), weight)) == pytest.approx(30)
    with pytest.raises(RuntimeError, match="GradientTape"):
        ceras.grad(accumulated(large), weight)
    with ceras.GradientTape() as tape:
        total = accumulated(large)
    assert float(tape.gradient(total, weight)) == pytest.approx(30)


def test_the_present_turn_keeps_its_gradient_however_much_came_before():
    weight, x, slopes = ceras.Variable(2.0), np.ones(1 << 20, "float32"), []
    for _ in range(30):
        loss = ops.mean(ops.square(weight * x))
        slopes.append(ceras.grad(loss + 1, weight))
    np.testing.assert_allclose([*map(float, slopes)], 4, 1e-5)


def test_kept_predictions_cost_a_metric_nothing(monkeypatch):
    model, metric, kept, walked = _model(4, 3), ceras.metrics.Mean(), [], []
    monkeypatch.setattr(
        "ceras.session.unread.passes_gradient", lambda node: walked.append(1) or True
    )
    counts = []
    for _ in range(3):
        for _ in range(90):
            kept.append(model(np.ones((2, 4), "float32")))
            metric.update_state(kept[-1])
        counts.append(len(walked))
        walked.clear()
    assert 0 < counts[2] <= 1.1 * counts[0]
    np.testing.assert_allclose(metric.result(), np.mean(kept[0].numpy()), 1e-4)
