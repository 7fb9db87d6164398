"""One model in ceras and in Keras, with the same names and weights."""

import keras
import numpy as np

import ceras
from ceras.common.naming import reset_names
from tests.support.oracle import assert_close, random_array

X, Y = random_array((10, 4)), random_array((10, 3), 1)
LABELS = np.arange(10) % 3


def twins(make):
    reset_names()
    keras.backend.clear_session(free_memory=False)
    keras.utils.set_random_seed(0)
    ours, theirs = make(ceras), make(keras)
    assert [w.path for w in ours.weights] == [w.path for w in theirs.weights]
    ours.set_weights(theirs.get_weights())
    return ours, theirs


def classifier(k=ceras):
    hidden = k.layers.Dense(5, activation="tanh")
    return k.Sequential([k.Input((4,)), hidden, k.layers.Dense(3, activation="softmax")])


def compiled_classifier(**options):
    model = classifier()
    model.compile("sgd", "sparse_categorical_crossentropy", metrics=["accuracy"], **options)
    return model


def assert_same_logs(ours, theirs):
    assert list(ours) == list(theirs)
    assert_close(dict(ours), dict(theirs))


def assert_trains_alike(make, *data, **options):
    """`make(k)` gives a compiled model. Both train for two epochs, and are returned."""
    models = twins(make)
    options = {"batch_size": 5, "epochs": 2, "shuffle": False, "verbose": 0} | options
    assert_same_logs(*(model.fit(*data, **options).history for model in models))
    assert_close(*(model.get_weights() for model in models))
    return models
