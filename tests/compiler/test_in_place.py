"""A scatter takes the place of a base that nothing reads afterwards."""

import numpy as np
import pytest

import ceras
from ceras import layers, ops
from ceras.graph import views
from ceras.graph.elementwise import add, apply, mul
from ceras.graph.indexing import gather, scatter
from ceras.graph.reductions import reduce
from tests.support.kernels import check

SHAPE = (2, 64, 4, 32)
ROW_BYTES = 4 * 2 * 4 * 32
UPDATES = {
    "slice_update": lambda cache, at, row: ops.slice_update(cache, (0, at, 0, 0), row),
    "a fixed place": lambda cache, at, row: ops.slice_update(cache, (0, 5, 0, 0), row),
    "scatter_update": lambda cache, at, row: ops.scatter_update(
        cache, ops.stack([ops.arange(2), ops.full(2, at, "int32")], 1), row[:, 0]
    ),
}


def _bytes_moved(device, run):
    with device.profiling() as timings:
        run()
    return sum(launch.bytes_moved * count for launch, count, _ in timings)


@pytest.mark.parametrize("name", UPDATES)
def test_one_row_of_a_cache_is_updated_by_moving_about_one_row(opencl, name):
    cache, expected = ceras.Variable(np.ones(SHAPE, "float32")), np.ones(SHAPE, "float32")
    row = expected[:, 5:6] = np.random.default_rng(0).random((2, 1, 4, 32), "float32")

    @ceras.function
    def step(at, row):
        cache.assign(UPDATES[name](cache, at, row))

    before = cache.value
    step(np.int32(5), row)
    np.testing.assert_array_equal(cache, expected)
    assert before.numpy().min() == 1
    assert _bytes_moved(opencl, lambda: step(np.int32(5), row)) < 4 * ROW_BYTES


def test_a_loop_updates_its_state_in_place(opencl):
    def fill(count):
        def body(at, cache):
            return at + 1, ops.slice_update(cache, (0, at, 0, 0), ops.full((2, 1, 4, 32), at))

        return ops.while_loop(lambda at, _: at < count, body, (0, ops.zeros(SHAPE)))[1]

    fill = ceras.function(fill)
    assert fill(np.int32(3)).numpy()[1, :5, 2, 7].tolist() == [0, 1, 2, 0, 0]
    few, many = (_bytes_moved(opencl, lambda n=n: fill(np.int32(n))) for n in (1, 11))
    assert many - few < 10 * 4 * ROW_BYTES


def test_a_step_with_a_bad_id_leaves_its_cache_alone(opencl):
    cache, embed = ceras.Variable(np.zeros((8, 4), "float32")), layers.Embedding(3, 4)

    @ceras.function
    def step(word):
        return ops.sum(cache.assign(ops.slice_update(cache, (2, 0), embed(word) + 1)))

    with pytest.raises(ValueError, match="out of range"):
        float(step(np.array([7])))
    assert not cache.numpy().any()
    assert float(step(np.array([1]))) == pytest.approx(cache.numpy().sum()) != 0


def test_readers_of_the_old_and_the_new_rows_get_theirs(device):
    def build(table, other, ids, rows):
        once = scatter("set", table, ids, add(gather(table, apply("sub", 9, ids)), rows))
        twice = scatter("add", once, ids, mul(rows, reduce("add", once)))
        late = scatter("mul", other, ids, rows)
        scaled = scatter("max", apply("tanh", views.flip(table, [1])), ids, rows)
        return [twice, late, add(other, late), reduce("max", table, 1), once, add(scaled, 1)]

    ids = np.array([[3, 6, 3, -1]], "int32")
    check(device, build, (1, 10, 16), (1, 10, 16), ids, (1, 4, 16), updated=(0, 1))
