import numpy as np
import pytest

from ceras import ops
from ceras.ops.image import taps
from tests.support.oracle import assert_close

IMAGE = np.random.default_rng(0).random((7, 9, 2), "float32")
RAMP = np.array([10, 20, 30], "float32").reshape(3, 1, 1)


def taps_of(name, outputs, length, edge):
    if name == "area":
        return taps.area_taps(outputs, length, "float32")
    scale = outputs.shape[0] / length
    centres = taps.half_pixel_centres(outputs, scale)
    return taps.filter_taps(centres, length, taps.FILTERS[name], edge, max(1 / scale, 1))


@pytest.mark.parametrize("name", [*taps.FILTERS, "area"])
@pytest.mark.parametrize(("axis", "count", "edge"), [(0, 16, "repeat"), (1, 4, "exclude")])
def test_the_host_and_the_graph_agree(name, axis, count, edge):
    on_host, in_graph = (taps_of(name, x.arange(count), IMAGE.shape[axis], edge) for x in (np, ops))
    expected = taps.resample_on_host(IMAGE, axis, on_host)
    for each in (on_host, in_graph):
        assert_close(taps.resample(ops.array(IMAGE), axis, each).numpy(), expected)


@pytest.mark.parametrize(
    ("edge", "expected"),
    [("repeat", [10, 15, 30, 30]), ("exclude", [10, 15, 30, 0]), ("blank", [0, 15, 30, 0])],
)
def test_edge_rules(edge, expected):
    found = taps.filter_taps(np.array([-0.75, 0.5, 2.25, 4]), 3, taps.FILTERS["bilinear"], edge)
    assert_close(taps.resample_on_host(RAMP, 0, found).ravel(), np.array(expected, "float32"))


@pytest.mark.parametrize(
    ("places", "factor", "expected"),
    [([0, 0, 1, 1, 2, 3], 2, [10, 10, 20, 20, 30, 30]), ([-1, 2], None, [10, 30])],
)
def test_whole_enlargements_are_views(places, factor, expected):
    found = taps.nearest_taps(np.array(places), 3)
    assert found.factor == factor
    assert taps.resample(ops.array(RAMP), 0, found).numpy().ravel().tolist() == expected
