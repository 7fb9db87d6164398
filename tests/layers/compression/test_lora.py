import keras
import numpy as np
import pytest

import ceras
from ceras import layers
from tests.support.closeness import assert_close
from tests.support.oracle import assert_same_config, random_array

X, Y = random_array((16, 5, 5, 2)), random_array((16, 3), 1)


def _model(k, **lora):
    stack = [k.layers.Conv2D(4, 3, **lora), k.layers.Flatten(), k.layers.Dense(3, **lora)]
    return k.Sequential([k.Input(X.shape[1:]), *stack])


def _trained(k, weights=None):
    model = _model(k, lora_rank=2, lora_alpha=4)
    model.set_weights(weights or model.get_weights())
    model.compile(k.optimizers.Adam(0.01), "mse")
    model.fit(X, Y, batch_size=8, epochs=2, shuffle=False, verbose=0)
    return model


def test_training_follows_keras_and_leaves_the_kernels():
    first = _model(ceras, lora_rank=2).get_weights()
    ours, theirs = _trained(ceras, first), _trained(keras, first)
    assert_close(ours.get_weights(), theirs.get_weights())
    assert_close(ours.layers[0].kernel, theirs.layers[0].kernel)
    assert_close(ours.get_weights()[::4], first[::4], 0)
    assert len(ours.optimizer.variables) == 2 + 2 * 6


@pytest.mark.parametrize("name", ["w.weights.h5", "w.safetensors"])
def test_a_file_has_the_sum_and_training_can_go_on(name, tmp_path):
    trained = _trained(ceras)
    trained.save_weights(tmp_path / name)
    for fresh in (_model(ceras), again := _trained(ceras)):
        fresh.load_weights(tmp_path / name)
        assert_close(fresh(X), trained(X))
    again.fit(X, Y, verbose=0)
    assert np.abs(again.layers[-1].lora_kernel_b.numpy()).min() > 0


@pytest.mark.parametrize(
    "make",
    [
        lambda k: k.layers.Dense(3, lora_rank=2, name="a"),
        lambda k: k.layers.Conv1D(3, 2, lora_rank=2, lora_alpha=8, name="a"),
        lambda k: k.layers.Embedding(3, 2, lora_rank=2, name="a"),
    ],
)
def test_configs_are_those_of_keras(make):
    assert_same_config(make(ceras), make(keras), omitted=("activity_regularizer",))


def test_a_compiled_model_trains_the_factors_from_when_they_are_enabled():
    model = _model(ceras)
    before = model.predict(X, verbose=0)
    model.layers[-1].enable_lora(2, b_initializer="ones")
    assert np.abs(model.predict(X, verbose=0) - before).max() > 0.1


def test_a_kernel_can_still_be_shared_by_assignment():
    first, second = layers.Dense(2), layers.Dense(2)
    first(X), second(X)
    second.kernel = first.kernel
    assert_close(second(X), first(X), 0)


def test_misuse_is_refused():
    with pytest.raises(ValueError, match="no weights yet"):
        layers.Dense(2).enable_lora(2)
    with pytest.raises(ValueError, match="Remove `kernel_constraint`"):
        layers.Dense(2, kernel_constraint="non_neg", lora_rank=2)(X)
    with pytest.raises(ValueError, match="already enabled"):
        _model(ceras, lora_rank=2).layers[0].enable_lora(2)
    with pytest.raises(ValueError, match="`rank` must be an integer"):
        _model(ceras).layers[0].enable_lora(0)
