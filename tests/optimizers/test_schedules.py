import keras
import numpy as np
import pytest

import ceras
from ceras.optimizers import schedules
from tests.support.oracle import assert_close, assert_same_config, assert_same_signature

CASES = [
    ("ExponentialDecay", (1.0, 4, 0.5)),
    ("ExponentialDecay", (1.0, 3, 0.5, True)),
    ("InverseTimeDecay", (1.0, 4, 0.5)),
    ("InverseTimeDecay", (1.0, 3, 0.5, True)),
    ("PiecewiseConstantDecay", ([2, 7], [1.0, 0.5, 0.1])),
    ("PolynomialDecay", (1.0, 8)),
    ("PolynomialDecay", (1.0, 4, 0.1, 1.5, True)),
    ("CosineDecay", (1.0, 8)),
    ("CosineDecay", (0.1, 6, 0.2, "warm", 1.0, 4)),
    ("CosineDecayRestarts", (1.0, 2)),
    ("CosineDecayRestarts", (1.0, 3, 1.5, 0.7, 0.1)),
    ("CosineDecayRestarts", (1.0, 4, 1.0, 0.5, 0.1)),
]


@pytest.mark.parametrize(("name", "args"), CASES)
def test_follows_keras(name, args):
    ours, theirs = getattr(schedules, name)(*args), getattr(keras.optimizers.schedules, name)(*args)
    assert_same_signature(type(ours), type(theirs))
    assert_same_config(ours, theirs)
    assert schedules.deserialize(schedules.serialize(ours)).get_config() == ours.get_config()
    expected = [np.asarray(theirs(step)) for step in range(13)]
    assert_close([ours(step) for step in range(13)], expected)
    compiled = ceras.function(ours)
    assert_close([compiled(np.int32(step)) for step in range(13)], expected)


def test_a_restart_comes_on_its_step():
    schedule = schedules.CosineDecayRestarts(1.0, 7, t_mul=3.0)
    starts = np.array([7 * (3**n - 1) // 2 for n in range(9)])
    assert_close(schedule(starts), np.ones(9))
    assert np.all(schedule(starts[1:] - 1).numpy() < 0.06)


def test_bad_arguments():
    with pytest.raises(ValueError, match="`decay_steps` must be greater than 0"):
        schedules.CosineDecay(0.1, 0)
    with pytest.raises(ValueError, match="one more of `values`"):
        schedules.PiecewiseConstantDecay([1, 2], [0.1, 0.2])


def test_a_cosine_decay_ends_at_exactly_zero_on_a_device(opencl):
    decay = schedules.CosineDecay(1.0, 8)
    assert [float(decay(step)) for step in (8, 9)] == [0, 0]
