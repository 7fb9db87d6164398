"""Once shapes keep changing, one plan and one source serve them all."""

import numpy as np
import pytest

import ceras
from ceras import layers, ops
from ceras.graph.elementwise import add, apply
from ceras.graph.graph import ClosedGraph
from ceras.graph.leaves import parameter
from ceras.graph.naming import FEW_SHAPES
from ceras.graph.products import matmul
from ceras.graph.sizes import named_size
from ceras.session.engine import engine

RNG = np.random.default_rng(0)


def test_one_kernels_source_serves_a_dense_block_at_every_batch_size(device):
    weights, bias = RNG.random((40, 48), "float32"), RNG.random(48, "float32")
    x, w, b = (parameter(s, "float32") for s in ((named_size("batch", 9), 40), (40, 48), (48,)))
    run = device.compile(ClosedGraph([x, w, b], [apply("tanh", add(matmul(x, w), b))]))
    for batch in (1, 2, 5, 6, 7, 31, 32, 33, 127, 129, 1000):
        rows, values = RNG.normal(size=(batch, 40)).astype("float32") / 9, {"batch": batch}
        assert run.holds_for(values)
        (result,) = run([device.upload(x, "float32") for x in (rows, weights, bias)], values)
        found = device.download(result, (batch, 48), "float32")
        np.testing.assert_allclose(found, np.tanh(rows @ weights + bias), atol=1e-5)


def _transformer():
    words = ceras.Input((None,), dtype="int32")
    x = layers.Embedding(20, 16, mask_zero=True)(words)
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 8)(x, x, use_causal_mask=True))
    return ceras.Model(words, layers.Dense(3)(layers.GlobalAveragePooling1D()(x)))


def _images():
    stack = [layers.Conv2D(8, 3, 2, "same"), layers.BatchNormalization(), layers.MaxPooling2D()]
    stack += [layers.GlobalMaxPooling2D(), layers.Dense(3)]
    return ceras.Sequential([ceras.Input((None, None, 2)), *stack])


MODELS = {
    "transformer": _transformer,
    "recurrent": lambda: ceras.Sequential([ceras.Input((None, 2)), layers.GRU(3)]),
    "images": _images,
}


@pytest.mark.parametrize("name", MODELS)
def test_new_shapes_reuse_a_plan_and_give_the_interpreters_gradients(device, monkeypatch, name):
    model, plans = MODELS[name](), []

    def slopes(x):
        loss = ops.mean(model(x, training=True) ** 2)
        return [loss, *ceras.grad(loss, model.trainable_weights)]

    def batch(step):
        sizes = [size or 9 + 4 * step for size in model.input_shape[1:]]
        values = RNG.random((8 + 16 * (step % 3), *sizes), "float32")
        return (values * 20).astype("int32") if name == "transformer" else values

    compiled, compile_graph = ceras.function(slopes), device.compile
    with ceras.device("numpy"):
        for step in range(FEW_SHAPES):
            compiled(batch(step))
    monkeypatch.setitem(vars(device), "compile", lambda *x: plans.append(x) or compile_graph(*x))
    monkeypatch.setattr(engine, "_device", device)
    for x in map(batch, range(FEW_SHAPES, FEW_SHAPES + 6)):
        found = [result.numpy() for result in compiled(x)]
        with ceras.device("numpy"):
            expected = [result.numpy() for result in ceras.function(slopes)(x)]
        for ours, theirs in zip(found, expected):
            np.testing.assert_allclose(ours, theirs, 0, 1e-4 * max(map(np.max, map(abs, expected))))
    assert len(plans) == 1


def test_expressions_outside_a_function_stop_compiling(opencl):
    table = ops.convert_to_tensor(values := RNG.random((50, 8), "float32")) + 0
    table.numpy()

    def check(count):
        found = ops.sum(ops.softmax(table[count // 2 : count]) * ops.arange(8), 1)
        powers = np.exp(values[count // 2 : count])
        np.testing.assert_allclose(found, powers @ np.arange(8) / powers.sum(1), 1e-5)

    for count in range(10, 20):
        check(count)
    builds = opencl.programs.builds
    for count in range(20, 50):
        check(count)
    assert opencl.programs.builds == builds


def test_an_axis_that_shrinks_to_one_element_is_broadcast(opencl):
    compiled = ceras.function(lambda x, y: x[2:] * y)
    for rows, others in [*((n + 2, n) for n in range(2, 4 + FEW_SHAPES)), (3, 5), (2, 0)]:
        x, y = RNG.random((rows, 3), "float32"), RNG.random((others, 3), "float32")
        np.testing.assert_array_equal(compiled(x, y), x[2:] * y)


def test_a_scalar_tensor_and_a_literal_in_its_place_get_their_own_plans(opencl):
    for size in range(2, 8):
        x = ops.convert_to_tensor(np.ones(size, "float32"))
        assert (x * ops.convert_to_tensor(2.5)).tolist() == [2.5] * size
        assert (x * 3.5).tolist() == [3.5] * size
