"""Layers in containers. Run as a module on release 0.1.0, it wrote that release's fixture."""

import io
import tarfile
import tempfile
import zipfile
from functools import cache
from pathlib import Path

import keras
import numpy as np
import pytest

import ceras
from tests.support.holders import CONTAINERS, X, holder, holders

FIXTURE = Path(__file__).with_name("fixtures") / "ceras-0.1.0-containers.tar.xz"
SETS = ("set", "inner_set")
IN_KERAS_TOO = [
    *((kind, x, "blocks") for kind in ("Model", "Layer") for x in CONTAINERS if x not in SETS),
    ("Model", "mixed", "stack"),
    ("Model", "flat", "_layers"),
]
MODELS_WITH_SETS = [("Model", x, "blocks") for x in SETS]
LAYERS_WITH_SETS = [("Layer", x, "blocks") for x in SETS]
OWN_LISTS = [("Layer", "flat", "_layers"), ("Model", "mixed", "_layers")]
IN_FORMAT_1 = IN_KERAS_TOO + MODELS_WITH_SETS + OWN_LISTS


def each(cases):
    return pytest.mark.parametrize("case", cases, ids="-".join)


def assert_computes(model, expected):
    np.testing.assert_allclose(model(X), expected, 0, 1e-5 * np.abs(expected).max())


def assert_carried(case, writer, reader, folder):
    model, twin = holder(writer, *case), holder(reader, *case)
    model.save(folder / "m.keras")
    assert_computes(reader.models.load_model(folder / "m.keras", holders(reader)), model(X))
    model.save_weights(folder / "m.weights.h5")
    twin.load_weights(folder / "m.weights.h5")
    assert_computes(twin, model(X))


@each(IN_KERAS_TOO)
def test_weights_go_both_ways(case, tmp_path):
    assert_carried(case, ceras, keras, tmp_path)
    assert_carried(case, keras, ceras, tmp_path)


@each(MODELS_WITH_SETS)
def test_the_layers_of_a_set_from_keras_are_told_apart_by_name(case, tmp_path):
    assert_carried(case, keras, ceras, tmp_path)


@pytest.mark.filterwarnings("error::UserWarning")
@each(MODELS_WITH_SETS + LAYERS_WITH_SETS + OWN_LISTS)
def test_what_keras_would_lose_is_kept(case, tmp_path):
    assert_carried(case, ceras, ceras, tmp_path)
    (model := holder(ceras, *case)).save_weights(tmp_path / "m.h5")
    (twin := holder(ceras, *case)).load_weights(tmp_path / "m.h5")
    assert_computes(twin, model(X))


@pytest.mark.parametrize("hide", [lambda x: ("_layers", [x]), lambda x: ("blocks", {x})])
def test_a_shared_layer_lies_where_keras_looks(hide, tmp_path):
    def sharing(k):
        class Hiding(k.layers.Layer):
            def call(self, x):
                return x

        hiding, dense = Hiding(), k.layers.Dense(3)
        setattr(hiding, *hide(dense))
        return k.Sequential([k.Input((3,)), hiding, dense])

    (ours := sharing(ceras)).save_weights(tmp_path / "m.weights.h5")
    (theirs := sharing(keras)).load_weights(tmp_path / "m.weights.h5")
    assert_computes(theirs, ours(X))


@cache
def _old_files():
    with tarfile.open(FIXTURE) as packed:
        return {member.name: packed.extractfile(member).read() for member in packed}


def old(case, ending):
    return io.BytesIO(_old_files()["-".join(case) + ending])


@pytest.mark.filterwarnings("error::UserWarning")
@each(IN_FORMAT_1)
def test_format_1_opens_whole(case):
    recorded = np.load(old(case, ".npz"))
    model = ceras.models.load_model(old(case, ".keras"), holders(ceras))
    assert_computes(model, recorded["y"])
    if case not in MODELS_WITH_SETS:
        np.testing.assert_allclose(model(X, training=True), recorded["dropped"], 1e-4)
    member = io.BytesIO(zipfile.ZipFile(old(case, ".keras")).read("model.weights.h5"))
    for file in (old(case, ".weights.h5"), member):
        (twin := holder(ceras, *case)).load_weights(file)
        assert_computes(twin, recorded["y"])


@each(LAYERS_WITH_SETS)
def test_a_file_that_left_a_set_out_opens_with_a_warning(case, tmp_path):
    holder(keras, *case).save(tmp_path / "m.keras")
    for file in (old(case, ".keras"), tmp_path / "m.keras"):
        with pytest.warns(UserWarning, match="did not save layers in a set"):
            ceras.models.load_model(file, holders(ceras))


def write_fixture():
    with tempfile.TemporaryDirectory() as folder, tarfile.open(FIXTURE, "x:xz") as packed:
        for case in IN_FORMAT_1 + LAYERS_WITH_SETS:
            model, stem = holder(ceras, *case), f"{folder}/{'-'.join(case)}"
            model.save(f"{stem}.keras")
            model.save_weights(f"{stem}.weights.h5")
            np.savez(f"{stem}.npz", y=model(X).numpy(), dropped=model(X, training=True).numpy())
        for path in sorted(Path(folder).iterdir()):
            packed.add(path, path.name)


if __name__ == "__main__":
    write_fixture()
