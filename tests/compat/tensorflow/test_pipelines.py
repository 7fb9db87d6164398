"""The expected values are those of `tf.data` 2.22."""

import json

import pytest

from tests.compat.tensorflow.test_differences import output_of

SCRIPT = """
import json, pathlib
import numpy as np, tensorflow as tf

Dataset, k = tf.data.Dataset, 1
one = Dataset.from_tensor_slices([1.0])

times = Dataset.from_tensor_slices(1.7e9 + np.array([1, 20, 50]))
days = Dataset.from_tensor_slices(np.int64([30000]))

def body(x):
    return np.float32(x + k)

@tf.function
def compiled(x):
    return x + k

def in_a_closure():
    j = 1
    dataset = one.map(lambda x: tf.py_function(lambda y: y + j, [x], tf.float32))
    j = 5
    return dataset

def draw(_):
    return tf.random.uniform((), seed=1)

pathlib.Path("a.txt").write_text("7")
paths = ["a.txt"]
datasets = {
    "named body": one.map(lambda x: tf.numpy_function(body, [x], tf.float32)),
    "inner body": one.map(lambda x: tf.py_function(lambda y: y + k, [x], tf.float32)),
    "closure": in_a_closure(),
    "argument": one.map(lambda x: tf.py_function(tf.add, [x, float(k)], tf.float32)),
    "tf.function": one.map(compiled),
    "paths": tf.data.TextLineDataset(paths).map(tf.strings.to_number),
    "seconds": times.map(lambda t: tf.cast(t - 1.7e9, tf.float32)),
    "days": days.map(lambda d: tf.cast(d * 86400, tf.float32)),
    "hours": days.map(lambda d: tf.cast((d * 86400 + 1) / 3600 - 720000, tf.float32) > 0),
    "numpy_function": times.map(lambda t: tf.numpy_function(lambda u: u % 100, [t], tf.float64)),
    "py_function": times.map(lambda t: tf.py_function(lambda u: tf.abs(u) % 100, [t], tf.float64)),
    "reduce": Dataset.from_tensors(times.reduce(np.float64(0), tf.add)),
    "one seed": Dataset.zip(*[Dataset.range(3).map(draw).prefetch(1) for _ in "ab"]).map(tf.equal),
}
k, paths[0] = 5, "missing.txt"
print(json.dumps({name: [x.numpy().tolist() for x in d] for name, d in datasets.items()}))
"""


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    return json.loads(output_of(tmp_path_factory.mktemp("pipelines"), SCRIPT).stdout)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("named body", [6]),
        ("inner body", [6]),
        ("closure", [6]),
        ("argument", [2]),
        ("tf.function", [2]),
        ("paths", [7]),
        ("seconds", [1, 20, 50]),
        ("days", [2592000000]),
        ("hours", [True]),
        ("numpy_function", [1, 20, 50]),
        ("py_function", [1, 20, 50]),
        ("reduce", [5100000071]),
        ("one seed", [True] * 3),
    ],
)
def test_elements(found, name, expected):
    assert found[name] == expected
