import subprocess
import sys

import numpy as np
import onnx
import pytest

import ceras
from benchmarks.models import WORKLOADS
from ceras import layers
from tests.support.exports import (
    assert_exports,
    assert_same_outputs,
    exported,
    model_of,
    runner,
    sample,
)


def dense_model(**options):
    return ceras.Sequential([ceras.Input((4,), name="x"), layers.Dense(3, **options)])


def names(values):
    return [value.name for value in values]


class Subclassed(ceras.Model):
    def __init__(self):
        super().__init__()
        self.dense, self.dropout = layers.Dense(3), layers.Dropout(0.5)

    def call(self, inputs, training=True):
        return {"y": self.dropout(self.dense(inputs["a"]), training=training) + inputs["b"]}


@pytest.mark.parametrize("name", WORKLOADS)
def test_workloads(name):
    assert_exports(WORKLOADS[name].build(ceras), [(1, 0), (2, 0)])


def test_a_trained_model_on_a_device(opencl, tmp_path, capsys):
    model, x = dense_model(), sample((8, 4))
    model.compile("sgd", "mse")
    model.fit(x, sample((8, 3)), verbose=0)
    model.export(tmp_path / "new" / "model.onnx", format="onnx")
    assert "model.onnx" in capsys.readouterr().out
    assert_same_outputs(model, runner(onnx.load(tmp_path / "new" / "model.onnx")), x)


def test_subclassed_model(capsys):
    model = Subclassed()
    with pytest.raises(ValueError, match="not built"):
        exported(model)
    model({"b": sample((2, 3)), "a": sample((2, 4))})
    proto = exported(model)
    assert capsys.readouterr().out == "" and model.dense._last_output_shape == (2, 3)
    assert (names(proto.graph.input), names(proto.graph.output)) == (["a", "b"], ["y"])
    assert_same_outputs(model, runner(proto), {"a": sample((5, 4)), "b": sample((5, 3))})


def test_names_stay_text_and_stay_apart():
    x = ceras.Input((2,), name='größe "1"')
    layer = layers.Dense(2, name="constant")
    proto = assert_exports(ceras.Model(x, [layer(x), layer(x * 2), x]))
    assert names(proto.graph.input) == ['größe "1"']
    assert names(proto.graph.output) == ["constant", "constant_1", 'größe "1"_1']


@pytest.mark.parametrize(
    ("spec", "name", "first"),
    [
        (ceras.InputSpec("float32", (7, 4), name="given"), "given", 7),
        (ceras.InputSpec("float32", (None, 4)), "x", "batch"),
        (np.zeros((7, 4), "float32"), "x", "batch"),
    ],
)
def test_input_signature(spec, name, first):
    (described,) = assert_exports(dense_model(), [(7, 0)], input_signature=[spec]).graph.input
    size = described.type.tensor_type.shape.dim[0]
    assert (described.name, size.dim_param or size.dim_value) == (name, first)


@pytest.mark.parametrize("opset", [13, 17, 21])
def test_opset_version(opset):
    stack = [layers.Conv1D(4, 2), layers.LayerNormalization(), layers.GRU(3, return_sequences=True)]
    model = ceras.Sequential([ceras.Input((None, 2)), *stack, layers.GlobalMaxPooling1D()])
    assert assert_exports(model, opset_version=opset).opset_import[0].version == opset


@pytest.mark.parametrize(("policy", "precision"), [("mixed_float16", 11), ("mixed_bfloat16", 8)])
def test_half_precision(policy, precision):
    model, x = dense_model(dtype=policy), sample((3, 4))
    expected, (result,) = model(x).numpy(), runner(exported(model))(x)
    np.testing.assert_allclose(result, expected, atol=8 * 2.0**-precision, strict=True)


def stateful():
    return ceras.Sequential([ceras.Input((3, 2), batch_size=2), layers.GRU(2, stateful=True)])


REFUSALS = {
    "format='onnx'": (dense_model, {"format": "tf_saved_model"}),
    "from 13 to": (dense_model, {"opset_version": 9}),
    "no options": (dense_model, {"is_static": True}),
    "a shape and a dtype": (dense_model, {"input_signature": [(None, 4)]}),
    "expected": (dense_model, {"input_signature": [ceras.InputSpec("float32", (2, 5))]}),
    "keeps no state": (stateful, {"input_signature": [ceras.InputSpec("float32", (2, 3, 2))]}),
    "only in training": (
        lambda: model_of(lambda x: layers.Dropout(0.5)(x, training=True), [2]),
        {},
    ),
    "is text": (lambda: model_of(layers.Hashing(4), (1,), dtype="string"), {}),
    "host": (lambda: model_of(layers.Hashing(4), (1,), dtype="int32"), {}),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_refusal_keeps_the_old_file(message, tmp_path):
    make, options = REFUSALS[message]
    (path := tmp_path / "model.onnx").write_text("old")
    with pytest.raises((ValueError, TypeError), match=message):
        make().export(path, **{"format": "onnx", **options})
    assert [x.read_text() for x in tmp_path.iterdir()] == ["old"]


def test_importing_ceras_does_not_import_onnx():
    code = "import sys, ceras; sys.exit('onnx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_round_trip(tmp_path):
    stack = [layers.Conv1D(4, 3, 2, "same"), layers.LSTM(3), layers.Dense(2, "softmax")]
    model, x = ceras.Sequential([ceras.Input((None, 2)), *stack]), sample((3, 8, 2))
    model.export(tmp_path / "model.onnx", format="onnx", verbose=False)
    np.testing.assert_allclose(ceras.interop.load_onnx(tmp_path / "model.onnx")(x), model(x), 1e-5)
