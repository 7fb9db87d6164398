"""Cross-entropies after activations, against the recorded answers of Keras on TensorFlow."""

import gc
import itertools
import json
import weakref
from functools import partial

import numpy as np
import pytest

import ceras
from ceras import losses, ops
from ceras.compat.tensorflow.namespace import NAMES
from ceras.session import as_node
from tests.support import pairings
from tests.support.oracle import assert_close
from tests.support.pairings import ACTIVATIONS, LABELS, LOGITS, LOSSES, ONE_HOT, key, warned

RECORDED = json.loads(pairings.ANSWERS.read_text("utf-8"))
NOT_ACTIVATED = ("softmax, then a product", "log_softmax", "softplus", "linear")


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_eager_losses_and_gradients(activation):
    for name, from_logits in itertools.product(LOSSES, (False, True)):
        print(name, from_logits)
        case = activation, name, from_logits
        keras_warns, loss, *gradient = RECORDED[key(*case)]
        found, warns = warned(partial(pairings.taped, ceras, ceras.GradientTape, *case))
        assert_close([found[0], np.array(found[1:])], [loss, np.array(gradient)])
        if keras_warns or not from_logits or activation in NOT_ACTIVATED:
            assert warns == keras_warns

        predictions = ACTIVATIONS[activation](ceras, ops.convert_to_tensor(LOGITS))
        predictions.numpy()
        found, warns = warned(partial(pairings.loss_of, ceras, name, from_logits, predictions))
        assert_close(found, loss)
        assert warns or not keras_warns


@pytest.mark.parametrize("case", pairings.IN_MODELS, ids=lambda case: key(*case))
def test_fit_and_evaluate(case):
    keras_warns, *expected = RECORDED[key(*case)]
    found, warns = warned(partial(pairings.trained, ceras, *case))
    assert_close([*found[:4], np.array(found[4:])], [*expected[:4], np.array(expected[4:])])
    assert warns == keras_warns


def test_a_softmax_is_not_applied_twice(opencl):
    loss = losses.SparseCategoricalCrossentropy(from_logits=True)
    with pytest.warns(UserWarning, match="from_logits=True.*Remove the activation"):
        found = loss([0], ops.softmax([[9.0, 2.0, 0.0]]))
    assert_close(found, np.log1p(np.exp(-7) + np.exp(-9)))


@pytest.mark.parametrize(
    ("loss", "activation"),
    [
        (losses.CategoricalFocalCrossentropy, ops.softmax),
        (losses.BinaryFocalCrossentropy, ops.sigmoid),
        (losses.CategoricalCrossentropy, lambda x: ops.softmax(x).astype("float16")),
    ],
)
def test_where_keras_activates_twice_in_silence_there_is_a_warning(loss, activation):
    with pytest.warns(UserWarning, match="from_logits=True"):
        loss(from_logits=True)(ONE_HOT, activation(LOGITS))


def test_probabilities_that_were_read_stay_exact_and_let_their_inputs_go():
    x = ops.convert_to_tensor([[100.0, -100.0]])
    source, probabilities = weakref.ref(as_node(x)), ops.softmax(x * 2)
    probabilities.numpy()
    del x
    gc.collect()
    assert source() is None
    assert_close(ops.sparse_categorical_crossentropy([1], probabilities), np.array([400]))


@pytest.mark.filterwarnings("ignore:A cross-entropy received")
def test_tensorflows_own_functions_show_logits_only_in_traces_and_to_their_own_kind():
    softmax, sigmoid = NAMES["tf.nn.softmax"], NAMES["tf.nn.sigmoid"]
    soft, squashed = ops.softmax(LOGITS).numpy(), ops.sigmoid(LOGITS).numpy()
    sparse = partial(ops.sparse_categorical_crossentropy, LABELS)
    twice, once = sparse(soft, True), sparse(LOGITS, True)
    assert_close(sparse(softmax(LOGITS), True), twice)
    assert_close(ceras.function(lambda x: sparse(softmax(x), True))(LOGITS), once)
    assert_close(ceras.function(lambda x: sparse(sigmoid(x)))(LOGITS), sparse(squashed))
    raw = NAMES["tf.nn.sparse_softmax_cross_entropy_with_logits"]
    assert_close(raw(LABELS, ops.softmax(LOGITS)), twice)
    raw = NAMES["tf.nn.sigmoid_cross_entropy_with_logits"]
    assert_close(raw(ONE_HOT, ops.sigmoid(LOGITS)), raw(ONE_HOT, squashed))
