import gzip

import numpy as np
import pytest

import ceras
from tests.support.writers import MODELS, times


@pytest.mark.parametrize(
    ("name", "cure"),
    [
        ("m.onnx", r"model.export\(path, format='onnx'\)"),
        ("M.TFLITE", r"in Keras, and call `model.export\(path, format='litert'\)"),
        ("m.pb", "tf_saved_model"),
        ("m.pt", "format='onnx'"),
        ("m.pkl", "pickle.dump"),
        ("m.json", "to_json"),
        ("m.gguf", "get_weights"),
        ("m.keras.gz", "pack"),
        ("m.weights.h5", "save_weights"),
    ],
)
def test_the_warning_names_the_right_call_and_the_file_still_loads(name, cure, tmp_path):
    with pytest.warns(UserWarning, match=cure) as caught:
        times(2).save(tmp_path / name)
    assert [x.filename for x in caught] == [__file__]
    assert ceras.models.load_model(tmp_path / name).get_weights() == [2]


@pytest.mark.parametrize("name", MODELS)
def test_each_writer_warns_of_the_names_of_the_others(name, tmp_path):
    _, write, read = MODELS[name]
    for ending in (".keras", ".onnx", ".dlp", ".tflite"):
        if ending != MODELS[name].ending:
            path = tmp_path / f"m{ending}"
            with pytest.warns(UserWarning, match="promises"):
                write(path, 2)
            with pytest.warns(UserWarning, match="promises"), path.open("wb") as file:
                write(file, 3)
            assert read(path.read_bytes()) == 3


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", MODELS)
def test_a_name_that_promises_nothing_else_is_silent(name, tmp_path):
    ending, write, read = MODELS[name]
    for file in (f"m{ending}", "m", "m.ckpt", "loss-0.25", f"m.onnx{ending}"):
        write(tmp_path / file, 2)
        assert read((tmp_path / file).read_bytes()) == 2
    with gzip.open(tmp_path / "m.gz", "wb") as file:
        write(file, 2)


def test_an_option_that_contradicts_the_name_warns(tmp_path):
    with pytest.warns(UserWarning, match="promises an HDF5 file"):
        times(1).save(tmp_path / "m.h5", save_format="keras")
    with pytest.warns(UserWarning, match="promises PNG, but JPEG"):
        ceras.utils.save_img(tmp_path / "a.png", np.zeros((2, 2, 3)), file_format="jpg")
