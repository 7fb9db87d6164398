"""Where float64 or int64 is asked for, every digit is kept."""

import numpy as np
import pytest

import ceras
from ceras import layers, ops
from tests.support.exports import exported, runner

TIMES = 1.7e9 + np.array([1.0, 20.0, 50.0])
BIG = 2**40 + np.array([1, 20, 50])


def wide(values):
    return ops.convert_to_tensor(values, np.asarray(values).dtype)


def test_defaults_and_indices_have_32_bits():
    made = ops.array([1]), ops.array(np.arange(2)), ops.arange(3), ops.argmax(wide(BIG))
    assert {x.dtype for x in (*made, ops.argsort(wide(BIG)))} == {"int32"}
    with pytest.raises(ValueError, match="dtype='int64'"):
        ops.array(BIG)


def test_integer_arithmetic(device):
    assert int(ops.array(2**30, "int64") * 4) == 2**32
    assert float(ops.cast(ops.array(30000, "int64") * 86400, "float32")) == 2592000000
    assert int(ops.sum(ops.cast(ops.full(8, 2**30, "int32"), "int64"))) == 2**33
    assert (wide(BIG) // 7 % 1000).tolist() == (BIG // 7 % 1000).tolist()
    assert int(ops.array(2**63, "uint64") + 5) == 2**63 + 5


@pytest.mark.parametrize("values", [TIMES, BIG])
@pytest.mark.parametrize(
    "combine",
    [
        lambda lib, x, data: x - data,
        lambda lib, x, data: data.tolist() - x,
        lambda lib, x, data: x - data[0],
        lambda lib, x, data: lib.concatenate([x, data]),
        lambda lib, x, data: lib.where(x > data[1], x, data[::-1]),
        lambda lib, x, data: lib.clip(x, data[1], data[2] - 1),
        lambda lib, x, data: lib.dot(x % 7, data),
        lambda lib, x, data: lib.searchsorted(data, x),
        lambda lib, x, data: lib.append(x, data[0].item()),
        lambda lib, x, data: lib.pad(x, 1, constant_values=data[0].item()),
        lambda lib, x, data: lib.full_like(x, data[1]),
        lambda lib, x, data: lib.isin(x + 19, data),
    ],
)
def test_data_beside_a_wide_tensor_is_not_narrowed(values, combine):
    assert combine(ops, wide(values), values).tolist() == combine(np, values, values).tolist()


@pytest.mark.parametrize("values", [TIMES + 0.1, BIG])
def test_variables(values):
    variable = ceras.Variable(np.zeros(3), dtype=values.dtype)
    variable.assign_add(values)
    variable.assign_add(values.tolist())
    variable.assign_sub(values[0])
    assert variable.numpy().tolist() == (2 * values - values[0]).tolist()


@pytest.mark.parametrize(
    ("name", "arguments", "dtype"),
    [
        ("arange", (2**40, 2**40 + 7, 3), "int64"),
        ("arange", (0, 2**33, 2**30), "int64"),
        ("arange", (1.7e9, 1.7e9 + 1, 0.25), "float64"),
        ("linspace", (TIMES, TIMES + 1, 3), "float64"),
        ("linspace", (2**40, 2**40 + 8, 5), "int64"),
        ("logspace", (0.1, 0.7, 4), "float64"),
        ("geomspace", (0.1, 0.7, 4), "float64"),
    ],
)
def test_ranges(name, arguments, dtype):
    made = getattr(ops, name)(*arguments, dtype=dtype)
    assert made.dtype == dtype
    np.testing.assert_allclose(made, getattr(np, name)(*arguments, dtype=dtype), 1e-14)


def test_random_numbers():
    fractions = ceras.random.uniform((500,), 1.7e9, 1.7e9 + 1, "float64", 0).numpy() - 1.7e9
    assert len(set(fractions)) == 500 and abs(fractions.mean() - 0.5) < 0.05
    assert abs(ceras.random.normal((500,), TIMES[0], 1, "float64", 0).numpy().std() - 1) < 0.1
    small = [ceras.random.randint((99,), -5, 5, x, 0).tolist() for x in ("int32", "int64")]
    assert small[0] == small[1] and set(small[1]) == set(range(-5, 5))
    large = ceras.random.randint((500,), -(2**40), 2**41, "int64", 0).numpy() / 2**40
    assert -1 <= large.min() < -0.9 and 1.9 < large.max() < 2


def test_a_wide_index_does_not_wrap_around():
    ids = wide(np.array([2**32 + 1]))
    assert ops.scatter_update(ops.zeros(3), ids[None], [1.0]).tolist() == [0, 0, 0]
    with pytest.raises(ValueError, match="out of range"):
        layers.Embedding(3, 2)(ids).numpy()
    with pytest.raises(ValueError, match="out of range"):
        ceras.losses.sparse_categorical_crossentropy(ids, [[0.5, 0.5]]).numpy()


def test_indices_may_stand_for_wide_integers_in_control_flow():
    scores, long = ops.array([0.0, 3.0]), ops.array(2**40, "int64")
    assert int(ops.cond(scores[0] > 1, lambda: long, lambda: ops.argmax(scores))) == 1
    assert int(ops.fori_loop(0, 2, lambda i, x: ops.argmax(scores), long)) == 1
    assert int(ops.fori_loop(0, 2, lambda i, x: x + long, np.int64(1))) == 2**41 + 1


@pytest.mark.parametrize("run_eagerly", [False, True])
@pytest.mark.parametrize("values", [TIMES, BIG])
def test_a_wide_input_gets_all_digits(values, run_eagerly):
    inputs = ceras.Input((), dtype=values.dtype.name)
    model = ceras.Model(inputs, ops.cast(inputs - values[0].item(), "float32"))
    model.compile(loss="mae", run_eagerly=run_eagerly)
    wanted = [0, 19, 49]
    assert model(values).tolist() == model.predict_on_batch(values).tolist() == wanted
    assert model.predict(values, batch_size=2, verbose=0).tolist() == wanted
    assert model.evaluate(iter([(values, np.array(wanted))]), verbose=0) == 0


def test_a_narrow_input_beside_a_wide_one_still_refuses_what_does_not_fit():
    inputs = [ceras.Input((), dtype=name) for name in ("int64", "int32")]
    model = ceras.Model(inputs, inputs[0] + inputs[1])
    assert model.predict([BIG, np.arange(3)], verbose=0).tolist() == (BIG + np.arange(3)).tolist()
    with pytest.raises(ValueError, match="does not fit in int32"):
        model.predict([BIG, BIG], verbose=0)


def test_lookup_of_computed_wide_integers_and_back():
    inputs = ceras.Input((), dtype="int64")
    indices = layers.IntegerLookup(vocabulary=BIG)(inputs + 19)
    model = ceras.Model(inputs, layers.IntegerLookup(vocabulary=BIG, invert=True)(indices))
    assert model.predict(BIG, verbose=0).tolist() == [BIG[1], -1, -1]


def test_a_wide_weight_is_saved(tmp_path):
    class Counter(ceras.Model):
        def __init__(self):
            super().__init__()
            self.count = self.add_weight((3,), "zeros", "int64", trainable=False)
            self.built = True

    first, second = Counter(), Counter()
    first.set_weights([BIG])
    first.save_weights(tmp_path / "m.weights.h5")
    second.load_weights(tmp_path / "m.weights.h5")
    assert second.get_weights()[0].tolist() == BIG.tolist()


def _mixed(x):
    steps = ops.right_shift(-x, 3) + ops.cumsum(x // 7 % 2**35, 1) + ops.max(x, 1, keepdims=True)
    return ops.pad(ops.maximum(steps, -(2**50)), 1, constant_values=2**60 + 1)


def test_a_graph_with_wide_integers_is_saved():
    graph = ceras.Graph(_mixed(ceras.placeholder((1, 3), "int64")))
    loaded = ceras.Graph.from_bytes(graph.to_bytes())
    assert loaded.run(BIG[None]).tolist() == _mixed(wide(BIG[None])).tolist()


def test_onnx_export():
    inputs = ceras.Input((3,), dtype="int64")
    model = ceras.Model(inputs, [_mixed(inputs), ops.cast(inputs * 1e9, "int64")])
    results = runner(exported(model))(BIG[None])
    assert [x.tolist() for x in results] == [x.tolist() for x in model(BIG[None])]


def test_losses_and_metrics_in_float64():
    assert float(ceras.losses.MeanAbsoluteError(dtype="float64")(TIMES, TIMES + 0.5)) == 0.5
    error, mean = (
        ceras.metrics.MeanAbsoluteError(dtype="float64"),
        ceras.metrics.Mean(dtype="float64"),
    )
    assert float(error(TIMES, TIMES + 0.5)) == 0.5
    assert float(mean(TIMES)) == TIMES.mean()


def test_a_float64_model_fits_targets_beyond_float32():
    model = ceras.Sequential([layers.Identity(dtype="float64")])
    model.compile(loss=ceras.losses.MeanAbsoluteError(dtype="float64"))
    assert model.evaluate(TIMES[:, None], TIMES[:, None] + 0.5, batch_size=2, verbose=0) == 0.5
    assert layers.Identity(dtype="float64")(TIMES).tolist() == TIMES.tolist()
