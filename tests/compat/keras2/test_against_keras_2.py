import re

import numpy as np
import pytest

from tests.support import keras2_cases, tf_keras_cases
from tests.support.keras2_cases import answer

CASES, RECORDED = keras2_cases.CASES | tf_keras_cases.CASES, {}
for path in (keras2_cases.ANSWERS, tf_keras_cases.ANSWERS):
    with np.load(path) as file:
        for key in sorted(file):
            RECORDED.setdefault(key[:-4], []).append(file[key])


def _is_float(text):
    return bool(re.fullmatch(r"\d+\.\d{6,}", text))


def test_the_answers_are_current():
    assert RECORDED.keys() == CASES.keys(), "Run `python tools/record_keras2.py`."


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:1 rows are left out")
@pytest.mark.parametrize("name", CASES)
def test_the_answer_is_that_of_keras_2(name, keras):
    if name.startswith("scikit_learn"):
        pytest.importorskip("sklearn")
    for ours, theirs in zip(answer(CASES[name], keras), RECORDED[name], strict=True):
        assert ours.shape == theirs.shape
        if theirs.dtype.kind == "f":
            scale = np.abs(theirs).max(initial=0)
            np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-5 * scale)
        else:
            assert ours.dtype.kind == theirs.dtype.kind
            if theirs.dtype.kind == "U":  # A float that is paired with its name was made text.
                is_float = np.vectorize(_is_float, [bool])(theirs)
                numbers = (x[is_float].astype(float) for x in (ours, theirs))
                np.testing.assert_allclose(*numbers, rtol=1e-5)
                ours, theirs = ours[~is_float], theirs[~is_float]
            np.testing.assert_array_equal(ours, theirs)
