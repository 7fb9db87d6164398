import numpy as np
import pytest

import ceras
from ceras.layers import Embedding
from tests.support.layer_tables import Case, assert_masking_matches, each, each_refusal
from tests.support.oracle import assert_close, random_array

IDS = np.array([[1, 6, 0, 1, 0], [3, 0, 0, 2, 6]], "int32")
TABLE = random_array((7, 4))
CASES = [
    Case("Embedding", IDS, 7, 4),
    Case("Embedding", IDS.astype("float32"), 7, 4, "he_normal", "l2", "unit_norm", True),
    Case("ReversibleEmbedding", IDS, 7, 4),
    Case("ReversibleEmbedding", (2, 5, 4), 7, 4, logit_soft_cap=0.5, call={"reverse": True}),
    Case(
        "ReversibleEmbedding",
        (2, 5, 4),
        7,
        4,
        tie_weights=False,
        reverse_dtype="float32",
        call={"reverse": True},
    ),
]


@each(CASES)
def test_matches_keras(case):
    case.assert_matches_keras()


@each([CASES[1]])
def test_on_opencl(case, opencl):
    case.assert_matches_keras()


@each(CASES[:3])
def test_mixed_precision(case):
    case.assert_works_in_mixed_precision()


def test_half_precision_does_not_round_float_ids():
    layer = Embedding(3000, 1, weights=np.arange(3000)[:, None] % 2, dtype="mixed_bfloat16")
    assert_close(layer(np.array([2998.0, 2999.0])), np.array([[0], [1]]))


@pytest.mark.parametrize("name", ["Embedding", "ReversibleEmbedding"])
@pytest.mark.parametrize("mask_zero", [False, True])
def test_mask(name, mask_zero):
    def make(k):
        return getattr(k.layers, name)(7, 4, mask_zero=mask_zero, embeddings_initializer="ones")

    assert_masking_matches(make, IDS, None)


@pytest.mark.parametrize("weights", [TABLE, [TABLE], TABLE.tolist()])
def test_weights_fill_the_table_once_and_stay_out_of_the_config(weights):
    layer = Embedding(7, 4, weights=weights, trainable=False)
    layer.build((None, 5))
    assert_close(layer(IDS), TABLE[IDS])
    assert len(layer.non_trainable_weights) == len(layer.weights) == 1
    assert "weights" not in layer.get_config()


def test_input_length_lets_a_sequential_build_at_once():
    model = ceras.Sequential([Embedding(7, 4, input_length=5), ceras.layers.Flatten()])
    assert model.output_shape == (None, 20)


@pytest.mark.parametrize("culprit", [7, -1])
def test_an_id_out_of_range_is_named_and_the_layer_still_works(culprit):
    layer = Embedding(7, 4, weights=TABLE, name="words")
    with pytest.raises(ValueError, match=f"id {culprit} is out of range.*'words' has input_dim=7"):
        layer(np.array([[1, culprit]])).numpy()
    assert_close(layer(IDS), TABLE[IDS])


@each_refusal(
    [
        (Case("Embedding", IDS, 0, 4), "`input_dim` must be"),
        (Case("Embedding", IDS, 7, None), "`output_dim` must be"),
        (Case("Embedding", IDS, 8, 4, weights=[TABLE]), r"shape \(8, 4\), but got \(7, 4\)"),
        (Case("Embedding", IDS, 7, 4, quantization_config={}), "`quantization_config` must be"),
    ]
)
def test_bad_arguments(case, message):
    case.assert_refused(message)
