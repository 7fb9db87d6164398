import numpy as np
import pytest

import ceras
from ceras import layers, ops
from tests.support.nodes import nodes_of
from tests.support.oracle import assert_close, assert_layer_matches, random_array

X = random_array((3, 4, 5, 2))
MASK = random_array((3, 4, 5)) > 0


def loops_in(tensor):
    return [node.primitive.name for node in nodes_of(tensor)].count("scan")


@pytest.mark.parametrize(
    ("inner", "call"),
    [
        (lambda k: k.Dense(3, "relu", name="a"), {}),
        (lambda k: k.Conv1D(3, 2, name="a"), {}),
        (lambda k: k.Flatten(name="a"), {"mask": MASK[..., 0]}),
        (lambda k: k.GRU(3, name="a"), {"mask": MASK}),
        (lambda k: k.BatchNormalization(name="a"), {"training": True}),
        (lambda k: k.BatchNormalization(name="a"), {"training": False}),
    ],
)
def test_matches_keras(inner, call):
    def make(k):
        return k.layers.TimeDistributed(inner(k.layers))

    # The inner layer's own tests compare its config, which may hold more than Keras's does.
    assert_layer_matches(make, X, omitted=["layer"], **call)


class Centre(layers.Layer):
    def call(self, inputs):
        return inputs - ops.mean(inputs, axis=0)


def test_layers_that_mix_samples_see_one_step_at_a_time():
    for inner in (Centre(), layers.Lambda(lambda x: x - ops.mean(x, axis=0))):
        assert_close(layers.TimeDistributed(inner)(X), X - X.mean(0))
    softmax = layers.TimeDistributed(layers.Softmax(0))
    assert_close(softmax(X), np.exp(X) / np.exp(X).sum(0))


def test_built_in_layers_need_no_loop():
    stages = [layers.Conv1D(2, 2), layers.BatchNormalization(), layers.Dropout(0.5)]
    layer = layers.TimeDistributed(ceras.Sequential([*stages, layers.Flatten()]))
    assert loops_in(layer(X)) == 0
    assert loops_in(layer(X, training=True)) == 1
    ceras.get_default_session().flush()
    layer.trainable = False
    assert loops_in(layer(X, training=True)) == 0


def test_ops_in_a_functional_model_see_one_step_at_a_time():
    x = ceras.Input((5, 2))
    assert_close(layers.TimeDistributed(ceras.Model(x, x - ops.mean(x, axis=0)))(X), X - X.mean(0))


def test_activity_is_regularized_at_every_step():
    layer = layers.TimeDistributed(layers.Dense(2, activity_regularizer=ceras.regularizers.L1(1)))
    assert_close(abs(layer(X).numpy()).sum() / len(X), sum(layer.losses))


@pytest.mark.parametrize("inner", [lambda: layers.Dense(2), Centre])
def test_unknown_sizes_and_masks(inner):
    layer = layers.TimeDistributed(inner())
    assert layer(ceras.KerasTensor((None, None, 5, 2))).shape == (None, None, 5, 2)
    assert layer(X, mask=MASK)._keras_mask.tolist() == MASK.tolist()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: layers.TimeDistributed(layers.Dense), "wraps a layer"),
        (lambda: layers.TimeDistributed(layers.Dense(2))(X[0, 0]), "min_ndim=3"),
        (lambda: layers.TimeDistributed(layers.Dense(2))(X, mask=MASK[:2]), "does not fit"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()
