"""Training steps whose short launches are stages of a few kernels."""

import random
from dataclasses import replace

import numpy as np
import pytest

import ceras
from ceras import layers
from ceras.compiler import chains
from ceras.graph import composites
from ceras.graph.elementwise import add
from ceras.graph.products import matmul
from ceras.kernels import tensor_product
from ceras.runtime.interpreter import NumpyDevice
from ceras.session.engine import engine
from tests.support.kernels import check
from tests.support.random_graphs import check_random, random_graphs

SHAPES = (37, 65), (65, 65)


@pytest.fixture
def chaining(tensor_cores, monkeypatch):
    """With products in full precision."""
    monkeypatch.setattr(tensor_product, "LEAST_WORK", 1 << 40)
    engine.use(tensor_cores)
    return tensor_cores


def _layers(depth):
    def build(x, weights):
        for _ in range(depth):
            x = composites.softmax(add(x, matmul(x, weights)), 1)
        return [x]

    return build


def _kinds(plan):
    return [launch.kernel.kind for launch in plan.launches]


def test_an_update_is_one_launch(chaining):
    assert _kinds(check(chaining, _layers(5), *SHAPES, updated=(0,))) == ["chain"]


def test_what_updates_nothing_keeps_kernels_that_other_plans_can_share(chaining):
    assert "chain" not in _kinds(check(chaining, _layers(5), *SHAPES))


def test_so_does_a_deep_network(chaining, monkeypatch):
    monkeypatch.setattr(chains, "_LAUNCHES_IN_A_STEP", range(6, 9))
    assert "chain" not in _kinds(check(chaining, _layers(5), *SHAPES, updated=(0,)))


def test_equal_layers_share_a_text(chaining, monkeypatch):
    monkeypatch.setattr(chains, "MOST_STAGES", 6)
    plan = check(chaining, _layers(18), *SHAPES, updated=(0,))
    assert len({launch.kernel.name for launch in plan.launches}) <= 3 < len(plan.launches)


def test_a_driver_whose_chains_fail_goes_without(chaining, monkeypatch):
    monkeypatch.setitem(vars(chaining), "chains_work", False)
    assert "chain" not in _kinds(check(chaining, _layers(5), *SHAPES, updated=(0,)))


@pytest.mark.parametrize("is_named", [False, True])
def test_random_graphs(chaining, monkeypatch, is_long, is_named):
    monkeypatch.setattr(chains, "_LAUNCHES_IN_A_STEP", range(999))
    for seed in range(100 if is_long else 3):
        graphs = random_graphs(random.Random(2 * seed + is_named), 5)
        check_random(chaining, chaining.target, *graphs, is_named)


def _text_model():
    ceras.utils.set_random_seed(0)
    words = ceras.Input((None,), dtype="int32")
    x = layers.Conv1D(12, 3, name="convolution")(layers.Embedding(50, 9)(words))
    x = layers.Dropout(0.2)(layers.BatchNormalization()(x))
    x = layers.LayerNormalization()(x + layers.Dense(12, "gelu")(x))
    model = ceras.Model(words, layers.Dense(3, "softmax")(layers.GlobalAvgPool1D()(x)))
    model.compile(ceras.optimizers.SGD(0.1, 0.9), "sparse_categorical_crossentropy")
    return model


def _texts(count, length):
    rng = np.random.default_rng(length)
    return rng.integers(50, size=(count, length)), rng.integers(3, size=count)


def test_training_with_short_batches_and_other_lengths(chaining):
    def trained():
        model = _text_model()
        for length in (7, 12, 33):
            model.fit(*_texts(23, length), batch_size=9, verbose=0)
        return np.concatenate([x.ravel() for x in model.get_weights()])

    actual = trained()
    engine.use(NumpyDevice())
    np.testing.assert_allclose(actual, trained(), 0, 2e-5)


def test_a_profile_still_tells_layers_apart(chaining, monkeypatch):
    chained = _text_model().profile(*_texts(9, 7))
    skipping = replace(chaining.target, skipped=frozenset({"chain"}))
    monkeypatch.setattr(chaining, "target", skipping)
    engine.use(chaining)
    plain = _text_model().profile(*_texts(9, 7))
    assert [x.operations for x in chained.kernels] == [x.operations for x in plain.kernels]
    assert "convolution" in chained.by_layer()
