"""Calls that skip the Python of built-in layers must not show that they do."""

import copy
import pickle

import numpy as np
import pytest

import ceras
from ceras import layers, ops
from ceras.graph.node import topological
from ceras.session import as_node

X = np.random.default_rng(0).normal(size=(4, 3)).astype("float32")


def _stack(*stack):
    return ceras.Sequential([ceras.Input((3,)), *stack])


def _plainly(function, *args, **kwargs):
    with ceras.GradientTape():
        return function(*args, **kwargs)


def test_a_deep_network_is_one_node_beside_its_variables():
    model = _stack(*(layers.Dense(3, activation="tanh") for _ in range(20)))
    for _ in range(2):
        y = model(X)
        assert len(topological([as_node(y)])) == 2 * 40 + 2
        np.testing.assert_array_equal(y, _plainly(model, X))


def test_users_code_runs_at_every_call():
    calls = []

    def note(x):
        calls.append(1)
        return x

    class Own(layers.Dense):
        def call(self, x):
            return note(super().call(x))

    patched = layers.Dense(3)
    patched.call = note
    for layer in (Own(3), layers.Lambda(note), layers.Dense(3, activation=note), patched):
        model = _stack(layers.Dense(3), _stack(layer))
        calls.clear()
        for _ in range(3):
            model(X)
        assert len(calls) == 3


CHANGES = {
    "an attribute": lambda model: setattr(model.layers[0], "activation", ops.sin),
    "a weight": lambda model: model.layers[0].bias.assign([1, 2, 3]),
    "a new layer": lambda model: model.add(layers.ReLU()),
    "freezing": lambda model: setattr(model.layers[1], "trainable", False),
    "a policy": lambda model: setattr(model.layers[0], "dtype_policy", "mixed_float16"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_shows_at_the_next_call(change):
    model = _stack(layers.Dense(3), layers.BatchNormalization(momentum=1.0), layers.Dense(3))
    if change == "a weight":
        model.pop(), model.pop()
    before = [model(X, training=True).numpy() for _ in range(2)][-1]
    CHANGES[change](model)
    after = model(X, training=True).numpy()
    assert not np.array_equal(before, after)
    np.testing.assert_array_equal(after, _plainly(model, X, training=True))


def test_a_layer_called_again_sees_changes_and_checks_new_shapes():
    layer, x = layers.Dense(3), ops.convert_to_tensor(X)
    early = [layer(x) for _ in range(3)][-1]
    expected = X @ layer.kernel.numpy()
    layer.bias.assign([1, 2, 3])
    np.testing.assert_allclose(layer(x), expected + np.array([1, 2, 3]), 1e-5)
    layer.activation = ops.zeros_like
    assert not layer(x).numpy().any()
    np.testing.assert_allclose(early, expected, 1e-5)
    with pytest.raises(ValueError, match="incompatible with the layer"):
        layer(x[:, :2])


def test_state_moves_at_each_call():
    model = _stack(norm := layers.BatchNormalization(momentum=0.5), layers.Dropout(0.5))
    draws = {model(X, training=True).numpy().tobytes() for _ in range(3)}
    assert len(draws) == 3
    np.testing.assert_allclose(norm.moving_mean, X.mean(0) * (1 - 0.5**3), 1e-5)


def test_gradients_logits_masks_and_losses_come_along():
    model = _stack(layers.BatchNormalization(), layers.Dense(2, activation="softmax"))

    def slopes():
        loss = ceras.losses.sparse_categorical_crossentropy(
            [0, 1, 0, 1], model(X * 1e3, training=False)
        )
        return [loss, *ceras.grad(loss, model.weights)]

    for ours, theirs in zip(slopes(), _plainly(slopes), strict=True):
        np.testing.assert_allclose(ours, theirs, 1e-5)
    assert ceras.grad(model(X, training=True), model.layers[0].moving_mean) is None
    embedding = layers.Embedding(5, 2, mask_zero=True)
    assert embedding(np.array([[1, 0]]))._keras_mask.tolist() == [[True, False]]
    with pytest.raises(ValueError, match="7 is out of range"):
        embedding(np.array([[7, 0]])).numpy()
    penalised = _stack(layers.Dense(2, activity_regularizer="l2"))
    for _ in range(2):
        penalised(X)
        assert len(penalised.losses) == 1


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_calls_itself(clone):
    expected = (layer := layers.Dense(2))(X).numpy()
    twin = clone(layer)
    twin.activation = ops.exp
    np.testing.assert_allclose(twin(X), np.exp(expected), 1e-6)
    np.testing.assert_array_equal(layer(X), expected)
