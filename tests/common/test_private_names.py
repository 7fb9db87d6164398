"""A subclass may take every name that Keras leaves free. Each test takes them all at once."""

import inspect
import pickle
import re
from functools import cache

import keras
import numpy as np
import pytest

import ceras
from ceras.common import private_names
from ceras.common.configs import is_built_in
from ceras.common.tracking import Tracker

X = np.linspace(-1, 1, 16, dtype="float32").reshape(4, 2, 2)
BASES = {
    "Layer": lambda k: (k.Layer, ()),
    "Model": lambda k: (k.Model, ()),
    "Sequential": lambda k: (k.Sequential, ([k.layers.Dense(2)],)),
    "Functional": lambda k: (k.Model, (x := k.Input((2, 2)), k.layers.Dense(2)(x))),
    "Dense": lambda k: (k.layers.Dense, (2,)),
    "Conv1D": lambda k: (k.layers.Conv1D, (2, 1)),
    "LSTMCell": lambda k: (k.layers.LSTMCell, (2,)),
    "GRUCell": lambda k: (k.layers.GRUCell, (2,)),
    "RNN": lambda k: (k.layers.RNN, (k.layers.SimpleRNNCell(2), True)),
    "LSTM": lambda k: (k.layers.LSTM, (2,)),
}
ALSO_FREE = {"Model": {"loss", "inputs", "outputs"}, "Sequential": {"loss"}, "RNN": {"states"}}
"""Keras has these, and lets a subclass assign them."""
SET_BY_KERAS_LATER = {"history", "optimizer", "output_names", "stop_training"} | {
    *("stop_evaluating", "stop_predicting", "bias", "kernel", "recurrent_kernel")
}


@cache
def names_in_source(cls):
    source = inspect.getsource(cls) if cls.__module__.startswith("keras.") else ""
    return {*vars(cls), *re.findall(r"self\.(_\w+)", source)}


def private_names_in(cls):
    bases = filter(is_built_in, cls.__mro__)
    return {name for base in bases for name in private_names.private_names_of(base)}


def free_names(ours, theirs):
    used = {*dir(ours), *private_names_in(type(ours))}
    used -= {*dir(theirs), *private_names.SHARED_WITH_KERAS, *SET_BY_KERAS_LATER}
    return sorted(name for name in used if not name.startswith("__"))


@cache
def names_for(kind):
    ours, theirs = (base(*args) for base, args in map(BASES[kind], (ceras, keras)))
    return sorted({*free_names(ours, theirs), *ALSO_FREE.get(kind, ())})


def scaling():
    return ceras.layers.EinsumDense("...a,ab->...b", 2, kernel_initializer="identity")


VALUES = {
    "layer": (lambda: scaling(), lambda layer, x: layer(x)),
    "list": (lambda: [scaling()], lambda layers, x: layers[0](x)),
    "variable": (lambda: ceras.Variable(1.0), lambda weight, x: x * weight),
    "number": (lambda: 1.01, lambda number, x: x * number),
    "method": (None, lambda method, x: method(x)),
}


def model_with(kind, value):
    names, (make, use) = names_for(kind), VALUES[value]
    base, args = BASES[kind](ceras)

    class Taker(base):
        def __init__(self):
            super().__init__(*args)
            for name in names if make else ():
                setattr(self, name, make())

        def call(self, x, states=None):
            for name in names:
                # `compile` replaces a `loss` that holds no weights, as in Keras.
                if value not in ("number", "method") or name not in ALSO_FREE.get(kind, ()):
                    x = use(getattr(self, name), x)
            if kind in ("Layer", "Model"):
                return x
            return super().call(x, states) if "Cell" in kind else super().call(x)

        def get_config(self):
            return {}

    methods = {} if make else dict.fromkeys(names, lambda self, x: x * 1.01)
    taker = type("Taker", (Taker,), methods)()
    if isinstance(taker, ceras.Model):
        return taker, taker
    return taker, ceras.Sequential([ceras.layers.RNN(taker) if "Cell" in kind else taker])


@pytest.mark.parametrize("value", VALUES)
@pytest.mark.parametrize("kind", BASES)
def test_what_a_free_name_holds_is_trained_saved_and_loaded(kind, value, tmp_path):
    taker, model = model_with(kind, value)
    targets = np.ones(model(X).shape, "float32")
    held = [getattr(taker, name) for name in names_for(kind)]
    parts = [x for x in ceras.tree.flatten(held) if isinstance(x, (ceras.Layer, ceras.Variable))]
    weights = [w for x in parts for w in getattr(x, "weights", [x])]
    assert len(weights) == (0 if value in ("number", "method") else len(held))
    before = [weight.numpy() for weight in weights]
    model.compile(ceras.optimizers.Adam(0.01), "mse", metrics=["mae"])
    if model.weights:
        model.fit(X, targets, validation_data=(X, targets), verbose=0)
    assert not any(map(np.array_equal, before, weights))
    model.save_weights(tmp_path / "model.weights.h5")
    twin = model_with(kind, value)[1]
    twin(X)
    twin.load_weights(tmp_path / "model.weights.h5")
    np.testing.assert_array_equal(twin.predict(X, verbose=0), model.predict(X, verbose=0))


@pytest.mark.parametrize("base", ["Metric", "Mean", "MeanSquaredError"])
def test_a_metric_keeps_state_under_every_free_name(base):
    ours, theirs = (getattr(k.metrics, base)() for k in (ceras, keras))
    names = [name for name in free_names(ours, theirs) if name != "fn"]

    class Counter(type(ours)):
        def __init__(self):
            super().__init__()
            for name in names:
                setattr(self, name, self.add_weight())

        def update_state(self):
            for name in names:
                getattr(self, name).assign_add(1)

        def result(self):
            return sum(getattr(self, name) for name in names)

    counter = Counter()
    assert float(counter()) == len(names) == len(counter.variables) - len(ours.variables)
    counter.reset_state()
    assert float(counter.result()) == 0


def test_an_optimizer_has_methods_of_every_free_name():
    names = free_names(ceras.optimizers.Adam(), keras.optimizers.Adam())
    optimizer = type("Own", (ceras.optimizers.Adam,), dict.fromkeys(names, lambda self: 7))(0.5)
    optimizer.apply([ceras.ops.ones(())], [weight := ceras.Variable(1.0)])
    assert float(weight) == pytest.approx(0.5, rel=1e-4)
    assert {getattr(optimizer, name)() for name in names} == {7}


@pytest.mark.parametrize("room", ["layers", "metrics", "models", "optimizers"])
def test_every_private_name_that_keras_has_too_is_listed_as_shared(room):
    ours, theirs = getattr(ceras, room), getattr(keras, room)
    for name in set(ours.__all__) & set(dir(theirs)):
        if inspect.isclass(cls := getattr(ours, name)) and issubclass(cls, Tracker):
            in_keras = set().union(*map(names_in_source, getattr(theirs, name).__mro__))
            assert not private_names_in(cls) & in_keras, name


class Opening:
    def _open(self):
        return ["mixin"]


class Parent(Opening, ceras.Model):
    def __init__(self):
        self._calls = 0
        super().__init__()

    def __setattr__(self, name, value):
        super().__setattr__(name, value)

    @property
    def _home(self):
        return self._calls

    @_home.setter
    def _home(self, value):
        self._calls = value

    def _open(self):
        return [*super()._open(), "parent"]

    def call(self, x):
        return x


class Child(Parent):
    def _open(self):
        return [*super()._open(), "child"]


def test_mixins_super_properties_and_setattr_work_as_in_python():
    model = Child()
    model._home += 3
    model(ceras.Input((2, 2)))
    np.testing.assert_array_equal(model.to("numpy").predict(X, verbose=0), X)
    assert (model._open(), model._home, model._calls) == (["mixin", "parent", "child"], 3, 3)


class Counting(ceras.Layer):
    def __init__(self):
        super().__init__()
        self._calls = 5


def test_a_pickle_is_read_by_a_class_that_has_made_no_instance():
    pickled = pickle.dumps(Counting())
    del Counting._calls
    assert pickle.loads(pickled)._calls == 5


def test_a_layer_that_is_only_given_to_compile_is_not_trained():
    class Critic(ceras.Layer):
        def __init__(self):
            super().__init__()
            self.scale = self.add_weight(initializer="ones")

        def call(self, y_true, y_pred):
            return self.scale * (y_true - y_pred) ** 2

    model = ceras.Sequential([ceras.Input((2,)), ceras.layers.Dense(1)])
    for critic in (Critic(), Critic()):
        model.compile("sgd", critic)
        assert model.loss is critic
        assert len(model.weights) == 2


def holder(k):
    class Holder(k.Layer):
        def __init__(self):
            super().__init__()
            self._calls, self._input_layer, self._optimizer = (k.layers.Dense(2) for _ in range(3))

        def call(self, x):
            return self._calls(self._input_layer(self._optimizer(x)))

    class Scorer(k.Model):
        def __init__(self):
            super().__init__()
            self.loss, self._home = k.layers.Dense(2), Holder()

        def call(self, x):
            return self._home(self.loss(x))

    model = Scorer()
    model(X)
    return model


@pytest.mark.parametrize(("writer", "reader"), [(ceras, keras), (keras, ceras)])
def test_keras_finds_the_weights_under_the_same_names(writer, reader, tmp_path):
    source, twin = holder(writer), holder(reader)
    source.save_weights(tmp_path / "model.weights.h5")
    twin.load_weights(tmp_path / "model.weights.h5")
    np.testing.assert_allclose(twin(X), source(X), rtol=1e-4, atol=1e-6)
