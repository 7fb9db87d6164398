import copy
import pickle

import keras
import numpy as np
import pytest

import ceras
from ceras import layers
from tests.support.oracle import assert_close, assert_same_signature
from tests.support.twins import (
    LABELS,
    X,
    Y,
    assert_same_logs,
    assert_trains_alike,
    classifier,
    compiled_classifier,
    twins,
)


def adam_classifier(k):
    model = classifier(k)
    model.compile(
        "adam", "sparse_categorical_crossentropy", metrics=["accuracy"], weighted_metrics=["acc"]
    )
    return model


class Recorder(ceras.callbacks.Callback):
    def __init__(self):
        self.events = []

    def on_train_batch_begin(self, batch, logs=None):
        self.events.append(("begin", batch))

    def on_train_batch_end(self, batch, logs=None):
        self.events.append(("end", batch))


class Spy(ceras.Model):
    """Notes the first feature of each batch that it is trained on."""

    def __init__(self):
        super().__init__()
        self.seen = []
        self.compile(run_eagerly=True)

    def train_step(self, data):
        self.seen.append(data.numpy().tolist())
        return {}


@pytest.mark.parametrize(
    "name",
    [
        *("compile", "fit", "evaluate", "predict", "compute_loss", "compute_metrics"),
        *("train_on_batch", "test_on_batch", "predict_on_batch", "summary", "get_layer"),
    ],
)
def test_signature(name):
    assert_same_signature(getattr(ceras.Model, name), getattr(keras.Model, name))


def test_fit_evaluate_and_predict_follow_keras_with_a_short_last_batch():
    models = assert_trains_alike(adam_classifier, X, LABELS, batch_size=3, validation_split=0.2)
    assert_close(*(m.evaluate(X[:8], LABELS[:8], batch_size=3, verbose=0) for m in models))
    assert_same_logs(*(m.evaluate(X[:2], LABELS[:2], verbose=0, return_dict=True) for m in models))
    assert_close(*(m.predict(X, batch_size=4, verbose=0) for m in models))
    assert_close(*(m.predict(X, batch_size=4, steps=2, verbose=0) for m in models))
    assert models[0].metrics_names == models[1].metrics_names
    assert models[0].history.params == models[1].history.params


@pytest.mark.parametrize(
    "options",
    [
        {"class_weight": {0: 3.0, 1: 0.5}},
        {"sample_weight": np.arange(10.0), "validation_data": (X, LABELS, np.arange(10.0))},
        {"steps_per_epoch": 1, "epochs": 4, "initial_epoch": 1},
        {"steps_per_epoch": 2, "batch_size": None},
        {"validation_data": (X, LABELS), "validation_freq": 2, "validation_steps": 1},
        {"validation_data": [X, LABELS], "validation_freq": [1], "validation_batch_size": 10},
    ],
    ids=lambda options: "-".join(options),
)
def test_fit_arguments_follow_keras(options):
    assert_trains_alike(adam_classifier, X, LABELS, **options)


def test_on_batch_methods_follow_keras():
    models = twins(adam_classifier)
    for rows in (slice(5), slice(5, 10)):
        batch = X[rows], LABELS[rows]
        assert_close(*(m.train_on_batch(*batch, class_weight={2: 4.0}) for m in models))
    assert_same_logs(*(m.test_on_batch(X, LABELS, np.arange(10.0), True) for m in models))
    assert_close(*(m.predict_on_batch(X) for m in models))


def test_penalties_and_batch_statistics_follow_keras():
    def make(k):
        class Penalty(k.Layer):
            def call(self, x):
                self.add_loss(k.ops.mean(x * x))
                return x

        dense = k.layers.Dense(5, kernel_regularizer="l2", activity_regularizer="l1")
        frozen = k.layers.BatchNormalization(trainable=False)
        stack = [dense, k.layers.BatchNormalization(), Penalty(), frozen, k.layers.Dense(3)]
        model = k.Sequential([k.Input((4,)), *stack])
        model.compile("sgd", "mse")
        return model

    assert_trains_alike(make, X, Y, validation_data=(X, Y))


@pytest.mark.filterwarnings("ignore::UserWarning:keras")
def test_masks_reach_losses_and_metrics():
    def make(k):
        embedding = k.layers.Embedding(4, 3, mask_zero=True)
        inner = k.Sequential([k.layers.Dense(3, activation="softmax")])
        model = k.Sequential([k.Input((3,), dtype="int32"), embedding, inner])
        model.compile("sgd", "sparse_categorical_crossentropy")
        return model

    tokens = np.arange(30).reshape(10, 3) % 4
    ours, _ = assert_trains_alike(make, tokens, tokens % 3)
    # Keras on JAX loses the mask on the way to the metrics, so it is no oracle for them.
    predicted = ours.predict(tokens, verbose=0).argmax(-1)
    ours.compile(metrics=["accuracy"])
    assert (
        ours.evaluate(tokens, np.where(tokens, predicted, (predicted + 1) % 3), verbose=0)[1] == 1
    )


def test_flat_targets_are_not_broadcast_against_a_column():
    def make(k):
        model = k.Sequential([k.Input((4,)), k.layers.Dense(1, activation="sigmoid")])
        model.compile("sgd", "mse", metrics=["accuracy", "mae"])
        return model

    assert_trains_alike(make, X, LABELS % 2, class_weight={0: 1, 1: 2})


@pytest.mark.parametrize("options", [{"run_eagerly": True}, {"steps_per_execution": 2}])
def test_ways_of_running_give_the_same_result(options):
    models = compiled_classifier(), compiled_classifier(**options)
    models[1].set_weights(models[0].get_weights())
    logs = [m.fit(X, LABELS, 4, 2, verbose=0, shuffle=False).history for m in models]
    assert_same_logs(*logs)
    assert_close(*(model.predict(X, 4, verbose=0) for model in models))


def test_steps_per_execution_spaces_the_batch_hooks():
    recorder = Recorder()
    compiled_classifier(steps_per_execution=2).fit(X, LABELS, 2, callbacks=[recorder], verbose=0)
    assert [batch for _, batch in recorder.events] == [0, 1, 2, 3, 4, 4]


def test_stop_training_ends_the_epoch_and_the_run():
    model, recorder = compiled_classifier(), Recorder()
    stop = ceras.callbacks.LambdaCallback(
        on_train_batch_end=lambda batch, logs: setattr(model, "stop_training", batch == 1)
    )
    history = model.fit(X, LABELS, 2, epochs=3, callbacks=[recorder, stop], verbose=0)
    assert recorder.events[-1] == ("end", 1)
    assert history.epoch == [0]


def test_each_epoch_is_a_new_permutation_that_a_seed_repeats():
    def run(shuffle):
        ceras.utils.set_random_seed(3)
        model = Spy()
        model.fit(np.arange(12), batch_size=6, epochs=2, shuffle=shuffle, verbose=0)
        return model.seen

    first, second = np.reshape(run(True), (2, 12)).tolist()
    assert sorted(first) == sorted(second) == list(range(12))
    assert first != second and sorted(first[:6]) != list(range(6))
    assert run(True) == run(True)
    assert sorted(run("batch")[0]) == list(range(6)) != run("batch")[0]


def test_steps_per_epoch_warns_when_the_arrays_run_out_and_starts_again():
    model = Spy()
    with pytest.warns(UserWarning, match="ran out of data"):
        model.fit(np.arange(3), None, 1, 3, verbose=0, shuffle=False, steps_per_epoch=2)
    assert model.seen == [[0], [1], [2], [0], [1]]


def test_a_step_is_traced_once_until_compile_or_a_trainable_flag_changes():
    traces = []

    class Counting(ceras.Sequential):
        def train_step(self, data):
            traces.append(data[0].shape[0])
            return super().train_step(data)

    model = Counting([layers.Dense(3), layers.Dense(3)])
    model.compile("sgd", "mse")
    for offset in range(2):
        model.fit(X + offset, Y, 4, epochs=2, verbose=0)
    assert traces == [4]
    model.layers[0].trainable = False
    frozen = model.layers[0].get_weights()
    model.fit(X, Y, 4, verbose=0)
    assert_close(model.layers[0].get_weights(), frozen, 0)
    model.compile("adam")
    model.fit(X, Y, 4, verbose=0)
    assert traces == [4] * 3


def test_steps_on_arrays_move_no_data(monkeypatch):
    device, moves = ceras.get_default_session().device, []
    for name in ("upload", "download"):
        move = getattr(device, name)
        monkeypatch.setitem(vars(device), name, lambda *args, f=move: moves.append(1) or f(*args))
    model, counts = compiled_classifier(), []
    for batch_size in (5, 5, 1, 1):
        moves.clear()
        model.fit(X, LABELS, batch_size, verbose=0)
        counts.append(len(moves))
    assert 0 < counts[1] == counts[3]


def test_a_callback_may_use_the_model_in_the_middle_of_a_call():
    model = compiled_classifier()
    inner = ceras.callbacks.LambdaCallback(
        on_predict_batch_end=lambda batch, logs: model.predict(X[::-1], 2, verbose=0)
    )
    assert_close(model.predict(X, 2, verbose=0, callbacks=[inner]), model(X))


def test_predictions_are_complete_when_they_are_read_in_groups(monkeypatch):
    monkeypatch.setattr("ceras.training.loop._MOST_UNREAD_BYTES", 5000)
    model = classifier()
    assert_close(model.predict(X, 1, verbose=0), model(X))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_trains_on_its_own(duplicate):
    model = compiled_classifier()
    model.fit(X, LABELS, 5, verbose=0)
    other, before = duplicate(model), model.get_weights()
    other.fit(X, LABELS, 5, verbose=0, shuffle=False)
    assert_close(model.get_weights(), before, 0)
    model.fit(X, LABELS, 5, verbose=0, shuffle=False)
    assert_close(model.get_weights(), other.get_weights())


def test_mixed_float16_scales_the_loss():
    ceras.mixed_precision.set_global_policy("mixed_float16")
    try:
        model, plain = compiled_classifier(), compiled_classifier(auto_scale_loss=False)
    finally:
        ceras.mixed_precision.set_global_policy(None)
    assert isinstance(model.optimizer, ceras.optimizers.LossScaleOptimizer)
    assert isinstance(plain.optimizer, ceras.optimizers.SGD)
    losses = model.fit(X, LABELS, epochs=8, verbose=0).history["loss"]
    assert losses[-1] < losses[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": X[:, :3]}, r"(?s)size 4.*\(5, 3\).*test_trainer.py"),
        ({"x": X[:, :, None, None]}, r"expected shape=\(None, 4\)"),
        ({"x": X.astype(str)}, "Expected numbers"),
        ({"x": [[1.0, 2.0], [3.0]] * 5}, "rows of one length"),
        ({"x": None}, "no data"),
        ({"x": [X, X]}, "expects 1 input"),
        ({"y": LABELS[:9]}, r"x has shape \(10, 4\), y has shape \(9,\)"),
        ({"y": None}, "no target"),
        ({"y": Y}, r"\(5, 3\)"),
        ({"x": X[:0], "y": LABELS[:0]}, "empty"),
        ({"x": [], "y": []}, "empty"),
        ({"x": iter([]), "y": None}, "empty"),
        ({"x": iter([(X, LABELS)])}, "`y` and `sample_weight` must be None"),
        ({"y": [*LABELS[:9], 3]}, "label 3 is out of range.*0 to 2"),
        ({"y": [*LABELS[:9], -1]}, "label -1 is out of range"),
        ({"y": [*LABELS[:9], np.nan]}, "label nan is out of range"),
        ({"y": [*LABELS[:9], 2**40]}, "does not fit"),
        ({"validation_data": (X, LABELS + 1)}, "label 3 is out of range"),
        ({"validation_data": (X[:, :3], LABELS)}, "size 4"),
        ({"validation_data": (X, LABELS[:4])}, "same number of samples"),
        ({"validation_data": (X, Y, Y, Y)}, "4 parts"),
        ({"validation_split": 1.0}, "leaves none"),
        ({"validation_freq": 0}, "validation_freq"),
        ({"sample_weight": np.ones(3)}, "same number of samples"),
        ({"sample_weight": np.ones(10), "class_weight": {0: 1}}, "together"),
        ({"class_weight": [1, 2, 3]}, "must be a dict"),
        ({"class_weight": {"cat": 1}}, "class numbers"),
        ({"batch_size": 0}, "batch_size"),
        ({"epochs": 1.5}, "epochs"),
        ({"steps_per_epoch": 2.5}, "integer"),
        ({"shuffle": "yes"}, "shuffle"),
    ],
)
def test_bad_input_is_named_and_changes_no_weight(arguments, message):
    model = compiled_classifier()
    before = model.get_weights()
    with pytest.raises(ValueError, match=message):
        model.fit(**{"x": X, "y": LABELS, "batch_size": 5, "verbose": 0} | arguments)
    assert_close(model.get_weights(), before, 0)
    model.fit(X, LABELS, 5, verbose=0)
    assert int(model.optimizer.iterations) == 2


@pytest.mark.parametrize("run_eagerly", [False, True])
def test_a_bad_label_in_a_stream_stops_the_updates_and_raises_in_fit(run_eagerly):
    model, clean = compiled_classifier(run_eagerly=run_eagerly), compiled_classifier()
    clean.set_weights(model.get_weights())
    clean.train_on_batch(X, LABELS)
    with pytest.raises(ValueError, match="7 is out of range"):
        model.fit(iter([(X, LABELS), (X, LABELS + 5), (X, LABELS)]), verbose=0)
    with pytest.raises(ValueError, match="7 is out of range"):
        model.train_on_batch(X, LABELS + 5)
    assert_close(model.get_weights(), clean.get_weights())


def test_an_ignored_class_passes_the_label_check():
    model = classifier()
    model.compile("sgd", ceras.losses.SparseCategoricalCrossentropy(ignore_class=255))
    labels = np.where(LABELS == 0, 255, LABELS).astype("uint8")
    assert np.isfinite(model.fit(X, labels, 5, verbose=0).history["loss"][0])


@pytest.mark.parametrize("method", ["fit", "evaluate", "train_on_batch", "test_on_batch"])
def test_compile_must_come_first(method):
    with pytest.raises(ValueError, match=f"call `compile` before `{method}`"):
        getattr(classifier(), method)(X, LABELS)


def test_training_on_opencl_follows_keras(opencl):
    options = {"batch_size": 4, "class_weight": {1: 2.0}, "validation_data": (X, LABELS)}
    ours, theirs = assert_trains_alike(adam_classifier, X, LABELS, **options)
    assert_close(ours.predict(X, 4, verbose=0), theirs(X))
    weights = ours.get_weights()
    with pytest.raises(ValueError, match="out of range"):
        ours.train_on_batch(X, LABELS + 1)
    assert_close(ours.get_weights(), weights, 0)
