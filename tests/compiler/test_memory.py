"""Large scratch buffers that hold several smaller values at a time."""

import itertools
import random

import numpy as np
import pytest

import ceras
from ceras import layers
from ceras.common.settings import settings
from ceras.compiler import memory
from ceras.graph.leaves import parameter
from ceras.session.engine import engine


@pytest.fixture
def dividing(monkeypatch):
    monkeypatch.setattr(memory, "LEAST_DIVIDED", 0)


def _bytes_by_slot(buffers):
    found = {}
    for place, buffer in enumerate(buffers):
        assert buffer.size_at({}) == buffer.size
        found |= dict.fromkeys(buffer.slots, (place, range(buffer.size)))
        for tenant, region in zip(buffer.tenants, buffer.regions_at({})):
            found[tenant.slot.number] = place, region
    return found


@pytest.mark.parametrize("seed", range(20))
def test_values_that_live_together_never_share_a_byte(dividing, seed):
    rng, scratch, alive, together = random.Random(seed), memory.Scratch(), [], set()
    for turn in range(150):
        # Large and few at both ends, as a network's first layers are in a training step.
        size, most = (400_000, 2) if abs(turn - 75) > 60 else (30_000, 40)
        alive.append(scratch.take(parameter((rng.randint(1, size),), "float32")))
        together.update(itertools.combinations(alive, 2))
        while len(alive) > most:
            scratch.release(alive.pop(rng.randrange(len(alive))))
    found = _bytes_by_slot(buffers := scratch.buffers(reuses=True))
    assert any(buffer.tenants for buffer in buffers)
    for pair in together:
        (first, a), (second, b) = (found[slot.number] for slot in pair)
        assert first != second or a.stop <= b.start or b.stop <= a.start
        assert len(a) >= pair[0].size and len(b) >= pair[1].size


def _trained(device):
    engine.use(device)
    ceras.utils.set_random_seed(0)
    widths = [2048, 16, *[128] * 12, 1]
    model = ceras.Sequential([ceras.Input((8,)), *(layers.Dense(n, "tanh") for n in widths)])
    model.compile("sgd", "mse")
    x = np.random.default_rng(0).random((300, 8), "float32")
    for count in (256, 37, 300):
        model.train_on_batch(x[:count], x[:count, 0])
        if count == 37:
            device.clear_memory()
    return model.estimate_memory(256).total, np.concatenate([*map(np.ravel, model.get_weights())])


@pytest.mark.parametrize("is_checked", [False, True])
def test_training_takes_less_memory_and_changes_no_bit(device, monkeypatch, is_checked):
    monkeypatch.setattr("ceras.runtime.plan_cache._FEWEST_NODES", np.inf)
    whole, expected = _trained(device)
    monkeypatch.setattr(memory, "LEAST_DIVIDED", 0)
    monkeypatch.setattr(settings, "checks_kernels", is_checked)
    less, found = _trained(device)
    assert less < 0.95 * whole
    np.testing.assert_array_equal(found, expected)
