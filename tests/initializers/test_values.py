"""A tensor, or any array, given where an initializer is expected."""

import tracemalloc

import jax.numpy as jnp
import numpy as np
import pytest

import ceras
from ceras.common.hooks import hooks

VALUES = np.arange(6, dtype="float32").reshape(2, 3)


def kernel_after_saving(values, folder):
    model = ceras.Sequential([ceras.Input((2,)), ceras.layers.Dense(3, kernel_initializer=values)])
    model.save(folder / "model.keras")
    return ceras.models.clone_model(ceras.saving.load_model(folder / "model.keras")).weights[0]


@pytest.mark.parametrize("convert", [np.array, jnp.array, ceras.ops.array, ceras.Variable])
@pytest.mark.parametrize(
    "make",
    [
        lambda values, _: ceras.initializers.get(values)(shape=(2, 3)),
        lambda values, _: ceras.Layer().add_weight((2, 3), values),
        lambda values, _: ceras.Metric().add_weight((2, 3), values),
        lambda values, _: ceras.optimizers.SGD().add_variable((2, 3), values),
        lambda values, _: ceras.Variable(values, (2, 3)),
        kernel_after_saving,
    ],
)
def test_values_are_their_own_initializer(make, convert, tmp_path):
    np.testing.assert_array_equal(make(convert(VALUES), tmp_path), VALUES)


@pytest.mark.parametrize("name", ["GlorotUniform", "TruncatedNormal", "Orthogonal"])
def test_a_weight_that_waits_to_be_read_takes_no_memory_and_gets_the_same_values(monkeypatch, name):
    def two_weights():
        initializer = getattr(ceras.initializers, name)(seed=ceras.random.SeedGenerator(3))
        return [ceras.Variable(initializer, (2048, 64)) for _ in range(2)]

    expected = [x.numpy() for x in two_weights()]
    monkeypatch.setattr(hooks, "expects_pretrained", True)
    tracemalloc.start()
    weights = two_weights()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < expected[0].nbytes / 4
    for weight, values in zip(weights[::-1], expected[::-1]):
        np.testing.assert_array_equal(weight.numpy(), values)
