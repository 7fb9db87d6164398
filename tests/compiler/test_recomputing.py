from functools import partial

import numpy as np
import pytest

import ceras
from ceras import layers
from ceras.compiler import fuse, recomputing
from tests.support.closeness import assert_close

_pointwise = partial(layers.Conv2D, 16, 1)


def _depthwise(dtype):
    spatial = layers.DepthwiseConv2D(3, padding="same", use_bias=False, dtype=dtype)
    return ceras.Sequential([_pointwise(dtype=dtype), spatial])


def _trained(policy, convolution):
    ceras.utils.set_random_seed(0)
    stack = [ceras.Input((32, 32, 16))]
    for _ in range(9):
        stack.append(convolution(dtype=policy))
        stack += [layers.BatchNormalization(dtype=policy), layers.ReLU(dtype=policy)]
    model = ceras.Sequential([*stack, layers.GlobalAveragePooling2D(), layers.Dense(1)])
    model.compile("sgd", "mse")
    model.train_on_batch(np.random.default_rng(0).random((4, 32, 32, 16)), np.ones(4))
    return model.estimate_memory(512).activations, model.get_weights()


def _saved_and_weights(device, monkeypatch, policy, convolution):
    monkeypatch.setattr(fuse, "SMALL", 1000)
    whole, expected = _trained(policy, convolution)
    monkeypatch.setattr(recomputing, "LEAST_ELEMENTS", 1)
    # Equal graphs would share a plan.
    ceras.set_device(type(device)(device._device, device.target))
    less, found = _trained(policy, convolution)
    return whole - less, zip(found, expected)


@pytest.mark.parametrize(
    ("policy", "size", "convolution"),
    [("float32", 4, _pointwise), ("mixed_bfloat16", 2, _pointwise), ("float32", 4, _depthwise)],
)
def test_many_activations_take_less_memory_and_train_alike(
    opencl, monkeypatch, policy, size, convolution
):
    saved, weights = _saved_and_weights(opencl, monkeypatch, policy, convolution)
    assert saved >= 2 * 512 * 32 * 32 * 16 * size
    for actual, known in weights:
        assert_close(actual, known)


def test_a_depthwise_result_is_kept_in_halves(opencl, monkeypatch):
    saved, _ = _saved_and_weights(opencl, monkeypatch, "mixed_bfloat16", _depthwise)
    assert saved >= 2 * 512 * 32 * 32 * 16 * 2
