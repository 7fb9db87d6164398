import copy
import io
import pickle
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest

import ceras
from ceras.models import load_model, model_from_json
from tests.support.saved_models import X, assert_same_bits, regressor, state_of, trained

L = ceras.layers


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["m.keras", "m.h5", "m.HDF5", "m", "new/földer/m.model"])
def test_any_name_is_saved_and_loaded_by_content(tmp_path, name):
    model = trained()
    model.save(str(tmp_path / name))
    assert h5py.is_hdf5(tmp_path / name) == name.lower().endswith("5")
    loaded = load_model((tmp_path / name).rename(tmp_path / "renamed.keras"))
    assert_same_bits(state_of(loaded), state_of(model))


@pytest.mark.filterwarnings("error")
def test_file_objects_and_an_untrained_model():
    model, whole, weights, other = regressor(), io.BytesIO(), io.BytesIO(), regressor()
    model.save(whole)
    model.save_weights(weights)
    other.load_weights(weights)
    assert_same_bits(load_model(whole).get_weights(), other.get_weights())


def test_options(tmp_path):
    model, path = trained(), tmp_path / "m.keras"
    model.save(path)
    assert not load_model(path, compile=False).compiled
    model.save(path, include_optimizer=False)
    assert not load_model(path).compiled
    with pytest.warns(UserWarning, match="promises a `.keras` archive"):
        model.save(path, save_format="h5")
    assert h5py.is_hdf5(path)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model, path: model.save(path, zipped=False), "one file"),
        (lambda model, path: model.save_weights(path, max_shard_size=1), "one file"),
        (lambda model, path: model.save(path, save_format="tf"), "'keras' or 'h5'"),
        (lambda model, path: model.save(path.parent), "is a folder"),
        (lambda model, path: ceras.saving.save_model(model.layers[0], path), "Expected a model"),
    ],
)
def test_what_cannot_be_saved(tmp_path, call, message):
    with pytest.raises((ValueError, TypeError, IsADirectoryError), match=message):
        call(regressor(), tmp_path / "m")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("answer", ["y", "n"])
def test_overwrite_false_asks(tmp_path, monkeypatch, answer):
    (path := tmp_path / "m").touch()
    monkeypatch.setattr("builtins.input", lambda prompt: answer)
    regressor().save(path, overwrite=False)
    assert zipfile.is_zipfile(path) == (answer == "y")


class Labelled(L.Layer):
    label = ""

    def call(self, x):
        return x

    def save_assets(self, folder):
        Path(folder, "label.txt").write_text(self.label)

    def load_assets(self, folder):
        self.label = Path(folder, "label.txt").read_text()


def test_assets_and_odd_names(tmp_path):
    model = ceras.Sequential([ceras.Input((4,)), Labelled(name='..\\"é'), L.Dense(1, name="vars")])
    model.layers[0].label = "cat"
    model.save(tmp_path / "m")
    loaded = load_model(tmp_path / "m", {"Labelled": Labelled})
    assert (loaded.layers[0].label, loaded.layers[0].name) == ("cat", '..\\"é')


def halved(y_true, y_pred):
    return ceras.ops.abs(y_true - y_pred) / 2


def test_compile_false_needs_no_custom_loss(tmp_path):
    (model := regressor()).compile("sgd", halved)
    model.save(tmp_path / "m")
    with pytest.warns(match="needs `compile`.*Unknown name 'halved'"):
        assert not load_model(tmp_path / "m").compiled
    assert_same_bits(load_model(tmp_path / "m", compile=False)(X), model(X))


def _through_file(name):
    def duplicate(model):
        model.save(file := io.BytesIO(), save_format=name)
        return load_model(file)

    return duplicate


@pytest.mark.parametrize(
    "duplicate",
    [_through_file("keras"), _through_file("h5"), lambda x: model_from_json(x.to_json())],
)
def test_shared_objects_stay_shared(duplicate):
    tied, penalty, x = L.Dense(4), ceras.regularizers.L2(), ceras.Input((4,))
    left, right = (ceras.Sequential([tied, L.Dense(1, kernel_regularizer=penalty)]) for _ in "lr")
    _, left, right = duplicate(ceras.Model(x, [left(x), right(x)])).layers
    assert left.layers[0] is right.layers[0] and left.layers[1] is not right.layers[1]
    assert left.layers[1].kernel_regularizer is right.layers[1].kernel_regularizer


each_copy = pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)


@each_copy
def test_a_copy_keeps_custom_code_and_trains_alike(duplicate):
    model = ceras.Sequential([regressor(), Labelled(), L.Lambda(lambda x: x * 2)])
    model.compile("adam", halved)
    twin = duplicate(trained(model))
    assert_same_bits(state_of(trained(twin)), state_of(trained(model)))


@each_copy
def test_a_deep_model_is_copied(duplicate):
    x = y = ceras.Input((1,))
    for _ in range(300):
        y = L.Identity()(y + 1)
    assert float(duplicate(ceras.Model(x, y))(np.zeros((1, 1)))[0, 0]) == 300
