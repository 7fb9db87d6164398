import numpy as np
import pytest

import ceras

X = np.arange(8, dtype="float32").reshape(4, 2)


class Scale(ceras.Model):
    def __init__(self):
        super().__init__()
        self.factor, self.shift = 1.0, self.add_weight(initializer="zeros")

    def call(self, x):
        return x * self.factor + self.shift


@pytest.fixture
def model():
    model = Scale()
    model.compile(ceras.optimizers.SGD(0.0), "mae")
    return model


MEANS = {
    "train": lambda model: model.fit(X, 0 * X, verbose=0).history["loss"][0],
    "test": lambda model: model.evaluate(X, 0 * X, verbose=0),
    "predict": lambda model: model.predict(X, verbose=0).mean(),
}


@pytest.mark.parametrize("mode", MEANS)
@pytest.mark.parametrize("by_force", [False, True])
def test_a_step_is_traced_again_on_request_and_can_be_put_back(model, mode, by_force):
    name, make = f"{mode}_function", getattr(model, f"make_{mode}_function")
    assert getattr(model, name) is None
    assert MEANS[mode](model) == 3.5
    model.factor, old = 2.0, make()
    assert MEANS[mode](model) == 3.5
    make(force=True) if by_force else setattr(model, name, None)
    assert MEANS[mode](model) == 7
    setattr(model, name, old)
    assert MEANS[mode](model) == 3.5


def test_a_callback_replaces_the_step_between_batches(model):
    def double(batch, logs):
        model.factor *= 2
        model.make_train_function(force=True)

    hook = ceras.callbacks.LambdaCallback(on_train_batch_end=double)
    logs = model.fit(X, 0 * X, batch_size=2, shuffle=False, callbacks=[hook], verbose=0).history
    assert logs["loss"] == [(1.5 + 2 * 5.5) / 2]


@pytest.mark.parametrize("mode", MEANS)
def test_an_assigned_function_gets_the_batches(model, mode):
    own, seen = getattr(model, f"make_{mode}_function")(), []

    def watching(batches):
        seen.extend(batches)
        return own(iter(seen))

    setattr(model, f"{mode}_function", watching)
    assert getattr(model, f"{mode}_function") is watching
    assert MEANS[mode](model) == 3.5
    assert sorted(ceras.tree.flatten(seen)[0].numpy().ravel()) == list(range(8))
    model.compile("sgd", "mae")
    assert getattr(model, f"{mode}_function") is None


def test_a_model_of_text_runs_through_an_assigned_function():
    lookup = ceras.layers.StringLookup(vocabulary=["a", "b"])
    model = ceras.Sequential([ceras.Input((), dtype="string"), lookup])
    own = model.make_predict_function()
    model.predict_function = lambda batches: own(batches) + 1
    assert model.predict(np.array(["b", "a"]), verbose=0).tolist() == [3, 2]
    assert own([(np.array(["b", "a"]),)]).numpy().tolist() == [2, 1]


def test_an_override_of_make_is_asked():
    class Negated(Scale):
        def make_predict_function(self, force=False):
            own = super().make_predict_function(force)
            self.predict_function = lambda batches: -own(batches)

    np.testing.assert_array_equal(Negated().predict_on_batch(X), -X)


def test_a_function_takes_steps_per_execution_batches(model):
    model.compile(ceras.optimizers.SGD(1.0), "mae", steps_per_execution=2)
    batches, train = iter([(X, X + 10)] * 3), model.make_train_function()
    assert float(train(batches)["loss"]) == 9.5
    train(batches)
    assert float(model.shift) == 3
    with pytest.raises(StopIteration):
        train(batches)
    np.testing.assert_array_equal(model.make_predict_function()([(X[:1],), (X[1:],)]), X + 3)


def test_what_cannot_be_called_is_refused(model):
    with pytest.raises(TypeError, match="`train_function` must be a function"):
        model.train_function = "fast"
