import numpy as np
import pytest

from ceras import ops
from ceras.graph.reductions import Argsort


@pytest.mark.parametrize(("length", "k"), [(256, 2), (5003, 5), (40_000, 10), (3000, 90)])
@pytest.mark.parametrize("dtype", ["float32", "int32", "uint8"])
def test_a_few_of_many_are_those_of_a_stable_sort(length, k, dtype):
    x = np.random.default_rng(0).integers(200, size=(3, length)).astype(dtype)
    x[1] = np.iinfo(dtype).min if dtype != "float32" else -np.inf
    x[2, -1] = 201 if dtype != "float32" else np.nan
    expected = np.argsort(-np.nan_to_num(x.astype("float64"), nan=999), kind="stable")[:, :k]
    values, indices = ops.top_k(x, k)
    np.testing.assert_array_equal(indices, expected)
    np.testing.assert_array_equal(values, np.take_along_axis(x, expected, -1))


def test_a_long_row_is_not_sorted(opencl, compiled_graphs):
    x = np.random.default_rng(0).normal(size=(2, 100_000)).astype("float32")
    np.testing.assert_array_equal(ops.top_k(x, 10)[1], np.argsort(-x)[:, :10])
    sorts = [x for graph in compiled_graphs for x in graph.nodes if x.is_a(Argsort)]
    assert 0 < sum(x.shape[-1] for x in sorts) < 1000
