import numpy as np
import pytest

from ceras.graph.indexing import scatter
from ceras.graph.views import constant
from tests.support.kernels import check


@pytest.mark.parametrize(
    ("kind", "rows", "count", "columns"),
    [("set", 700, 300, 1), ("add", 37, 8300, 12), ("max", 5, 260, 300), ("set", 1, 256, 3)],
)
def test_many_updates_are_applied_in_order(device, kind, rows, count, columns):
    ids = np.random.default_rng(0).integers(-2, rows + 2, (1, count), "int32")
    shapes = (1, rows, columns), ids, (1, count, columns)
    check(device, lambda *inputs: [scatter(kind, *inputs)], *shapes)


@pytest.mark.parametrize("kind", ["add", "min", "max"])
def test_integers_in_place(device, kind):
    rng = np.random.default_rng(0)
    base, updates = (rng.integers(-99, 99, (1, rows, 3), "int32") for rows in (50, 700))
    ids = rng.integers(-2, 52, (1, 700), "int32")
    check(device, lambda *inputs: [scatter(kind, *inputs)], base, ids, updates, updated=(0,))


def test_a_few_rows_of_a_large_table_of_zeros(device):
    ids = np.random.default_rng(0).integers(-2, 400, (1, 600), "int32")
    zeros = constant(0, "float32", (1, 5000, 16))
    check(device, lambda *inputs: [scatter("add", zeros, *inputs)], ids, (1, 600, 16))
