"""Training and saving an imported model."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import ceras
from tests.support.nodes import nodes_of
from tests.support.onnx_files import classifier, loaded, normal, parsed

IMAGES = normal(32, 3, 6, 6)
LABELS = (IMAGES[:, 0].mean((1, 2)) > 0).astype("int32")
IMAGES[:, 0] += LABELS[:, None, None]


def names(variables):
    return [x.name for x in variables]


def by_name(model):
    return {x.name: x.numpy() for x in model.weights}


def compiled(proto):
    model = loaded(proto)
    model.compile(ceras.optimizers.Adam(0.05), "sparse_categorical_crossentropy")
    return model


def test_fine_tuning(opencl):
    ceras.utils.set_random_seed(0)
    model = compiled(classifier())
    assert names(model.trainable_weights) == [
        "kernel",
        "scale",
        "shift",
        "depthwise",
        "head",
        "bias",
    ]
    assert names(model.non_trainable_weights) == ["mean", "variance"]
    before = by_name(model)
    losses = model.fit(IMAGES, LABELS, epochs=40, verbose=0).history["loss"]
    assert losses[-1] < losses[0] / 3
    assert all((x != before[name]).any() for name, x in by_name(model).items())


def test_batch_normalization_follows_training_until_frozen():
    text = """(float[N,2] x) => (float[N,2] y) {
        y = BatchNormalization<momentum=0.75>(x, ones, zeros, zeros, ones)
    }"""
    model = loaded(parsed(text, ones=np.ones(2, "float32"), zeros=np.zeros(2, "float32")))
    x = normal(50, 2) * 3 + 5
    np.testing.assert_allclose(model(x), x, rtol=1e-4)
    np.testing.assert_allclose(model(x, training=True), (x - x.mean(0)) / x.std(0), atol=1e-4)
    # The file shares its tensors between the statistics and the weights. The model does not.
    expected = [[1, 1], [0, 0], x.mean(0) / 4, 0.75 + x.var(0) / 4]
    np.testing.assert_allclose(model.get_weights(), expected, rtol=1e-5)
    model.trainable = False
    np.testing.assert_array_equal(model(x, training=True), model(x))
    np.testing.assert_allclose(model.get_weights(), expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("opset", "node"),
    [(9, "Dropout<ratio=0.25>(x)"), (18, "Dropout(x, rate, on)"), (18, "Dropout<seed=3>(x, rate)")],
)
def test_dropout_follows_training(opset, node):
    text = f"(float[N] x) => (float[N] y) {{ y = {node} }}"
    model, x = loaded(parsed(text, opset, rate=np.float32(0.25), on=True)), np.ones(9999)
    assert (model.predict_on_batch(x) == 1).all()
    first, second = (model(x, training=True).numpy() for _ in range(2))
    np.testing.assert_allclose(np.unique(first), [0, 4 / 3], rtol=1e-6)
    assert abs((first == 0).mean() - 0.25) < 0.03
    assert (first != second).any()


def test_a_frozen_model_keeps_its_statistics_even_with_a_constant_scale():
    text = """(float[N,2] x) => (float[N,2] y) {
        one = Constant<value_floats=[1.0, 1.0]>()
        y = BatchNormalization(x, one, one, mean, variance)
    }"""
    model = loaded(parsed(text, mean=normal(2), variance=np.ones(2, "float32")))
    model.trainable = False
    np.testing.assert_array_equal(model(normal(5, 2), training=True), model(normal(5, 2)))


def test_what_is_trainable():
    text = """(float[N,1,2] x) => (float[N,1,4] y) {
        twin = Identity(w)
        fixed = Constant<value_floats=[1.0, 2.0]>()
        h = Sum(x, w, twin, fixed, scalar, mask)
        y = Resize(h, , scales)
    }"""
    tensors = {"w": [1, 2], "scalar": 2, "mask": [0, -np.inf], "scales": [1, 1, 2]}
    model = loaded(parsed(text, **{name: np.float32(x) for name, x in tensors.items()}))
    assert names(model.weights) == ["w", "twin"]
    json.loads(model.to_json(), parse_constant=pytest.fail)


def test_half_precision_weights_are_kept_in_full():
    text = "(float16[N,3] x) => (float16[N,2] y) { y = MatMul(x, w) }"
    model = loaded(parsed(text, w=normal(3, 2).astype("float16")))
    assert (model.weights[0].dtype, model(normal(1, 3)).dtype) == ("float32", "float16")


def test_as_a_layer_of_a_new_model():
    body = loaded(classifier(), outputs=["features"])
    body.trainable = False
    model = ceras.Sequential([ceras.Input((3, 6, 6)), body, ceras.layers.Dense(2)])
    model.compile("sgd", ceras.losses.SparseCategoricalCrossentropy(from_logits=True))
    before = model.get_weights()
    model.fit(IMAGES, LABELS, verbose=0)
    changed = [(old != new).any() for old, new in zip(before, model.get_weights())]
    assert changed == [False] * 6 + [True] * 2


def test_data_stays_channels_last_between_convolutions():
    y = loaded(classifier())(IMAGES, training=True)
    transposed = [x for x in nodes_of(y) if x.primitive.name == "permute" and x.rank == 4]
    # The input, and the pooled result, of which only axes of size 1 move.
    assert [x.shape for x in transposed if x.shape[0] == 32] == [(32, 6, 6, 3), (32, 4, 1, 1)]


def test_reloads_in_a_process_without_onnx(tmp_path):
    model = compiled(classifier())
    model.weights[0].trainable = False
    model.fit(IMAGES, LABELS, verbose=0)
    model.save(tmp_path / "model.keras")
    np.save(tmp_path / "x.npy", IMAGES)
    np.save(tmp_path / "y.npy", LABELS)
    script = """
import sys
sys.modules["onnx"] = sys.modules["google.protobuf"] = None
import ceras, numpy as np
model = ceras.models.load_model("model.keras")
x = np.load("x.npy")
model.fit(x, np.load("y.npy"), verbose=0)
np.save("result.npy", model.predict(x, verbose=0))
"""
    environment = os.environ | {"CERAS_DEVICE": "numpy", "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    model.fit(IMAGES, LABELS, verbose=0)
    expected = model.predict(IMAGES, verbose=0)
    np.testing.assert_allclose(np.load(tmp_path / "result.npy"), expected, atol=1e-5)


FORMAT_1 = """{
  "module": "keras.interop", "class_name": "OnnxGraph", "registered_name": null,
  "config": {"name": "imported", "frozen": ["a/w"], "graph": {
    "format": 1, "opset": 18,
    "inputs": [{"name": "x", "dtype": "float32", "shape": [null, 2]}],
    "outputs": [{"name": "y", "dtype": "float32", "shape": [null, 2]}],
    "constants": [{"name": "low", "dtype": "float32", "shape": [2], "values": ["-inf", 7.0]},
                  {"name": "n", "dtype": "int32", "shape": [], "values": [2]}],
    "weights": [{"name": "a/w", "dtype": "float32", "shape": [2], "trainable": true}],
    "nodes": [
      {"op": "Loop", "inputs": ["n", "", "x"], "outputs": ["h"], "attributes": {"body": {
        "inputs": ["i", "on", "old"], "outputs": ["on", "new"],
        "nodes": [{"op": "Add", "inputs": ["old", "a/w"], "outputs": ["new"]}]}}},
      {"op": "Max", "inputs": ["h", "low"], "outputs": ["y"]}]}}
}"""


def test_the_first_format_opens():
    layer = ceras.saving.deserialize_keras_object(json.loads(FORMAT_1))
    layer.set_weights([np.array([1, 2])])
    assert layer(np.array([[-9.0, 0.0]]))[0].numpy().tolist() == [[-7, 7]]
    assert not layer.trainable_weights
    with pytest.raises(ValueError, match="newer ceras"):
        ceras.saving.deserialize_keras_object(json.loads(FORMAT_1.replace('t": 1', 't": 2')))
