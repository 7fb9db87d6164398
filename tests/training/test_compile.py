import jax
import keras
import numpy as np
import pytest

import ceras
from ceras import layers, ops
from tests.support.oracle import assert_close
from tests.support.twins import X, Y, assert_same_logs, assert_trains_alike, classifier, twins


def regressor(cls=ceras.Model, k=ceras):
    x = k.Input((4,))
    return cls(x, k.layers.Dense(3)(k.layers.Dense(5, activation="tanh")(x)))


class WithTape(ceras.Model):
    def train_step(self, data):
        x, y = data
        with ceras.GradientTape() as tape:
            y_pred = self(x, training=True)
            loss = self.compute_loss(y=y, y_pred=y_pred)
        weights = self.trainable_variables
        self.optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))
        for metric in self.metrics:
            metric.update_state(*([loss] if metric.name == "loss" else [y, y_pred]))
        return {metric.name: metric.result() for metric in self.metrics}


class WithOwnMetrics(ceras.Model):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.tracker, self.error = ceras.metrics.Mean("loss"), ceras.metrics.Mean("mae")

    @property
    def metrics(self):
        return [self.tracker, self.error]

    def train_step(self, data):
        x, y = data
        difference = self(x) - y
        loss = ops.mean(difference**2)
        self.optimizer.apply(ceras.grad(loss, self.weights), self.weights)
        self.tracker.update_state(loss)
        self.error.update_state(abs(difference))
        return {"loss": loss, "mae": self.error.result()}


@pytest.mark.parametrize("run_eagerly", [False, True])
@pytest.mark.parametrize("cls", [WithTape, WithOwnMetrics])
def test_a_custom_train_step_equals_the_built_in_one(cls, run_eagerly):
    models = regressor(cls), regressor()
    models[0].set_weights(models[1].get_weights())
    for model in models:
        model.compile("adam", "mse", metrics=["mae"], run_eagerly=run_eagerly)
    logs = [m.fit(X, Y, 5, 2, verbose=0, shuffle=False).history for m in models]
    assert_same_logs(*(dict(sorted(x.items())) for x in logs))
    assert_close(*(model.get_weights() for model in models))


def test_compute_loss_and_compute_metrics_follow_keras():
    def make(k):
        class Custom(k.Model):
            def __init__(self):
                super().__init__()
                self.dense, self.size = k.layers.Dense(3), k.metrics.Mean(name="size")
                self.dense.build((None, 4))

            def call(self, x):
                return self.dense(x)

            def compute_loss(self, x, y, y_pred, sample_weight):
                return k.ops.mean(abs(y_pred - x[:, :3]))

            def compute_metrics(self, x, y, y_pred, sample_weight=None):
                self.size.update_state(abs(y_pred))
                return super().compute_metrics(x, y, y_pred, sample_weight)

        model = Custom()
        model.compile("sgd")
        return model

    assert_trains_alike(make, X, validation_data=(X,))


def test_a_call_without_a_training_argument_trains_as_in_keras():
    def make(k):
        class Plain(k.Model):
            def __init__(self):
                super().__init__()
                self.norm = k.layers.BatchNormalization()

            def call(self, x):
                return self.norm(x)

        model = Plain()
        model(Y)
        model.compile("sgd", "mse")
        return model

    assert_trains_alike(make, Y + 1, Y)


def test_custom_test_and_predict_steps():
    class Custom(ceras.Model):
        def test_step(self, data):
            return {"first": data[0][0, 0], "row": data[1][0]}

        def predict_step(self, data):
            return {"double": data * 2, "total": ops.sum(data)}

    model = Custom()
    model.compile()
    logs = model.evaluate(X, Y, 5, verbose=0, return_dict=True)
    assert_same_logs(logs, {"first": X[5, 0], "row": Y[5]})
    expected = {"double": X * 2, "total": np.array([X[:5].sum(), X[5:].sum()])}
    assert_close(model.predict(X, 5, verbose=0), expected)


def test_reading_a_value_in_a_step_explains_run_eagerly():
    class Curious(ceras.Layer):
        def call(self, x):
            return x if float(ops.sum(x)) > 0 else -x

        def compute_output_shape(self, input_shape):
            return input_shape

    model = ceras.Sequential([layers.Dense(3), Curious()])
    model.compile("sgd", "mse")
    with pytest.raises(TypeError, match="run_eagerly"):
        model.fit(X, Y, verbose=0)
    model.run_eagerly = True
    losses = model.fit(X, Y, epochs=2, verbose=0).history["loss"]
    assert losses[1] != losses[0]


def test_a_step_must_return_a_dict():
    class Careless(ceras.Model):
        def train_step(self, data):
            return ops.sum(data)

    model = Careless()
    model.compile()
    with pytest.raises(TypeError, match="must return a dict"):
        model.fit(X, verbose=0)


def test_grad_cam():
    def make(k):
        stack = [k.layers.Conv2D(3, 2, name="features"), k.layers.Flatten(), k.layers.Dense(4)]
        return k.Sequential([k.Input((3, 3, 1)), *stack, k.layers.Softmax()])

    ours, theirs = twins(make)
    image = X.reshape(-1)[:9].reshape(1, 3, 3, 1)
    both = ceras.Model(ours.inputs, [ours.get_layer("features").output, ours.outputs[0]])
    with ceras.GradientTape() as tape:
        features, scores = both(image)
        best = scores[:, ops.argmax(scores[0])]
    head = keras.Model(theirs.get_layer("features").output, theirs.outputs[0])
    expected = jax.grad(lambda x: head(x).max())(theirs.layers[0](image))
    assert_close(tape.gradient(best, features), expected)


def test_a_gradient_penalty_in_a_train_step():
    class Critic(ceras.Model):
        def train_step(self, x):
            with ceras.GradientTape() as outer:
                with ceras.GradientTape() as inner:
                    inner.watch(x)
                    scores = self(x)
                norms = ops.sqrt(ops.sum(inner.gradient(scores, x) ** 2, axis=1))
                loss = ops.mean(scores) + ops.mean((norms - 1) ** 2)
            self.optimizer.apply(outer.gradient(loss, self.weights), self.weights)
            return {"penalised": loss}

    ours, theirs = regressor(Critic), regressor(keras.Model, keras)
    ours.set_weights(start := theirs.get_weights())

    def their_loss(weights):
        def score(x):
            return theirs.stateless_call(weights, [], x)[0]

        slopes = jax.grad(lambda x: score(x).sum())(X)
        return score(X).mean() + ((jax.numpy.linalg.norm(slopes, axis=1) - 1) ** 2).mean()

    loss, gradients = jax.jit(jax.value_and_grad(their_loss))(start)
    ours.compile(ceras.optimizers.SGD(1.0))
    assert_close(ours.fit(X, verbose=0).history["penalised"], [loss])
    assert_close(ours.get_weights(), [w - g for w, g in zip(start, gradients)])


class GAN(ceras.Model):
    def __init__(self):
        super().__init__()
        self.generator = ceras.Sequential([ceras.Input((2,)), layers.Dense(1)])
        self.critic = ceras.Sequential([layers.Dense(8, activation="tanh"), layers.Dense(1)])
        self.seeds = ceras.random.SeedGenerator(1)

    def compile(self, critic_optimizer, generator_optimizer):
        super().compile()
        self.optimizers = {self.critic: critic_optimizer, self.generator: generator_optimizer}

    def improve(self, part, loss):
        weights = part.trainable_weights
        self.optimizers[part].apply(ceras.grad(loss, weights), weights)
        return loss

    def train_step(self, real):
        fake = self.generator(ceras.random.normal((ops.shape(real)[0], 2), seed=self.seeds))
        confusion = ops.mean(ops.softplus(self.critic(fake)) + ops.softplus(-self.critic(real)))
        return {
            "d_loss": self.improve(self.critic, confusion),
            "g_loss": self.improve(self.generator, ops.mean(ops.softplus(-self.critic(fake)))),
        }


def test_a_gan_learns_where_the_data_is():
    ceras.utils.set_random_seed(0)
    gan = GAN()
    gan.compile(ceras.optimizers.SGD(0.2), ceras.optimizers.SGD(0.05))
    history = gan.fit(np.random.normal(3, 1, (640, 1)), epochs=10, verbose=0).history
    assert list(history) == ["d_loss", "g_loss"]
    assert abs(gan.generator.predict(np.random.normal(size=(200, 2)), verbose=0).mean() - 3) < 0.5


def test_compiling_again_keeps_what_is_left_out():
    model = classifier()
    model.compile("sgd", "mse", metrics=["mae"])
    before = model.evaluate(X, Y, verbose=0)
    model.compile("adam")
    assert model.evaluate(X, Y, verbose=0) == before
    model.compile("adam", metrics=[])
    assert model.evaluate(X, Y, verbose=0) == before[0]
