import numpy as np
import pytest

import ceras
from tests.support.layer_tables import STEP_MASK, Case, assert_masking_matches, each, each_refusal
from tests.support.nodes import nodes_of
from tests.support.oracle import assert_close, random_array

SHAPE = (2, 5, 4)
POINTWISE = [
    Case("Activation", SHAPE, "gelu"),
    Case("ReLU", SHAPE),
    Case("ReLU", SHAPE, max_value=1, negative_slope=0.1, threshold=0.2),
    Case("LeakyReLU", SHAPE, 0.1),
    Case("ELU", SHAPE, 0.5),
    Case("PReLU", SHAPE, "ones", "l2", shared_axes=1),
]
CASES = [
    *POINTWISE,
    Case("PReLU", SHAPE),
    Case("Softmax", SHAPE),
    Case("Softmax", SHAPE, axis=(1, 2)),
    Case("Softmax", SHAPE, axis=1, call={"mask": STEP_MASK[..., None]}),
    Case("Softmax", SHAPE, call={"mask": STEP_MASK[..., None].astype("float32")}),
]


@each(CASES)
def test_matches_keras(case):
    case.assert_matches_keras()


@each([CASES[5], CASES[9]])
def test_on_opencl(case, opencl):
    case.assert_matches_keras()


@each(CASES)
def test_mixed_precision(case):
    case.assert_works_in_mixed_precision()


@each(POINTWISE)
def test_masks_and_any_length(case):
    assert_masking_matches(case.make, case.inputs, STEP_MASK)
    case.assert_shape_matches_keras_for_any_space()


def test_plain_relu_is_one_primitive():
    x = ceras.ops.convert_to_tensor(random_array(SHAPE))
    source, node = nodes_of(ceras.layers.ReLU()(x))
    assert (node.primitive.name, node.inputs[0]) == ("relu", source)


def test_leaky_relu_takes_the_older_name_of_its_slope():
    layer = ceras.layers.LeakyReLU(alpha=0.25)
    assert_close(layer(np.array([-4.0, 2.0])), np.array([-1, 2]))
    assert layer.get_config()["negative_slope"] == pytest.approx(0.25)


@each_refusal(
    [
        (Case("ReLU", SHAPE, max_value=-1), "`max_value` must be a number of at least 0"),
        (Case("ReLU", SHAPE, threshold=None), "`threshold` must be"),
        (Case("LeakyReLU", SHAPE, -0.1), "`negative_slope` must be"),
        (Case("PReLU", SHAPE, shared_axes=[3]), "Axis 3 is out of range"),
        (Case("Softmax", SHAPE, axis=3), "Axis 3 is out of range"),
        (Case("Softmax", SHAPE, call={"mask": STEP_MASK}), r"Cannot broadcast shape \(2, 5\)"),
    ]
)
def test_bad_arguments(case, message):
    case.assert_refused(message)
