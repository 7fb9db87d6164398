"""Batches that are joined, where no hook comes between them."""

import numpy as np
import pytest

import ceras
from ceras import layers
from ceras.callbacks import LambdaCallback
from ceras.session.program import SizedProgram
from ceras.training import loop

X = np.random.default_rng(0).random((203, 3), "float32")


@pytest.fixture
def bursts(monkeypatch):
    """How many steps each call of a program took, on a machine for which no burst is too long."""
    counts, run = [], SizedProgram.run

    def run_and_note(program, arguments, times=1):
        counts.append(times)
        return run(program, arguments, times)

    monkeypatch.setattr(SizedProgram, "run", run_and_note)
    monkeypatch.setattr(loop, "_LONGEST_BURST", 1e9)
    return counts


def _model(**options):
    ceras.utils.set_random_seed(0)
    model = ceras.Sequential([ceras.Input((3,)), layers.Dropout(0.3), layers.Dense(3)])
    model.compile("adam", "mse", **options)
    return model


@pytest.mark.parametrize("spacing", [1, 5])
@pytest.mark.parametrize("steps", [None, 17])
def test_joining_changes_no_bit(opencl, bursts, spacing, steps):
    def trained(**options):
        model = _model(steps_per_execution=spacing)
        logs = model.fit(X, X, 4, 4, steps_per_epoch=steps, validation_data=(X, X), **options)
        return logs.history, int(model.optimizer.iterations), model.get_weights()[0].tolist()

    hook = lambda batch, logs: None  # noqa: E731
    apart = trained(callbacks=[LambdaCallback(on_batch_end=hook, on_test_batch_end=hook)])
    assert max(bursts) == spacing
    assert trained() == apart
    assert max(bursts) > spacing


def test_a_hook_hears_of_each_execution(bursts):
    heard = []
    callback = LambdaCallback(on_batch_end=lambda batch, logs: heard.append(batch))
    _model(steps_per_execution=20).fit(X, X, 4, callbacks=[callback], verbose=0)
    assert heard == [19, 39, 50]
    assert bursts == [20, 20, 10, 1]


def test_slow_steps_stay_apart(bursts, monkeypatch):
    monkeypatch.setattr(loop, "_LONGEST_BURST", 0)
    _model().fit(X, X, 4, verbose=0)
    assert bursts == [1] * 51


def test_an_eager_step_can_stop_training_at_once(bursts):
    class Impatient(ceras.Sequential):
        def train_step(self, data):
            self.stop_training = int(self.optimizer.iterations) == 8
            return super().train_step(data)

    model = Impatient([layers.Dense(3)])
    model.compile("sgd", "mse", run_eagerly=True)
    model.fit(X, X, 4, verbose=0)
    assert int(model.optimizer.iterations) == 9
