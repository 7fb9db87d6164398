"""Models that name functions, as each minor release of Keras 3 wrote them."""

import inspect
import io
import json
import runpy
import sys
import tarfile
from contextlib import nullcontext
from pathlib import Path

import keras
import numpy as np
import pytest

import ceras
from ceras.common import registry
from tests.support.oracle import assert_close

TOOL = runpy.run_path(str(Path(__file__).parents[2] / "tools/write_function_configs.py"))
X, Y = TOOL["X"], TOOL["Y"]
FIXTURES = Path(__file__).with_name("fixtures") / "functions"
each_release = pytest.mark.parametrize("minor", range(17), ids="3.{}".format)
each_format = pytest.mark.parametrize("ending", ["keras", "h5"])


@pytest.fixture
def custom(monkeypatch):
    """The functions that are not registered."""
    for table in ("_custom", "_custom_names"):
        monkeypatch.setattr(registry, table, {})
    return {name: x for name, x in TOOL["functions"](ceras).items() if "known" not in name}


def saved(minor, name):
    (path,) = FIXTURES.glob(f"keras-3.{minor}.*.tar.xz")
    with tarfile.open(path) as packed:
        return io.BytesIO(packed.extractfile(name).read())


def assert_as_in_keras(model, minor, case):
    expected = json.load(saved(minor, "expected.json"))[case]
    np.testing.assert_allclose(model(X), expected["y"], 0, 1e-6 * np.abs(expected["y"]).max())
    logs = model.evaluate(X, Y, verbose=0, return_dict=True)
    assert logs == pytest.approx(expected["logs"], rel=1e-5)


@pytest.mark.filterwarnings("error")
@each_release
@each_format
@pytest.mark.parametrize("case", ["built_in", "registered", "custom", "ops"])
def test_the_functions_are_found(case, ending, minor, custom):
    objects = custom if case == "custom" else None
    is_guessed = case == "ops" and minor < 16
    with pytest.warns(match="taken for `ops.(square|abs)`") if is_guessed else nullcontext():
        model = ceras.models.load_model(saved(minor, f"{case}.{ending}"), objects)
    assert_as_in_keras(model, minor, case)
    model.save(again := io.BytesIO())
    assert_as_in_keras(ceras.models.load_model(again, objects), minor, case)


@each_release
@each_format
def test_a_missing_function_is_named(ending, minor):
    with pytest.raises(ValueError, match=r"'(twice|halves)'.*custom_objects"):
        ceras.models.load_model(saved(minor, f"custom.{ending}"))


@each_release
@each_format
def test_bytecode_needs_consent_or_a_stand_in(ending, minor):
    file = saved(minor, f"bytecode.{ending}")
    with pytest.raises(ValueError, match="safe_mode=False"):
        ceras.models.load_model(file)
    model = ceras.models.load_model(file, {"triple": lambda x: 3 * x})
    assert_as_in_keras(model, minor, "bytecode")
    if sys.version_info[:2] == (3, 11):  # The Python that wrote it.
        assert_as_in_keras(ceras.models.load_model(file, safe_mode=False), minor, "bytecode")


def bare(name):
    entry = {"module": "builtins", "class_name": "function", "registered_name": "function"}
    return entry | {"config": name}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("room", ["activations", "losses", "metrics"])
def test_every_function_of_keras_is_found_by_its_bare_name(room):
    ours = getattr(ceras, room)
    for name, function in vars(getattr(keras, room)).items():
        if inspect.isfunction(function) and name not in ("get", "serialize", "deserialize"):
            entry = bare(function.__name__)
            assert ceras.saving.deserialize_keras_object(entry) is getattr(ours, name)
            assert ours.deserialize(entry) is getattr(ours, name)


def test_a_users_function_is_not_taken_for_a_built_in_one_in_silence(custom):
    load, mine, other = ceras.saving.deserialize_keras_object, custom["twice"], custom["gap"]
    assert load(bare("normalize"), {"normalize": mine}) is mine
    with pytest.raises(ValueError, match="custom_objects"):
        load(bare("normalize") | {"module": None, "registered_name": "normalize"})
    ceras.saving.register_keras_serializable("a", "normalize")(mine)
    assert load(bare("normalize")) is mine
    ceras.saving.register_keras_serializable("b", "normalize")(other)
    with pytest.raises(ValueError, match=r"any of \['a>normalize', 'b>normalize'\]"):
        load(bare("normalize"))
    ceras.saving.register_keras_serializable("a", "mish")(mine)
    with pytest.warns(match=r"taken for `activations\.mish`"):
        assert load(bare("mish")) is ceras.activations.mish


@pytest.mark.filterwarnings("ignore:The object being serialized")
def test_a_lambda_outside_a_lambda_layer_needs_consent(tmp_path):
    factor = 3
    dense = keras.layers.Dense(3, lambda x, shift=1: x * factor + shift)
    (theirs := keras.Sequential([keras.Input((3,)), dense])).save(path := tmp_path / "m.keras")
    with pytest.raises(ValueError, match="safe_mode=False"):
        ceras.models.load_model(path)
    assert_close(ceras.models.load_model(path, safe_mode=False)(X), theirs(X))


def test_bytes_go_both_ways():
    value = {"mark": "é".encode()}
    for one, other in ((keras, ceras), (ceras, keras)):
        config = one.saving.serialize_keras_object(value)
        assert other.saving.deserialize_keras_object(config) == value
