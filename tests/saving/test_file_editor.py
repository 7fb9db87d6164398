import shutil

import keras
import numpy as np
import pytest

import ceras
from ceras.saving import KerasFileEditor
from tests.support.oracle import assert_close


def stack(*names, k=ceras):
    return k.Sequential([k.Input((3,)), *(k.layers.Dense(3, name=name) for name in names)])


def editor_of_keras(path, scratch):
    """It seeks in one member while it reads others. Early 3.12s do that right only if deflated."""
    if path.endswith(".keras"):
        shutil.unpack_archive(path, scratch / "members", "zip")
        deflated = shutil.make_archive(scratch / "deflated", "zip", scratch / "members")
        path = shutil.move(deflated, f"{deflated}.keras")
    return keras.saving.KerasFileEditor(path)


@pytest.fixture
def editor(tmp_path):
    stack("first", "last").save(tmp_path / "model.keras")
    return KerasFileEditor(tmp_path / "model.keras")


@pytest.mark.parametrize("k", [ceras, keras])
@pytest.mark.parametrize("name", ["model.keras", "model.weights.h5"])
def test_a_file_is_fitted_to_a_model_with_another_layer(k, name, tmp_path):
    source, path = stack("first", "last", k=k), str(tmp_path / name)
    (source.save if name == "model.keras" else source.save_weights)(path)
    editor, theirs = KerasFileEditor(path), editor_of_keras(path, tmp_path)
    assert_close(editor.weights_dict, {"layers": theirs.weights_dict["layers"]}, 0)
    assert (editor.config, editor.metadata) == (theirs.config, theirs.metadata)
    grown = stack("first", "middle", "last")
    assert editor.compare(grown) == {"status": "error", "error_count": 1, "match_count": 4}

    editor.rename_object("dense_1", "dense_2")
    editor.add_object("layers/dense_1", {"0": np.eye(3)})
    editor.add_weights("dense_1", {"1": np.ones(3)})
    assert editor.compare(grown) == {"status": "success", "error_count": 0, "match_count": 6}
    editor.save(edited := tmp_path / "edited.weights.h5")
    before = source.get_weights()
    for target in grown, stack("first", "middle", "last", k=keras):
        target.load_weights(edited)
        assert_close(target.get_weights(), [*before[:2], np.eye(3), np.ones(3), *before[2:]], 0)
    (alone := stack("last")).load_weights(edited, by_name=True)
    assert_close(alone.get_weights(), before[2:], 0)


def test_inner_layers_and_the_optimizer_are_kept(tmp_path):
    def make():
        model = ceras.Sequential([ceras.Input((2, 3)), ceras.layers.GRU(2)])
        model.compile("adam", "mse")
        model.train_on_batch(np.ones((1, 2, 3)), np.ones((1, 2)))
        return model

    source, target, path = make(), make(), tmp_path / "model.weights.h5"
    source.save_weights(path)
    assert KerasFileEditor(path).compare(target)["status"] == "success"
    KerasFileEditor(path).save(path)
    target.load_weights(path)
    assert_close(*([*x.weights, *x.optimizer.variables] for x in (target, source)), 0)


def test_the_summary_and_the_differences_name_what_they_find(editor, capsys):
    editor.summary()
    assert "    dense_1 ('last')\n      0: shape=(3, 3), dtype=float32" in capsys.readouterr().out
    editor.delete_weight("layers/dense", "1")
    editor.add_weights("dense", {"0": np.ones(7)})
    editor.delete_object("dense_1")
    editor.add_object("extra", {"0": 1.0})
    assert editor.compare(stack("first", "last"))["error_count"] == 4
    assert capsys.readouterr().out.splitlines()[:4] == [
        "layers/dense/0 is (7,) in the file, but (3, 3) in the model.",
        "layers/dense/1 is only in the model.",
        "layers/dense_1 is only in the model.",
        "extra is only in the file.",
    ]


@pytest.mark.parametrize(
    ("method", "args", "message"),
    [
        ("delete_object", ["dense_7"], "no object"),
        ("delete_object", ["dense"], "more than once"),
        ("rename_object", ["dense_1", "dense"], "taken"),
        ("rename_object", ["dense_1", "a/b"], "last part"),
        ("add_object", ["none/dense", {}], "not in the file"),
        ("add_weights", ["dense_1", [1.0]], "must be a dict"),
        ("delete_weight", ["dense_1", "2"], "no weight"),
        ("save", ["model.keras"], "weights.h5"),
    ],
)
def test_bad_edits_are_explained(editor, method, args, message):
    editor.add_object("others", {"dense": {"0": [1.0]}})
    with pytest.raises(ValueError, match=message):
        getattr(editor, method)(*args)


def test_an_older_format_is_refused(tmp_path):
    stack("only").save(tmp_path / "model.h5")
    with pytest.raises(ValueError, match="Keras 3's"):
        KerasFileEditor(tmp_path / "model.h5")
