"""When two results count as equal."""

import numpy as np

from ceras.common import tree

_NOISE = 2e-6
"""What is left of float32 terms that cancel, as a share of the largest result beside them."""


def _largest(array):
    array = np.asarray(array, "float64")
    return np.abs(array[np.isfinite(array)]).max(initial=0)


def assert_close(actual, expected, tolerance=1e-4):
    """Equal shapes, and each value within `tolerance` of its own size, however small the array's.

    A sum rounds in proportion to its terms, so no value counts as smaller than a quarter of the
    largest in its array. An array of zeros must be met exactly.
    """
    for ours, theirs in zip(tree.flatten(actual), tree.flatten(expected), strict=True):
        if theirs is None:
            assert ours is None
            continue
        ours, theirs = np.asarray(ours, "float64"), np.asarray(theirs, "float64")
        assert ours.shape == theirs.shape
        floor = _largest(theirs) / 4
        is_small = np.abs(theirs) < floor
        np.testing.assert_allclose(ours[is_small], theirs[is_small], 0, tolerance * floor)
        np.testing.assert_allclose(ours[~is_small], theirs[~is_small], tolerance, 0)


def assert_gradients_close(actual, expected):
    """Like `assert_close`, but where terms cancel, both need only be rounding noise.

    A bias on attention's keys is such a case: its true gradient is 0.
    """
    noise = _NOISE * max(map(_largest, tree.flatten(expected)), default=0)
    for ours, theirs in zip(tree.flatten(actual), tree.flatten(expected), strict=True):
        if 0 < _largest(theirs) < noise:
            np.testing.assert_allclose(ours, np.zeros(theirs.shape), 0, noise)
        else:
            assert_close(ours, theirs)
