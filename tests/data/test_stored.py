import tracemalloc

import h5py
import numpy as np
import pytest

import ceras
from ceras import layers
from tests.support.oracle import assert_close
from tests.support.twins import LABELS, X, assert_same_logs, compiled_classifier

WEIGHTS = np.linspace(0.5, 2, len(X))


@pytest.fixture
def store(tmp_path):
    with h5py.File(tmp_path / "data.h5", "w") as file:
        yield lambda array: file.create_dataset(str(len(file)), data=array)


@pytest.fixture
def reads(monkeypatch):
    """The number of rows of each read."""
    counts, read = [], h5py.Dataset.__getitem__

    def counted(dataset, key):
        counts.append(len(rows := read(dataset, key)))
        return rows

    monkeypatch.setattr(h5py.Dataset, "__getitem__", counted)
    monkeypatch.delattr(h5py.Dataset, "__array__")
    return counts


@pytest.mark.parametrize("shuffle", [False, True, "batch"])
@pytest.mark.parametrize("split", [0, 0.3])
def test_h5py_is_read_a_batch_at_a_time_and_trains_like_arrays(store, reads, shuffle, split):
    def run(keep):
        ceras.utils.set_random_seed(0)
        model, (x, y, weights) = compiled_classifier(), map(keep, (X, LABELS, WEIGHTS))
        options = {"sample_weight": weights, "batch_size": 3, "verbose": 0}
        fitted = model.fit(x, y, epochs=2, shuffle=shuffle, validation_split=split, **options)
        return fitted.history, model.evaluate(x, y, **options), model.predict([x], 3, verbose=0)

    found, expected = run(store), run(np.array)
    assert_same_logs(found[0], expected[0])
    assert_close(found[1:], expected[1:])
    assert max(reads) == 3


def test_planning_reads_only_a_sample(store, reads):
    model = compiled_classifier()
    assert model.estimate_memory(4, x=store(X), y=store(LABELS)).total > 0
    assert max(reads) == 2
    assert_close(model.predict(store(X), "auto", verbose=0), model(X))


def test_stored_text_is_encoded_a_batch_at_a_time(store, reads):
    lookup = layers.StringLookup(vocabulary=["a", "b"])
    model = ceras.Sequential([ceras.Input((), dtype="string"), lookup])
    words = store(np.array(["b", "a", "c", "b", "a"], h5py.string_dtype()))
    assert model.predict(words, 2, verbose=0).tolist() == [2, 1, 0, 2, 1]
    assert max(reads) == 2


def test_a_stored_label_out_of_range_is_refused(store):
    with pytest.raises(ValueError, match="9 is out of range"):
        compiled_classifier().fit(store(X), store([*LABELS[:-1], 9]), 4, verbose=0)


def test_a_large_memory_map_is_not_converted_whole(tmp_path):
    x = np.memmap(tmp_path / "x", "float64", "w+", shape=(64, 1 << 15))
    x[:, 0] = np.arange(64)
    model = ceras.Sequential([layers.Lambda(lambda x: x[:, :1])])
    model.compile("sgd", "mae")
    model.evaluate(x[:4], np.zeros(4), 2, verbose=0)
    tracemalloc.start()
    try:
        loss = model.evaluate(x, np.zeros(64), 2, verbose=0)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert loss == pytest.approx(31.5) and peak < x.nbytes / 4
