"""Files that earlier releases wrote. Run as a module, it adds those of this release."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import ceras
from tests.support.saved_models import X, Y, assert_same_bits, state_of

FIXTURES, L = Path(__file__).with_name("fixtures"), ceras.layers


class Block(L.Layer):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.att = L.MultiHeadAttention(2, 2)
        self.ffn = ceras.Sequential([L.Dense(3), L.Dense(4)])

    def call(self, x):
        return self.ffn(self.att(x, x))


class Net(ceras.Model):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.tail, self.blocks, self.a = L.Dense(4), [Block(), Block()], L.Dense(4)
        self.stack, self.flat, self.out = [L.Dense(4), L.Dense(4)], L.Flatten(), L.Dense(2)

    def call(self, x):
        for layer in (self.tail, *self.blocks, self.a, *self.stack, self.flat, self.out):
            x = layer(x)
        return x


def named(*patterns):
    paths = sorted(path for pattern in patterns for path in FIXTURES.glob(pattern))
    return pytest.mark.parametrize("path", paths, ids=[path.name for path in paths])


def load(path):
    if path.suffix == ".pickle":
        return pickle.loads(path.read_bytes())
    return ceras.models.load_model(path, {"Block": Block, "Net": Net})


def assert_as_recorded(model, path, outputs="y"):
    recorded = np.load(path.with_suffix(".npz"))
    np.testing.assert_allclose(model(recorded["x"]), recorded[outputs], atol=1e-5)


def drift_of(bias, model, path, outputs):
    """The small change of `bias` that brings the model nearest to its recorded outputs."""
    recorded, start, step = np.load(path.with_suffix(".npz")), bias.numpy(), 1e-2

    def at(change):
        bias.assign(start + change)
        return model(recorded["x"]).numpy().ravel()

    slopes = [(at(step * unit) - at(-step * unit)) / (2 * step) for unit in np.eye(len(start))]
    return np.linalg.lstsq(np.transpose(slopes), recorded[outputs].ravel() - at(0), rcond=None)[0]


@pytest.mark.filterwarnings("error")
@named("*.keras", "*.h5", "*.pickle")
def test_a_model_predicts_as_it_did(path):
    model = load(path)
    assert_as_recorded(model, path)
    assert_same_bits([model.optimizer.variables[-1]], [np.load(path.with_suffix(".npz"))["last"]])


@named("ceras-*.keras", "ceras-*.h5")
def test_training_goes_on_as_it_did(path):
    model = load(path)
    model.fit(X, Y, 8, verbose=0)
    # The true gradient of a bias before a batch normalisation is 0. Adam divides the rounding that
    # is left of it by epsilon, so that bias drifts by some 1e-4, differently on each machine.
    # Real steps here are of 0.1. All the rest must be as recorded.
    drift = drift_of(bias := model.layers[1].bias, model, path, "y_after_an_epoch")
    assert np.abs(drift).max() < 1e-3
    bias.assign_add(drift)
    assert_as_recorded(model, path, outputs="y_after_an_epoch")


@named("*.weights")
def test_weights_load(path):
    model = load(path.with_suffix(".keras"))
    expected = state_of(model)
    model.fit(X, Y, 8, verbose=0)
    model.load_weights(path)
    assert_same_bits(state_of(model), expected)


@named("ceras-*.keras")
def test_a_model_from_the_interpreter_runs_on_a_device(path, opencl):
    assert_as_recorded(load(path), path)


def write_fixtures():
    stem, x = FIXTURES / f"ceras-{ceras.__version__}", ceras.Input((4,))
    inner = ceras.Sequential([L.BatchNormalization(), L.Dropout(0.3), L.Reshape((2, 2))])
    model = ceras.Model(x, L.GRU(2)(inner(L.Dense(4)(x) * 2)))
    model.compile(ceras.optimizers.Adam(ceras.optimizers.schedules.CosineDecay(0.1, 9)), "mse")
    model.fit(X, Y, 8, verbose=0)
    model.save(f"{stem}.keras")
    model.save(f"{stem}.h5")
    model.save_weights(f"{stem}.weights")
    Path(f"{stem}.pickle").write_bytes(pickle.dumps(model))
    recorded = {"x": X, "y": model(X).numpy(), "last": model.optimizer.variables[-1].numpy()}
    model.fit(X, Y, 8, verbose=0)
    np.savez(f"{stem}.npz", **recorded, y_after_an_epoch=model(X).numpy())


if __name__ == "__main__":
    write_fixtures()
