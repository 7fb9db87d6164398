"""How many plans a model's steps need when batches differ in shape."""

import numpy as np
import pytest

import ceras
from ceras import layers
from ceras.session.engine import engine

RNG = np.random.default_rng(0)


def _transformer():
    words = ceras.Input((None,), dtype="int32")
    x = layers.Embedding(20, 8, mask_zero=True)(words)
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 4, dropout=0.1)(x, x))
    return ceras.Model(words, layers.Dense(3)(layers.GlobalAveragePooling1D()(x)))


def _images():
    stack = [layers.Conv2D(4, 3, 2, "same"), layers.BatchNormalization(), layers.MaxPooling2D()]
    stack += [layers.GlobalAveragePooling2D(), layers.Dense(3)]
    return ceras.Sequential([ceras.Input((None, None, 2)), *stack])


def _recurrent():
    return ceras.Sequential([ceras.Input((None, 2)), layers.LSTM(4), layers.Dense(3)])


def _compiled(make):
    ceras.utils.set_random_seed(0)
    model = make()
    loss = ceras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(ceras.optimizers.SGD(0.05), loss, metrics=["accuracy"])
    return model


def _batch(model, count, length):
    x = RNG.random((count, *(size or length for size in model.input_shape[1:])), "float32")
    x = (x * 20).astype("int32") if model.inputs[0].dtype == "int32" else x
    return x, RNG.integers(3, size=count)


def _large(graphs):
    return [graph for graph in graphs if len(graph.nodes) > 30]


@pytest.mark.parametrize("make", [_transformer, _images, _recurrent])
def test_a_hundred_lengths_take_two_traces_and_at_most_three_plans(opencl, compiled_graphs, make):
    model, traces = _compiled(make), []
    train_step = model.train_step
    model.train_step = lambda data: traces.append(1) or train_step(data)
    lengths = RNG.permutation(np.linspace(20, 200, 100).astype(int))
    losses = [model.train_on_batch(*_batch(model, 4, n))[0] for n in lengths]
    assert np.isfinite(losses).all() and len(traces) == 2 and len(_large(compiled_graphs)) <= 3


@pytest.mark.parametrize("make", [_transformer, _images, _recurrent])
def test_a_short_batch_compiles_nothing(device, compiled_graphs, make):
    engine.use(device)
    model = _compiled(make)
    x, y = _batch(model, 47, 12)

    def run(model, count):
        history = model.fit(x[:count], y[:count], 16, shuffle=False, verbose=0).history
        scores = model.evaluate(x[:count], y[:count], 16, verbose=0)
        return [*history["loss"], *scores, *model.predict(x[:count], 16, verbose=0).flat]

    found = run(model, 32)
    compiled_graphs.clear()
    builds = device.programs.builds
    found += [value for count in (33, 47, 35, 7) for value in run(model, count)]
    assert (compiled_graphs, device.programs.builds) == ([], builds)
    with ceras.device("numpy"):
        twin = _compiled(make)
        twin.run_eagerly = True
        expected = [value for count in (32, 33, 47, 35, 7) for value in run(twin, count)]
    np.testing.assert_allclose(found, expected, 1e-3, 1e-4)


def test_short_epochs_keep_one_plan_and_a_repeated_lone_sample_gets_its_own(compiled_graphs):
    model = _compiled(_recurrent)
    x, y = _batch(model, 9, 3)
    model.fit(x, y, 8, epochs=40, verbose=0)
    assert len(_large(compiled_graphs)) == 1
    expected = model.predict(x, 8, verbose=0)
    plans = len(compiled_graphs)
    for _ in range(20):
        np.testing.assert_allclose(model.predict(x[:1], verbose=0), expected[:1], 1e-5)
    (own,) = compiled_graphs[plans:]
    assert not own.has_named_sizes


def test_a_seeded_run_of_varying_lengths_repeats_bit_for_bit(opencl):
    def weights():
        model = _compiled(_recurrent)
        for x, y in batches:
            model.train_on_batch(x, y)
        return [weight.tobytes() for weight in model.get_weights()]

    batches = [_batch(_recurrent(), 4, length) for length in [5, 9, 11, *[7] * 40]]
    assert weights() == weights()
