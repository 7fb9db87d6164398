import keras
import numpy as np
import pytest

import ceras
from ceras import layers
from tests.support.layer_tables import Case, each, each_refusal
from tests.support.oracle import assert_close, assert_same_config, random_array

IDS = np.array([[0, 3, 3], [1, -1, 4]], "int32")
LONG_ROWS = np.random.default_rng(0).integers(-1, 60, (2, 40), "int32")
VALUES = np.array([[-1.5, 0.0, 0.5], [1.0, 3.0, 0.99]], "float32")
CASES = [
    *(Case("CategoryEncoding", IDS, 4, mode) for mode in ("one_hot", "multi_hot", "count")),
    *(Case("CategoryEncoding", LONG_ROWS, 50, mode) for mode in ("multi_hot", "count")),
    Case("CategoryEncoding", IDS[:, :1], 4, "one_hot"),
    *(
        Case("Discretization", VALUES, [0.0, 1.0], output_mode=x)
        for x in ("int", "one_hot", "count")
    ),
]


@each(CASES)
def test_matches_keras(case):
    ours, theirs = case.make(name="a"), case.make(keras, name="a")
    assert_same_config(ours, theirs)
    case.assert_shape_matches_keras({0})
    for inputs in (case.inputs, case.inputs[0]):
        assert ours(inputs).dtype == theirs(inputs).dtype
        assert_close(ours(inputs), theirs(inputs))


@pytest.mark.parametrize("ids", [IDS, LONG_ROWS])
def test_count_weights_on_opencl(ids, opencl):
    weights = random_array(ids.shape)
    assert_close(
        *(
            k.layers.CategoryEncoding(50, "count")(ids, count_weights=weights)
            for k in (ceras, keras)
        )
    )


@pytest.mark.parametrize("sizes", [[7], [1234], [300, 41, 500]])
@pytest.mark.parametrize("arguments", [{"num_bins": 4}, {"num_bins": 10, "epsilon": 0.03}])
def test_adapt_matches_keras(sizes, arguments):
    batches = [random_array((size, 2), size) for size in sizes]
    ours, theirs = (k.layers.Discretization(**arguments, name="a") for k in (ceras, keras))
    ours.adapt(batches[0] if len(batches) == 1 else iter(batches))
    # Keras's `adapt` does the same, but imports TensorFlow.
    for batch in batches:
        theirs.update_state(batch)
    theirs.finalize_state()
    assert_same_config(ours, theirs)
    assert_close(layers.Discretization.from_config(ours.get_config())(VALUES), theirs(VALUES))


def test_a_model_can_be_built_before_adapt():
    layer = layers.Discretization(num_bins=2)
    model = ceras.Sequential([ceras.Input((1,)), layer])
    for shift, expected in ((0, 1), (100, 0)):
        layer.adapt(np.arange(10) + shift)
        assert model.predict(np.array([[8.0]]), verbose=0).item() == expected


@each_refusal(
    [
        (Case("CategoryEncoding", IDS), "num_tokens"),
        (Case("CategoryEncoding", IDS, 4, call={"count_weights": IDS}), "count"),
        (Case("Discretization", VALUES), "either"),
        (Case("Discretization", VALUES, [1, 0]), "ascending"),
        (Case("Discretization", VALUES, num_bins=3), "adapt"),
    ]
)
def test_refusals(case, message):
    case.assert_refused(message)


def test_discretization_keeps_64_bits_where_they_are_asked_for():
    times, edges = 1_700_000_000 + np.array([0, 5, 50]), [1_700_000_001, 1_700_000_020]
    floats = [float(edge) for edge in edges]
    assert layers.Discretization(floats, dtype="float64")(times * 1.0).tolist() == [0, 1, 2]
    for dtype, boundaries in [("float64", floats), ("int64", floats), ("int64", edges)]:
        inputs = ceras.ops.convert_to_tensor(times, dtype)
        assert layers.Discretization(boundaries)(inputs).tolist() == [0, 1, 2]
    layer = layers.Discretization(num_bins=2, dtype="float64")
    layer.adapt(1.7e9 + np.arange(10))
    model = ceras.Sequential([ceras.Input((1,), dtype="float64"), layer])
    assert model.predict(1.7e9 + np.array([1, 8]), verbose=0).tolist() == [[0], [1]]


@pytest.mark.parametrize("mode", ["multi_hot", "count"])
def test_bags_are_made_along_the_last_axis_at_any_rank(mode):
    cube = np.stack([VALUES, -VALUES, VALUES + 1, VALUES * 3])
    ours, theirs = (k.layers.Discretization([0.0, 1.0], output_mode=mode) for k in (ceras, keras))
    assert_close(ours(cube), np.stack([theirs(rows) for rows in cube]))
