from dataclasses import replace

import numpy as np
import pytest

import ceras
from ceras import layers, ops
from ceras.data import Dataset

ROWS = np.arange(40, dtype="float32").reshape(20, 2)


def stacked(dataset):
    return next(dataset.batch(1000).as_numpy_iterator())


@pytest.fixture
def compiled(opencl, monkeypatch):
    graphs, compile_graph = [], opencl.compile
    monkeypatch.setitem(vars(opencl), "compile", lambda *x: graphs.append(x) or compile_graph(*x))
    return graphs


def test_a_function_of_ops_is_traced_and_compiled_once(compiled):
    calls, scale = [], ceras.Variable(2.0)

    def change(x, label):
        calls.append(x)
        return {"x": ops.sqrt(x) * scale, "pair": [x[0], x[1] + 1]}, label

    dataset = Dataset.from_tensor_slices((ROWS, np.arange(20) << 40)).map(change, 2)
    for factor in (2, 3):
        scale.assign(np.float32(factor))
        features, labels = stacked(dataset)
        np.testing.assert_allclose(features["x"], np.sqrt(ROWS) * factor, rtol=1e-6)
    np.testing.assert_equal((features["pair"], labels), (ROWS + np.arange(2), np.arange(20) << 40))
    assert (len(calls), len(compiled)) == (2, 1)


@pytest.mark.parametrize("needs_values", [False, True])
def test_shapes_that_keep_changing_stop_compiling(compiled, needs_values):
    ones = Dataset.range(1, 12).map(lambda n: np.ones(n, "float32"))
    sums = ones.map(lambda x: ops.sum(np.asarray(x) if needs_values else x))
    assert stacked(sums).tolist() == list(range(1, 12))
    assert len(compiled) == 4


def test_a_function_that_needs_values_runs_for_each_element():
    def change(x):
        return ops.negative(x) if ops.sum(x) > 10 else ops.convert_to_tensor(x)

    expected = np.where(ROWS.sum(1, keepdims=True) > 10, -ROWS, ROWS)
    np.testing.assert_equal(stacked(Dataset.from_tensor_slices(ROWS).map(change)), expected)


def test_numpy_draws_anew_for_each_element():
    assert len(set(stacked(Dataset.range(9).map(lambda x: x * 0 + np.random.rand())))) == 9


def test_a_seed_generator_gives_the_same_draws_however_the_function_runs():
    def drawn(read, calls):
        seed = ceras.random.SeedGenerator(1)
        dataset = Dataset.range(6).map(lambda _: read(ceras.random.uniform((), seed=seed)), calls)
        return [*stacked(dataset.prefetch(2)), *stacked(dataset)]

    assert drawn(lambda x: x, None) == drawn(lambda x: x, 3) == drawn(float, 3)
    assert len(set(drawn(float, None))) == 12


def test_preprocessing_layers():
    flip, vectorize = layers.RandomFlip("horizontal", seed=0), layers.TextVectorization()
    texts = Dataset.from_tensor_slices(["a b", "b c"] * 10).batch(2)
    vectorize.adapt(texts)
    images = Dataset.from_tensor_slices(np.tile([[[0.0], [1.0]]], (20, 1, 1, 1))).batch(2)
    dataset = Dataset.zip(images.map(flip), texts.map(vectorize, 2)).unbatch()
    flipped, numbers = stacked(dataset)
    assert set(map(tuple, flipped.reshape(20, 2).tolist())) == {(0, 1), (1, 0)}
    np.testing.assert_equal(numbers, np.tile(vectorize(["a b", "b c"]), (10, 1)))


@pytest.mark.parametrize("read", [lambda x: x, lambda x: x.numpy()])
def test_a_half_built_step_is_left_alone(read):
    weight, total = ceras.Variable(3.0), ceras.Variable(1.0, trainable=False)
    loss = weight * weight * total
    total.assign_add(loss)
    dataset = Dataset.range(4).map(lambda x: read(total + x), 2).prefetch(1)
    assert stacked(dataset).tolist() == [10, 11, 12, 13]
    assert total._cell.pending is not None
    assert float(ceras.grad(loss, weight)) == 6


def test_an_id_out_of_range_raises_in_the_dataset_alone():
    embed, counter = layers.Embedding(3, 2), ceras.Variable(0)
    with pytest.raises(ValueError, match="3 is out of range"):
        list(Dataset.range(5).map(embed).prefetch(1))
    assert int(counter.assign_add(1)) == int(counter) == 1


TIMES = 1.7e9 + np.array([1.0, 20.0, 50.0])


@pytest.fixture(params=["traced", "with values"])
def mapped(request):
    def run(array, function):
        def reading(x):
            x.numpy()
            return function(x)

        dataset = Dataset.from_tensor_slices(array)
        return stacked(dataset.map(function if request.param == "traced" else reading))

    return run


@pytest.mark.parametrize(
    ("array", "function", "expected"),
    [
        (TIMES, lambda t: ops.cast(t - 1.7e9, "float32"), np.float32([1, 20, 50])),
        (TIMES, lambda t: ops.subtract(t, 1.7e9), np.float64([1, 20, 50])),
        (TIMES, lambda t: ops.subtract(t, np.array(TIMES[0])), np.float64([0, 19, 49])),
        (TIMES[None], lambda t: ops.subtract(t[1], ops.min(t)), np.float64([19])),
        (TIMES, layers.Rescaling(1.0), np.float32(TIMES)),
        (np.int64([30000]), lambda d: ops.multiply(d, 86400), np.int64([2592000000])),
        (np.int64([2**40 + 1]), lambda n: ops.divide(n, 2), np.float64([2**39 + 0.5])),
        (np.int64([2**40 + 1]), lambda n: ops.copy(n / 2), np.float64([2**39 + 0.5])),
        (np.int64([1, 2**40]), lambda n: ops.add(n, 1), np.int64([2, 2**40 + 1])),
        (np.uint64([2**63]), lambda n: ops.add(n, 1), np.uint64([2**63 + 1])),
        (np.int64([5, 2**40]), layers.IntegerLookup(vocabulary=[2**40]), np.int32([0, 1])),
        (np.uint8([51]), lambda x: ops.copy(x / 102), np.float32([0.5])),
    ],
)
def test_elements_of_64_bits_keep_their_digits(mapped, array, function, expected):
    np.testing.assert_array_equal(mapped(array, function), expected, strict=True)


def test_a_filter_compares_in_64_bits():
    late = Dataset.from_tensor_slices(TIMES).filter(lambda t: ops.greater(t, 1.7e9 + 10))
    assert stacked(late).tolist() == TIMES[1:].tolist()


def test_a_device_without_float64_gets_only_what_follows_it(opencl, compiled, mapped, monkeypatch):
    monkeypatch.setattr(opencl, "target", replace(opencl.target, has_float64=False))
    assert mapped(TIMES, lambda t: ops.subtract(t, 1.7e9)).tolist() == [1, 20, 50]
    assert not compiled

    def doubled(t):
        return ops.cast(t - 1.7e9, "float32") * 2

    assert stacked(Dataset.from_tensor_slices(TIMES).map(doubled)).tolist() == [2, 40, 100]
    assert len(compiled) == 1
