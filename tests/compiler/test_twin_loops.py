"""Scans that are too large for one kernel, and so have launches for each step."""

from dataclasses import replace

import numpy as np
import pytest

import ceras
from ceras import layers, ops, tree
from ceras.common.settings import settings
from ceras.compiler.plan import Repeat
from ceras.kernels import local_product, register_product
from ceras.kernels.primitives import Tiling
from ceras.runtime.interpreter import NumpyDevice
from ceras.runtime.opencl import OpenCLDevice
from ceras.session.engine import engine
from tests.support.closeness import assert_close


def _results(layer, x, mask):
    x = ops.convert_to_tensor(x)
    outputs = tree.flatten(layer(x, mask=mask))
    loss = sum(ops.sum(ops.sin(y)) for y in outputs)
    return [*outputs, *ceras.grad(loss, [x, *layer.trainable_weights])]


@pytest.mark.parametrize("kind", [layers.LSTM, layers.GRU, layers.SimpleRNN])
@pytest.mark.parametrize("is_masked", [False, True])
def test_both_directions_take_two_launches_a_step(device, monkeypatch, kind, is_masked):
    """Their products are split, as those of a few rows are on a large GPU."""
    monkeypatch.setattr(local_product, "tilings", lambda *_: [Tiling(32, 32, 2)])
    monkeypatch.setattr(register_product, "tilings", lambda *_: [Tiling(3, 16, 2)])
    layer = layers.Bidirectional(kind(64, return_sequences=True, return_state=True))
    x = np.random.default_rng(0).normal(size=(3, 5, 7)).astype("float32")
    mask = np.arange(5) < np.array([[5], [2], [4]]) if is_masked else None
    engine.use(NumpyDevice())
    expected = [y.numpy() for y in _results(layer, x, mask)]

    plans, compile_for = [], OpenCLDevice.compile_for
    monkeypatch.setattr(
        device, "target", replace(device.target, skipped=frozenset({"loop_kernels"}))
    )
    monkeypatch.setattr(
        OpenCLDevice, "compile_for", lambda *x: plans.append(compile_for(*x)) or plans[-1]
    )
    engine.use(device)
    found = ceras.function(lambda x: _results(layer, x, mask))(x)
    for actual, known in zip(found, expected, strict=True):
        assert_close(actual.numpy(), known)
    loops = [x for run in plans for x in run.plan.steps if isinstance(x, Repeat)]
    assert len(loops) == 2
    assert device.target.is_cpu or [len(x.body) for x in loops] == [2, 2]


def test_the_length_may_vary_and_each_launch_can_be_checked(opencl, monkeypatch):
    layer, rng = (
        layers.Bidirectional(layers.GRU(16, return_sequences=True)),
        np.random.default_rng(0),
    )
    layer.build((2, None, 3))
    device = OpenCLDevice(
        opencl._device, replace(opencl.target, skipped=frozenset({"loop_kernels"}))
    )
    monkeypatch.setattr(settings, "checks_kernels", True)
    compiled = ceras.function(lambda x: _results(layer, x, None))
    for length in (3, 5, 4, 2):
        x = rng.normal(size=(2, length, 3)).astype("float32")
        engine.use(NumpyDevice())
        expected = [y.numpy() for y in _results(layer, x, None)]
        engine.use(device)
        for actual, known in zip(compiled(x), expected, strict=True):
            assert_close(actual.numpy(), known)
