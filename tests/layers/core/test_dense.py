import numpy as np
import pytest

import ceras
from tests.support.layer_tables import STEP_MASK, Case, assert_masking_matches, each, each_refusal
from tests.support.oracle import assert_close, random_array

CASES = [
    Case("Dense", (2, 4), 3),
    Case("Dense", (2, 5, 4), 3, "tanh", use_bias=False, kernel_initializer="he_normal"),
    Case(
        "Dense",
        (2, 4),
        3,
        kernel_regularizer="l2",
        bias_constraint="non_neg",
        activity_regularizer="l2",
    ),
    Case("EinsumDense", (2, 4), "ab,bc->ac", 3, "tanh", "c"),
    Case("EinsumDense", (2, 5, 4), "abc,cde->abde", (5, 2, 3), bias_axes="de"),
    Case("EinsumDense", (2, 5, 2, 3), "abcd,cde->abe", (5, 4), bias_axes="b"),
    Case("EinsumDense", (2, 5, 4), "...x,xy->...y", 3, bias_axes="y"),
    Case("EinsumDense", (2, 5, 4), "ab...,bc->ac...", 3, bias_axes="c"),
    Case("EinsumDense", (2, 5, 4), "abc,bcd->abd", (5, 3)),
]
TERNARY = [Case("TernaryDense", (2, 4), 3), Case("TernaryDense", (2, 4), 3, 0.1, "tanh")]


@each(CASES + TERNARY)
def test_matches_keras(case):
    case.assert_matches_keras()


@each([CASES[1], CASES[4]])
def test_on_opencl(case, opencl):
    case.assert_matches_keras()


@each(CASES + TERNARY)
def test_mixed_precision(case):
    case.assert_works_in_mixed_precision()


@each([CASES[1], CASES[6], Case("EinsumDense", (2, 5, 4), "abc,cde->abde", (None, 2, 3))])
def test_any_length(case):
    case.assert_shape_matches_keras_for_any_space()


def test_dense_passes_its_mask_on():
    def make(k):
        return k.layers.Dense(3, kernel_initializer="ones")

    assert_masking_matches(make, random_array((2, 5, 4)), STEP_MASK)


def test_regularizers_and_constraints_reach_the_weights():
    layer = ceras.layers.Dense(
        3,
        kernel_initializer="ones",
        kernel_regularizer=ceras.regularizers.L2(0.5),
        activity_regularizer=ceras.regularizers.L1(1.0),
        bias_constraint="non_neg",
    )
    layer(np.ones((2, 4)))
    assert_close(layer.losses, [12, 6])
    assert isinstance(layer.bias.constraint, ceras.constraints.NonNeg)


def test_einsum_dense_scales_its_first_kernel_by_the_true_fans():
    layer = ceras.layers.EinsumDense("ab,bcd->acd", (8, 16), kernel_initializer="he_uniform")
    layer.build((None, 54))
    assert np.abs(layer.kernel).max() == pytest.approx((6 / 54) ** 0.5, rel=0.01)
    assert layer.kernel_initializer.input_axes is None


def test_an_unknown_feature_size_is_explained():
    with pytest.raises(ValueError, match="size of axis 1, but that is None"):
        ceras.layers.Dense(3)(ceras.KerasTensor((None, None)))


@each_refusal(
    [
        (Case("Dense", (2, 4), 0), "`units` must be an integer of at least 1, but got 0"),
        (Case("Dense", (2, 4), 2.5), "`units` must be an integer"),
        (Case("Dense", (2, 4), 3, "reluu"), "Did you mean 'relu'"),
        (Case("Dense", (2, 4), 3, lora_rank=-2), "`lora_rank` must be an integer"),
        (Case("Dense", (4,), 3), "min_ndim=2"),
        (Case("TernaryDense", (2, 4), 3, -1), "`threshold` must be a number of at least 0"),
        (Case("EinsumDense", (2, 4), "ab,bc", 3), "Cannot read the equation"),
        (Case("EinsumDense", (2, 4), "ab,bc->ad", 3), "'d' appears only once"),
        (Case("EinsumDense", (2, 4), "ab,bc->ac", 3, bias_axes="b"), "`bias_axes` must be"),
        (Case("EinsumDense", (2, 4), "ab,bc->ac", (3, 3)), "a size for each of the axes 'c'"),
        (Case("EinsumDense", (2, 5, 4), "ab,bc->ac", 3), "names 2 input axes"),
        (Case("EinsumDense", (2, 5, 4), "abc,cd->abd", (6, 3)), "size 5 in the input, but 6"),
    ]
)
def test_bad_arguments(case, message):
    case.assert_refused(message)


@pytest.mark.parametrize(
    "make",
    [
        lambda: ceras.layers.Dense(3, "softmax"),
        lambda: ceras.layers.EinsumDense("abc,cd->abd", (5, 3), "softmax"),
        lambda: ceras.layers.Conv1D(3, 1, activation="softmax"),
    ],
)
def test_an_activation_can_be_taken_off_to_expose_the_logits(make):
    layer, x = make(), random_array((2, 5, 4))
    layer(x)
    layer.activation = None
    assert_close(layer(x), x @ layer.kernel.numpy().reshape(4, 3))
