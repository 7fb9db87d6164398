import numpy as np
import pytest

import ceras
from ceras import layers as L
from ceras.models import transfer_weights

X = np.random.default_rng(0).normal(size=(2, 5, 3)).astype("float32")


class Block(ceras.Layer):
    def build(self, input_shape):
        self.first, self.second = L.Dense(4), L.Dense(4)
        self.factor = self.add_weight((4,))

    def call(self, inputs):
        return self.second(self.first(inputs)) * self.factor


def stack(*layers, name=None):
    return ceras.Sequential([ceras.Input((5, 3)), *layers], name=name)


def test_what_matches_is_copied_and_the_rest_is_reported():
    source = stack(L.Dense(4, name="a"), L.Dense(2, name="b"), L.Dense(2, name="old"))
    target = stack(L.Dense(4, name="a"), L.Dense(6, name="b"), L.Dense(2, name="new"))
    untouched = target.get_weights()[2:]
    report = transfer_weights(source, target)
    np.testing.assert_equal(target.get_weights(), source.get_weights()[:2] + untouched)
    assert report.copied == ["a/kernel", "a/bias"]
    assert str(report) == (
        "copied: 2 weights\nmismatched: b/kernel, b/bias\nmissing: new/kernel, new/bias\n"
        "unused: old/kernel, old/bias"
    )


def test_layers_are_found_in_nested_models_whatever_their_parts_are_called():
    def parts():
        return Block(name="block"), L.Bidirectional(L.LSTM(2), name="both")

    source, target = stack(*parts()), stack(stack(*parts(), name="backbone"))
    report = transfer_weights(source, target)
    assert len(report.copied) == len(source.weights) and "backbone/block/" in report.copied[0]
    np.testing.assert_array_equal(target(X), source(X))


def test_a_name_in_two_nested_models_is_never_guessed():
    def towers(*names):
        return stack(*(stack(L.Dense(3, name="dense"), name=name) for name in names))

    source, target = towers("left", "right"), towers("right", "middle")
    report = transfer_weights(source, target)
    np.testing.assert_equal(target.layers[0].get_weights(), source.layers[1].get_weights())
    assert report.missing == ["middle/dense/kernel", "middle/dense/bias"]


def test_bad_arguments():
    with pytest.raises(ValueError, match=r"target .* no weights yet"):
        transfer_weights(stack(L.Dense(1)), ceras.Sequential([L.Dense(1)]))
    with pytest.raises(TypeError, match="load it first"):
        transfer_weights("model.keras", stack(L.Dense(1)))


def test_arrays_go_by_names_or_paths():
    model = ceras.Sequential([ceras.Input((3,)), L.Dense(2, name="a"), L.Dense(2, name="b")])
    arrays = {"a/bias": [1, 2], model.weights[2].path: np.eye(2), "b/bias": [3], "c": [4]}
    report = transfer_weights(arrays, model)
    assert vars(report) == {
        "copied": ["a/bias", "b/kernel"],
        "mismatched": ["b/bias"],
        "missing": ["a/kernel"],
        "unused": ["c"],
    }
    assert [x.tolist() for x in model.get_weights()[1:]] == [[1, 2], [[1, 0], [0, 1]], [0, 0]]
    with pytest.raises(ValueError, match="Expected numbers"):
        transfer_weights({"a/bias": [5, 5], "b/bias": ["x", "y"]}, model)
    assert model.get_weights()[1].tolist() == [1, 2]
    assert len(str(transfer_weights(dict.fromkeys(map(str, range(9999)), 0), model))) < 300
