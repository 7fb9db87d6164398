import numpy as np
import pytest

from tests.support.closeness import assert_close, assert_gradients_close

VALUES = np.array([1, -0.5, 0.01, 0, np.inf, np.nan])


@pytest.mark.parametrize("size", [1e-12, 1, 1e12])
def test_the_tolerance_follows_the_size_of_the_values(size):
    assert_close(VALUES * size * (1 + 5e-5), VALUES * size)
    for error in ([2e-4, 0, 0, 0], [0, 7e-5, 0, 0], [0, 0, 0, 3e-5]):
        with pytest.raises(AssertionError):
            assert_close((VALUES + np.pad(error, (0, 2))) * size, VALUES * size)


def test_a_large_array_does_not_hide_a_small_one():
    for compare in (assert_close, assert_gradients_close):
        with pytest.raises(AssertionError):
            compare([np.ones(2), np.full(2, 1.001e-5)], [np.ones(2), np.full(2, 1e-5)])
    assert_gradients_close([np.ones(2), np.full(2, -3e-8)], [np.ones(2), np.full(2, 1e-8)])
