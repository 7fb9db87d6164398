import keras
import numpy as np
import pytest

import ceras
from ceras.graph.node import Kind
from ceras.layers import BatchNormalization
from tests.support.layer_tables import STEP_MASK, Case, assert_masking_matches, each, each_refusal
from tests.support.nodes import nodes_of
from tests.support.oracle import assert_close, assert_same_config, random_array

LINE, IMAGE = (2, 5, 4), (2, 6, 3, 4)
TRAINING = {"call": {"training": True}}
LIMITS = {"rmin": 0.9, "rmax": 1.1, "dmax": 0.7}
CASES = [
    Case("BatchNormalization", LINE),
    Case("BatchNormalization", LINE, momentum=0.7, epsilon=0.1, gamma_regularizer="l2", **TRAINING),
    Case("BatchNormalization", IMAGE, axis=1, center=False, **TRAINING),
    Case("BatchNormalization", IMAGE, axis=1, scale=False),
    Case("BatchNormalization", LINE, momentum=0.5, call={"training": True, "mask": STEP_MASK}),
    Case("BatchNormalization", LINE, momentum=0.5, renorm=True, renorm_momentum=0.8, **TRAINING),
    Case("BatchNormalization", LINE, scale=False, renorm=True, renorm_clipping=LIMITS, **TRAINING),
    Case("LayerNormalization", LINE),
    Case("LayerNormalization", IMAGE, axis=[3, 1], epsilon=0.1, center=False),
    Case("LayerNormalization", LINE, rms_scaling=True),
    Case("GroupNormalization", IMAGE, 2),
    Case("GroupNormalization", IMAGE, 3, axis=1, scale=False),
    Case("GroupNormalization", LINE, -1),
    Case("RMSNormalization", LINE),
    Case("RMSNormalization", LINE, [1, 2], 0.1),
    Case("UnitNormalization", LINE),
    Case("UnitNormalization", LINE, [1, 2]),
]


@each(CASES)
@pytest.mark.filterwarnings("ignore:You passed `rms_scaling")
def test_matches_keras(case):
    case.assert_matches_keras()


@each([CASES[1], CASES[7], CASES[10]])
def test_on_opencl(case, opencl):
    case.assert_matches_keras()


@each(CASES)
def test_mixed_precision(case):
    case.assert_works_in_mixed_precision()


@each([CASES[n] for n in (1, 7, 12, 13, 15)])
def test_masks_and_any_length(case):
    assert_masking_matches(case.make, case.inputs, STEP_MASK, **case.call)
    case.assert_shape_matches_keras_for_any_space()


@each([CASES[n] for n in (1, 7, 10)])
def test_statistics_come_from_the_fused_composite(case):
    nodes = nodes_of(case.make()(case.inputs, **case.call))
    assert [node.primitive.name for node in nodes if node.kind is Kind.COMPOSITE] == ["standardize"]


def test_a_frozen_batch_normalization_uses_its_averages_and_keeps_them():
    x, layer = random_array(LINE) + 3, BatchNormalization(epsilon=0, trainable=False)
    assert_close(layer(x, training=True), x)
    assert_close([layer.moving_mean, layer.moving_variance], [np.zeros(4), np.ones(4)])


def test_a_large_mean_does_not_swamp_the_variance():
    x = random_array((64, 3)) + np.float32(1e3)
    exact = x.astype("float64")
    outputs = BatchNormalization(epsilon=0)(x, training=True)
    assert_close(outputs, (exact - exact.mean(0)) / exact.std(0))


@pytest.mark.parametrize(
    "inner", [Case("Dense", LINE, 3), Case("Conv1D", LINE, 3, 2)], ids=lambda case: case.name
)
def test_spectral_normalization_matches_keras(inner):
    ours, theirs = (
        k.layers.SpectralNormalization(inner.make(k, name="inner"), 2, name="outer")
        for k in (ceras, keras)
    )
    assert_same_config(ours, theirs, omitted=("layer",))
    ours.build(LINE)
    theirs.build(LINE)
    ours.set_weights(theirs.get_weights())
    for training in (False, True):
        assert_close(*(layer(inner.inputs, training=training) for layer in (ours, theirs)))
        assert_close(ours.get_weights(), theirs.get_weights())


def test_spectral_normalization_reaches_one_and_stays_trainable():
    table = ceras.layers.Embedding(5, 3, weights=random_array((5, 3)), dtype="mixed_float16")
    layer = ceras.layers.SpectralNormalization(table, 50, dtype="mixed_float16")
    outputs = layer(np.array([[1, 1, 4]]), training=True)
    (gradient,) = ceras.grad(ceras.ops.sum(outputs), layer.trainable_weights)
    assert_close(gradient[:, 0], np.array([0, 2, 0, 0, 1]))
    assert_close(np.linalg.norm(table.get_weights()[0], 2), 1)


def test_spectral_normalization_leaves_a_zero_kernel_alone():
    layer = ceras.layers.SpectralNormalization(ceras.layers.Dense(3, kernel_initializer="zeros"))
    layer.build(LINE)
    before = layer.get_weights()
    layer(random_array(LINE), training=True)
    assert_close(layer.get_weights(), before)


@each_refusal(
    [
        (Case("BatchNormalization", LINE, momentum=2), "`momentum` must be a number from 0 to 1"),
        (Case("BatchNormalization", LINE, axis=3), "Axis 3 is out of range"),
        (Case("BatchNormalization", LINE, renorm=True, renorm_clipping={"r": 1}), "takes 'rmin'"),
        (Case("BatchNormalization", LINE, renorm=True, renorm_clipping={"dmax": -1}), "`dmax`"),
        (
            Case("BatchNormalization", IMAGE, call={"training": True, "mask": STEP_MASK}),
            "The mask must have",
        ),
        (Case("LayerNormalization", LINE, axis=[2, -1]), "one axis twice"),
        (Case("LayerNormalization", LINE, epsilon=-1), "`epsilon` must be"),
        (Case("GroupNormalization", LINE), "4 channels cannot be divided into 32 groups"),
        (Case("GroupNormalization", LINE, 0), "`groups` must be"),
        (Case("UnitNormalization", LINE, "last"), "`axis` must be an integer"),
        (Case("SpectralNormalization", LINE, ceras.layers.ReLU()), "ReLU has no `kernel`"),
        (Case("SpectralNormalization", LINE, ceras.layers.Dense(1), 0), "`power_iterations`"),
    ]
)
def test_bad_arguments(case, message):
    case.assert_refused(message)
