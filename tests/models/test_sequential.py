import keras
import numpy as np
import pytest

import ceras
from ceras import layers
from tests.support.oracle import assert_close, assert_same_signature
from tests.support.twins import X, Y, twins


@pytest.mark.parametrize("path", ["Sequential", "Input", "layers.InputLayer", "models.clone_model"])
def test_signature(path):
    ours, theirs = ceras, keras
    for name in path.split("."):
        ours, theirs = getattr(ours, name), getattr(theirs, name)
    assert_same_signature(ours, theirs)


@pytest.mark.filterwarnings("ignore::UserWarning:keras")
@pytest.mark.parametrize("first", [{"input_shape": (4,)}, {"input_dim": 4}])
def test_the_first_layer_may_give_the_shape(first):
    def make(k):
        model = k.Sequential()
        model.add(k.layers.Dense(5, **first))
        assert model.output_shape == (None, 5)
        model.add(k.layers.Dense(3))
        return model

    ours, theirs = twins(make)
    assert [x.name for x in ours.layers] == [x.name for x in theirs.layers]
    assert_close(ours(X), theirs(X))


@pytest.mark.parametrize(
    "build",
    [
        lambda m: m.build((None, 4)),
        lambda m: m(X),
        lambda m: m.predict(X, verbose=0),
        lambda m: m.compile("sgd", "mse") or m.fit(X, Y, verbose=0),
    ],
)
def test_building_can_wait(build):
    model = ceras.Sequential([layers.Dense(3)], name="late")
    assert (model.built, model.weights, hasattr(model, "inputs")) == (False, [], False)
    build(model)
    assert [w.path for w in model.weights] == ["late/dense/kernel", "late/dense/bias"]
    assert model.input_shape[1:] == (4,)
    assert model.predict(X[:3], verbose=0).shape == (3, 3)


def test_add_and_pop_change_a_model_that_has_run():
    model = ceras.Sequential([ceras.Input((4,)), layers.Dense(3)])
    before = model.predict(X, verbose=0)
    model.add(last := layers.Dense(2))
    assert_close(model.predict(X, verbose=0), last(before))
    assert model.pop() is last
    assert len(model.weights) == 2
    assert_close(model.predict(X, verbose=0), before, 0)


def test_a_layer_that_does_not_fit_leaves_the_model_as_it_was():
    model = ceras.Sequential([ceras.Input((4,)), layers.Dense(3)])
    with pytest.raises(ValueError, match="conv2d"):
        model.add(layers.Conv2D(1, 1))
    assert (len(model.layers), model(X).shape) == (1, (10, 3))


def test_a_layer_may_appear_twice_and_a_model_may_come_first():
    dense = layers.Dense(4)
    inner = ceras.Sequential([ceras.Input((4,)), dense, dense])
    outer = ceras.Sequential([inner, layers.ReLU()])
    assert (outer.output_shape, len(outer.weights)) == ((None, 4), 2)
    assert_close(outer(X), ceras.ops.relu(dense(dense(X))))


def test_the_first_layer_may_take_several_tensors():
    model = ceras.Sequential([layers.Concatenate(), layers.Dense(3)])
    model.compile("sgd", "mse")
    losses = model.fit([X, Y], Y, epochs=2, verbose=0).history["loss"]
    assert model.weights[0].shape == (7, 3)
    assert losses[1] < losses[0]


def test_an_unbuilt_model_serves_as_a_layer():
    inner = ceras.Sequential([layers.Dense(2)])
    assert inner(ceras.Input((None, 4))).shape == (None, None, 2)
    assert inner(X[None]).shape == (1, 10, 2)


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda m: m.add(layers.Dense), "holds layers"),
        (lambda m: m.add(ceras.Input((4,))), "can only begin"),
        (lambda m: m.add(layers.ReLU(name="only")), "named 'only'"),
        (lambda m: m.build((None, 4, 4)), "cannot be built"),
        (lambda m: [m.pop(), m.pop()], "no layer to remove"),
        (lambda m: [m.pop(), m(X)], "no layers"),
    ],
)
def test_misuse_is_explained(act, message):
    with pytest.raises(ValueError, match=message):
        act(ceras.Sequential([ceras.Input((4,)), layers.Dense(3, name="only")]))


def test_a_part_of_a_model_that_data_built_takes_other_lengths():
    stack = [ceras.layers.Conv1D(2, 3), ceras.layers.GRU(4, return_sequences=True)]
    model = ceras.Sequential([*stack, ceras.layers.GlobalAveragePooling1D()])
    model.compile("sgd", "mse")
    model.fit(np.ones((4, 10, 3)), np.ones((4, 4)), verbose=0)
    part = ceras.Model(model.inputs[0], model.layers[1].output)
    x = np.linspace(0, 1, 96, dtype="float32").reshape(2, 16, 3)
    np.testing.assert_allclose(part.predict(x, verbose=0), stack[1](stack[0](x)), rtol=1e-5)
    with pytest.raises(ValueError, match="axis -1"):
        part(np.ones((2, 16, 5)))


def test_building_for_a_conflicting_shape_is_warned_of(recwarn):
    model = ceras.Sequential([ceras.Input((None, 2)), ceras.layers.Dense(1)])
    model.build((4, 7, 2))
    assert not recwarn
    with pytest.warns(UserWarning, match=r"stays built.*\(None, None, 2\), not \(None, 7, 3\)"):
        model.build((None, 7, 3))
    assert model.input_shape == (None, None, 2)
