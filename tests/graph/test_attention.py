import numpy as np
import pytest

import ceras
from ceras import layers, ops
from ceras.graph import attention


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(attention, "_FEWEST_QUERIES", 3)


def test_blocks_give_the_same_values_and_gradients(opencl, small_blocks):
    rng = np.random.default_rng(0)
    shapes = (2, 10, 4, 3), (2, 7, 2, 3), (2, 7, 2, 5), (4, 10, 7)
    inputs = [ops.convert_to_tensor(rng.normal(size=shape)) for shape in shapes]
    mask = ops.convert_to_tensor(rng.random((2, 1, 10, 1)) > 0.1) & (ops.arange(7) != 4)

    def results(in_blocks):
        y = ops.dot_product_attention(*inputs, mask, is_causal=True, flash_attention=in_blocks)
        return [x.numpy() for x in [*ceras.grad(y * y, inputs), y]]

    for blocked, whole in zip(results(True), results(False)):
        np.testing.assert_allclose(blocked, whole, atol=1e-5)


def test_dropout_in_blocks_has_the_gradient_of_its_own_masks(small_blocks):
    layer = layers.MultiHeadAttention(2, 4, dropout=0.5, use_bias=False, flash_attention=True)
    query, value = ops.ones((1, 9, 3)), ceras.random.normal((1, 20, 3))
    y = layer(query, value, key=ops.ones((1, 20, 3)), training=True)
    linear = ops.sum(ceras.grad(y, value) * value)
    assert float(linear) == pytest.approx(float(ops.sum(y)), 1e-4)
    assert len(np.unique(y.numpy().round(5), axis=1)[0]) == 9


@pytest.mark.parametrize(("heads", "dropout"), [(1, 0.0), (4, 0.1)])
def test_memory_is_linear_in_the_length(heads, dropout):
    def needed(length):
        words = ceras.Input((length,), dtype="int32")
        x = layers.Embedding(100, 32, mask_zero=True)(words)
        y = layers.MultiHeadAttention(heads, 8, dropout=dropout)(x, x, use_causal_mask=True)
        model = ceras.Model(words, y)
        model.compile("sgd", "mse")
        return model.estimate_memory(1).total

    assert needed(40_000) < 10 * needed(4000)
    assert needed(40_000) < 40_000**2 / 2


def test_a_mask_for_each_sample_hides_padding():
    x, mask = np.random.default_rng(0).normal(size=(2, 5, 2, 4)), np.arange(5) < [[5], [3]]
    expected = ops.dot_product_attention(x, x, x, mask=mask[:, None, None])
    np.testing.assert_array_equal(ops.dot_product_attention(x, x, x, mask=mask), expected)


def test_the_switch_is_the_default_of_new_layers(monkeypatch):
    monkeypatch.setattr(ceras.common.settings.settings, "flash_attention", None)
    ceras.config.disable_flash_attention()
    made = [layers.MultiHeadAttention(2, 4, flash_attention=x) for x in (None, True)]
    assert [x.flash_attention for x in made] == [False, True]
    ceras.config.enable_flash_attention()
    assert ceras.config.is_flash_attention_enabled() is None
