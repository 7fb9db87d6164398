"""Writes tests/saving/fixtures/functions/keras-VERSION.tar.xz with the Keras 3 that is installed.

It has small models that name functions in each way, and what they compute. Run
`python write_function_configs.py FOLDER` once for each release, with TensorFlow as the backend.
"""

import json
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np

X = np.linspace(-1, 2, 6, dtype="float32").reshape(2, 3)
Y = np.array([[0.2, 0.3, 0.5], [1, 0, 0]], "float32")


def functions(k):
    """The user's functions, for the package `k`. Those named `known_*` are registered."""

    def twice(x):
        return 2 * x

    def gap(y_true, y_pred):
        return k.ops.mean(k.ops.abs(y_true - y_pred), axis=-1)

    def same_shape(shape):
        return shape

    def halves(shape, dtype=None):
        return k.ops.full(shape, 0.5, dtype)

    @k.saving.register_keras_serializable("fixtures")
    def known_thrice(x):
        return 3 * x

    @k.saving.register_keras_serializable("fixtures", name="renamed")
    def known_gap(y_true, y_pred):
        return k.ops.max(k.ops.abs(y_true - y_pred), axis=-1)

    found = twice, gap, same_shape, halves, known_thrice, known_gap
    return {function.__name__: function for function in found}


def cases(k):
    """For each name, the layers, the loss and the metrics."""
    own, dense, wrap = functions(k), k.layers.Dense, k.layers.Lambda
    return {
        "built_in": (
            [dense(3, k.activations.gelu), dense(3, "swish"), dense(3, k.activations.softmax)],
            k.losses.kl_divergence,
            [
                k.metrics.categorical_accuracy,
                k.losses.mean_absolute_error,
                k.losses.huber,
                k.metrics.MeanMetricWrapper(k.losses.log_cosh, name="wrapped"),
            ],
        ),
        "registered": (
            [dense(3, own["known_thrice"]), wrap(own["known_thrice"])],
            own["known_gap"],
            [own["known_gap"]],
        ),
        "custom": (
            [
                dense(3, own["twice"], True, own["halves"]),
                wrap(own["twice"], own["same_shape"]),
            ],
            own["gap"],
            [own["gap"]],
        ),
        "ops": (
            [
                dense(3, k.ops.tanh),
                wrap(k.ops.square),
                wrap(k.activations.relu, arguments={"max_value": 0.5}),
                wrap(k.ops.softmax),
                wrap(k.ops.abs),
            ],
            "mse",
            ["mae"],
        ),
        "bytecode": ([dense(3), wrap(lambda x, by=3: x * by, name="triple")], "mse", ["mae"]),
    }


def write(keras, folder):
    expected = {}
    for name, (layers, loss, metrics) in cases(keras).items():
        model = keras.Sequential([keras.Input((3,)), *layers])
        model.compile("sgd", loss, metrics=metrics, run_eagerly=True)
        logs = model.evaluate(X, Y, verbose=0, return_dict=True)
        expected[name] = {"y": np.array(model(X)).tolist(), "logs": logs}
        for ending in ("keras", "h5"):
            model.save(f"{folder}/{name}.{ending}")
    Path(folder, "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    import keras

    with tempfile.TemporaryDirectory() as folder:
        write(keras, folder)
        with tarfile.open(Path(sys.argv[1], f"keras-{keras.__version__}.tar.xz"), "w:xz") as packed:
            for path in sorted(Path(folder).iterdir()):
                packed.add(path, path.name)
