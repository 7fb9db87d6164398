import numpy as np
import pytest

import ceras
from ceras import layers, ops
from tests.support.closeness import assert_close, assert_gradients_close
from tests.support.oracle import random_array


class Block(layers.Layer):
    def __init__(self, width, **kwargs):
        super().__init__(**kwargs)
        self.supports_masking = True
        self.norm, self.dropout = layers.BatchNormalization(), layers.Dropout(0.2, seed=1)
        self.up = layers.Dense(4 * width, "gelu", activity_regularizer="l2")
        self.down = layers.Dense(width)

    def call(self, x):
        return x + self.down(self.dropout(self.up(self.norm(x))))


def _model(width=8, depth=2, **scope):
    ceras.utils.set_random_seed(0)
    with ceras.RematScope(**scope):
        blocks = [Block(width, name=f"block_{n}") for n in range(depth)]
        model = ceras.Sequential(
            [
                ceras.Input((None,), dtype="int32"),
                layers.Embedding(9, width, mask_zero=True),
                *blocks,
            ]
        )
    model.compile(ceras.optimizers.SGD(0.1), "mse")
    return model


SCOPES = [
    {"mode": "full"},
    {"mode": "activations"},
    {"mode": "larger_than", "output_size_threshold": 200},
    {"mode": "list_of_layers", "layer_names": ["block_1"]},
]


@pytest.mark.parametrize("scope", SCOPES)
def test_training_is_the_same_with_dropout_statistics_masks_and_losses(opencl, scope):
    x, y = np.random.default_rng(0).integers(9, size=(10, 5)), random_array((10, 5, 8))
    results = []
    for model in (_model(mode=None), _model(**scope)):
        history = model.fit(x, y, 4, shuffle=False, verbose=0).history
        results.append([history["loss"], model.get_weights()])
    assert_gradients_close(*results)


def test_a_deep_model_needs_far_less_memory(device):
    x, y = np.ones((2, 64), "int32"), np.ones((2, 64, 64), "float32")
    plain, saving = (
        _model(64, 16, mode=mode).to(device).estimate_memory(64, x=x, y=y).activations
        for mode in (None, "full")
    )
    assert saving < 0.45 * plain


def test_a_function_keeps_its_structure_and_the_gradients_of_what_it_closes_over():
    weight, x = ceras.Variable(random_array((3, 3))), ops.array(random_array((2, 3), 1))
    scale = ops.array(2.0)

    def f(x, power):
        y = ops.tanh(x @ weight) * scale
        return {"y": y**power, "sum": ops.sum(y), "best": ops.argmax(y, -1), "name": "text"}

    results = []
    for function in (f, ceras.remat(f)):
        out = function(x, power=2)
        assert out["name"] == "text"
        loss = ops.sum(out["y"]) * out["sum"]
        results.append([ceras.grad(loss, [x, weight, scale]), out["y"], out["best"]])
    assert_close(*results)


def test_an_unknown_mode_is_refused():
    with pytest.raises(ValueError, match="`mode` must be one of"):
        ceras.RematScope("all")
