"""Plain Python loops that read a little at each step, and carry the rest."""

import numpy as np
import pytest

import ceras
from ceras import layers, ops
from ceras.session import carrying
from ceras.session.expression import Expression

RNG = np.random.default_rng(0)
ROWS = 1024
WEIGHTS = RNG.normal(0, 0.5, (3, 8, 8)).astype("float32")


@pytest.fixture
def computed(monkeypatch):
    """How many nodes each read has computed."""
    counts, note = [], carrying.Carrying.note

    def counting(self, expression: Expression, *args):
        counts.append(len(expression.computed))
        return note(self, expression, *args)

    monkeypatch.setattr(carrying.Carrying, "note", counting)
    return counts


def _growing(k, cache, row, step):
    return k.concatenate([cache, row])


def _in_place(k, cache, row, step):
    return k.where((k.arange(ROWS) == ROWS - 1 - step % 2)[:, None], row, cache)


def _decode(k, update, steps):
    cache, tokens = k.ones((ROWS, 8), "float32"), [0]
    for step in range(steps):
        row = k.tanh(k.matmul(k.array(WEIGHTS[0, tokens[-1]][None]), WEIGHTS[1]) + k.mean(cache, 0))
        cache = update(k, cache, row, step)
        tokens.append(int(k.argmax(k.sum(k.matmul(cache, WEIGHTS[2])[-2:], 0) + row[0])))
        yield tokens, cache


@pytest.mark.parametrize("update", [_growing, _in_place])
def test_decoding_levels_off(opencl, compiled_graphs, computed, update):
    plans, in_use = [], []
    for ours, theirs in zip(_decode(ops, update, 60), _decode(np, update, 60)):
        assert ours[0] == theirs[0]
        plans.append(len(compiled_graphs))
        in_use.append(ceras.memory_info().in_use)
    assert plans[-1] == plans[12] <= 8 and max(computed[12:]) <= max(computed[4:12])
    assert in_use[-1] - in_use[12] < 2 * theirs[1].nbytes
    np.testing.assert_allclose(ours[1], theirs[1], 1e-4, 1e-5)


def test_beam_search_with_several_reads_a_step_levels_off(computed):
    states, scores, per_step = ops.ones((3, 8)), ops.zeros(3), []
    for _ in range(30):
        states = ops.tanh(ops.matmul(states, WEIGHTS[0]))
        totals = ops.reshape(scores[:, None] + ops.log_softmax(states), -1)
        scores, places = ops.top_k(totals, 3)
        beams = [int(places[beam]) // 8 for beam in range(3) for _ in range(4)][::4]
        states = ops.take(states, beams, 0)
        per_step.append(sum(computed))
        computed.clear()
    assert max(per_step[10:]) <= max(per_step[:10])
    assert scores.numpy().max() < 0


def test_an_agent_that_acts_and_learns_levels_off(opencl, compiled_graphs, computed):
    policy, optimizer = layers.GRUCell(4), ceras.optimizers.SGD(0.1)
    state, plans = [ops.zeros((1, 4))], []
    for _ in range(8):
        seen = RNG.random((6, 1, 3), "float32")
        for observation in seen:
            output, state = policy(observation, state)
            assert 0 <= int(ops.argmax(output[0])) < 4
        with ceras.GradientTape() as tape:
            loss = ops.sum(policy(seen[:, 0], [ops.zeros((6, 4))])[0])
        optimizer.apply(tape.gradient(loss, policy.weights), policy.weights)
        plans.append((len(compiled_graphs), max(computed)))
        computed.clear()
    assert plans[-1] == plans[3]


def test_a_carried_tensor_keeps_its_gradient():
    weight, state = ceras.Variable(1.1), ops.array(1.0)
    for step in range(20):
        state = state * weight
        assert float(state + 1) == pytest.approx(1.1 ** (step + 1) + 1, 1e-5)
    assert float(ceras.grad(state, weight)) == pytest.approx(20 * 1.1**19, 1e-5)


def test_but_not_the_data_of_a_long_loop():
    weight, state, batch = ceras.Variable(0.5), ops.array(0.0), np.ones(1 << 20, "float32")
    for _ in range(30):
        state = state * weight + ops.mean(batch)
        assert float(state * 2) <= 4
    assert float(state) == pytest.approx(2)
    with pytest.raises(RuntimeError, match="GradientTape"):
        ceras.grad(state, weight)


def test_a_tensor_that_dwarfs_its_sources_is_never_stored(opencl):
    points = ops.convert_to_tensor(RNG.random((1024, 8), "float32"))
    differences = points[:, None] - points[None]
    ceras.clear_memory()
    before = ceras.memory_info().peak
    for power in (1, 2, 3):
        assert float(ops.sum(ops.abs(differences) ** power)) > 0
    assert ceras.memory_info().peak - before < differences.size
