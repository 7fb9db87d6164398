import keras
import numpy as np
import pytest

import ceras
from ceras import quantizers
from tests.support.closeness import assert_close
from tests.support.oracle import assert_same_config, assert_same_signature, random_array


@pytest.mark.parametrize("to_numpy", [False, True])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("abs_max_quantize", (0,)),
        ("abs_max_quantize", ((0, 1), (-8, 7))),
        ("abs_max_quantize_grouped_with_zero_point", (4,)),
        ("abs_max_quantize_grouped_with_zero_point", (64,)),
    ],
)
def test_rounding_is_that_of_keras(name, arguments, to_numpy):
    x = random_array((13, 6))
    x[:, 2] = 0
    ours, theirs = (
        getattr(k.quantizers, name)(x, *arguments, to_numpy=to_numpy) for k in (ceras, keras)
    )
    assert [part.dtype for part in ours] == [part.dtype for part in theirs]
    assert_close(ours, theirs, 1e-6)
    assert_same_signature(getattr(quantizers, name), getattr(keras.quantizers, name))


def test_small_float16_weights_keep_a_finite_scale():
    x = (random_array((8, 3)) * 1e-4).astype("float16")
    integers, scale = quantizers.abs_max_quantize(x, 0, to_numpy=True)
    np.testing.assert_allclose(integers.numpy() / scale.numpy().astype("f"), x, atol=1e-5)


@pytest.mark.parametrize(("dtype", "least"), [("int8", -8), ("uint8", 0)])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_packing_is_that_of_keras_and_is_undone(dtype, least, axis):
    x = np.random.default_rng(0).integers(least, least + 16, (5, 4, 7)).astype(dtype)
    packed, shape, length = quantizers.pack_int4(x, axis, dtype)
    theirs = keras.quantizers.pack_int4(x, axis, dtype)
    np.testing.assert_array_equal(packed, theirs[0])
    assert (shape, length) == theirs[1:]
    np.testing.assert_array_equal(quantizers.unpack_int4(packed, length, axis, dtype), x)


@pytest.mark.parametrize(
    "make",
    [
        lambda q: q.AbsMaxQuantizer(),
        lambda q: q.AbsMaxQuantizer(0, (-8, 7)),
        lambda q: q.Int8QuantizationConfig(),
        lambda q: q.Int8QuantizationConfig(q.AbsMaxQuantizer(0), None),
        lambda q: q.Int4QuantizationConfig(block_size=32),
    ],
)
def test_configs_are_those_of_keras(make):
    assert_same_config(make(quantizers), make(keras.quantizers))


def test_a_quantizer_is_found_by_its_name_or_its_config():
    quantizer = quantizers.get("abs_max_quantizer", axis=1)
    assert quantizers.deserialize(quantizers.serialize(quantizer)).axis == (1,)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: quantizers.Int4QuantizationConfig(block_size=0), "block size is positive"),
        (
            lambda: quantizers.Int4QuantizationConfig(quantizers.AbsMaxQuantizer()),
            "block_size=None",
        ),
        (lambda: quantizers.AbsMaxQuantizer(value_range=(0, 255)), "Narrow value_range"),
        (lambda: quantizers.abs_max_quantize([1, 2], 0), "Only floats"),
    ],
)
def test_bad_settings_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
