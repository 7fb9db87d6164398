import random
import re

import numpy as np
import pytest

from ceras.compiler import loops
from ceras.compiler.planner import make_plan
from ceras.graph import composites, control, joining, products, views
from ceras.graph.casts import cast
from ceras.graph.elementwise import add, apply, mul
from ceras.graph.gradients import gradients
from ceras.graph.graph import ClosedGraph
from ceras.graph.indexing import take
from ceras.graph.leaves import parameter, parameter_like
from ceras.graph.node import next_serial
from ceras.graph.reductions import reduce
from ceras.graph.views import constant
from ceras.graph.windows import Window
from ceras.kernels.kernel import program_source
from ceras.kernels.target import Target
from ceras.runtime.opencl import OpenCLDevice
from tests.support.kernels import CPU, GPU, check, random_input
from tests.support.random_graphs import random_graphs


def test_updates_in_place_read_the_old_values(device):
    def build(a, b, c):
        return [views.flip(b, [0]), views.flip(a, [1]), views.permute(c, (1, 0)), add(a, c)]

    check(device, build, (70, 70), (70, 70), (70, 70), updated=(0, 1, 2))


def test_outputs_may_be_inputs_constants_equal_or_empty(device):
    check(device, lambda x, y: [x, x, constant(2, "int32", (3,)), mul(y, y)], (5,), (0, 2))


def test_long_chains_and_many_inputs(device):
    def build(*xs):
        chain = xs[0]
        for number in range(1500):
            chain = add(mul(chain, 0.5), xs[number % len(xs)])
        return [chain, joining.concatenate(xs, 0)]

    check(device, build, *[(3,)] * 140)


@pytest.mark.parametrize(("size", "stride", "pad"), [(2, 2, 0), (3, 2, 1), (2, 3, 0)])
def test_max_pooling_gives_a_tie_to_the_first_element(device, size, stride, pad):
    window = Window((size,) * 2, (stride,) * 2, (1, 1), ((pad, pad),) * 2)

    def build(x):
        y = composites.max_pool(apply("relu", x), window)
        return [y, *gradients([y], [add(y, 1)], [x.identity])]

    check(device, build, np.random.default_rng(0).integers(-2, 3, (2, 7, 9, 16)).astype("float32"))


@pytest.mark.parametrize(
    ("length", "reverse", "is_one_kernel"),
    [(5, False, True), (1, True, True), (3, True, True), (3, True, False), (0, False, False)],
)
def test_scan_and_its_gradient(device, monkeypatch, length, reverse, is_one_kernel):
    if not is_one_kernel:
        monkeypatch.setattr(loops, "choose_chunks", lambda *_: None)

    def build(state, xs, weights):
        h, x, start = parameter_like(state), parameter(state.shape, "float32"), next_serial()
        new = apply("tanh", add(products.matmul(h, weights), x))
        last, ys, _ = control.scan(
            start, {h: state}, {x: xs}, {}, [new, mul(new, h)], length, reverse
        )
        sources = [node.identity for node in (state, xs, weights)]
        return [last, ys, *gradients([last, ys], [last, ys], sources)]

    plan = check(device, build, (4, 6), (length, 4, 6), (6, 6))
    assert sum(x.kernel.name.startswith("loop") for x in plan.launches) == 2 * is_one_kernel


@pytest.mark.parametrize("limit", [-1, 40])
def test_cond_and_while(device, limit):
    def build(x, bound):
        start = next_serial()
        (picked,) = control.cond(start, apply("lt", bound, 0), {}, [mul(x, x)], [add(x, 1)])
        a, b, start = parameter_like(x), parameter_like(x), next_serial()
        going = apply("lt", reduce("add", a), bound)
        return [picked, *control.while_loop(start, {a: x, b: picked}, {}, going, [add(a, b), a])]

    check(device, build, np.arange(4, dtype="float32"), np.array(limit, "float32"))


def _deep_graph(layers):
    x, weights = parameter((256, 256), "float32"), parameter((256, 256), "float32")
    y = x
    for _ in range(layers):
        y = apply("relu", products.matmul(y, weights))
    return ClosedGraph([x, weights], [y])


@pytest.mark.parametrize("target", [CPU, GPU])
def test_equal_layers_share_a_kernel_and_scratch_memory(target):
    short, long = (make_plan(target, _deep_graph(layers)) for layers in (4, 40))
    assert [x.size for x in long.scratch] == [x.size for x in short.scratch]
    assert {x.kernel.name for x in long.launches} == {x.kernel.name for x in short.launches}


@pytest.mark.parametrize("target", [CPU, GPU])
def test_source_is_stable_and_has_no_doubles(target):
    def source():
        graph, _, _ = random_graphs(random.Random(3), 8)
        return program_source(x.kernel for x in make_plan(target, graph).launches)

    assert source() == source()
    assert not re.search(r"double|\d\.\d+(e[-+]?\d+)?(?![\def])", source())


def test_a_tensor_too_large_to_index_is_refused():
    x = parameter((2**16, 2**16), "uint8")
    with pytest.raises(ValueError, match="smaller batch"):
        make_plan(GPU, ClosedGraph([x], [add(x, 1)]))


def test_host_calls_keep_their_order_and_have_a_gradient(device):
    calls = []

    def doubled(arrays):
        calls.append([x.size for x in arrays])
        return [2 * x for x in arrays]

    def build(x, y):
        first, _ = control.host_call(doubled, [products.matmul(x, x), y])
        (second,) = control.host_call(doubled, [y])
        return [second, *gradients([first], [first], [x.identity])]

    check(device, build, (4, 4), (3,))
    assert calls == [[16, 3], [3], [16, 3]] * 2


@pytest.mark.parametrize("count", [5, 600])
def test_an_embeddings_gradient_is_never_stored_whole(device, count):
    def build(table, ids, upstream):
        (gradient,) = gradients([take(table, ids, 0)], [upstream], [table.identity])
        return [add(table, gradient)]

    ids = np.random.default_rng(0).integers(-2, 3003, count, "int32") // 3 * 3
    plan = check(device, build, (3000, 16), ids, (count, 16), updated=(0,))
    assert max(slot.size for slot in plan.scratch) < 3000 * 16 * 4 / 2


def test_halves_stay_halves_between_kernels(device):
    def build(a, b):
        wide = cast(mul(a, b), "float32")
        return [add(wide, reduce("add", wide, (0, 1)))]

    halves = (random_input((600, 700), "bfloat16", seed) for seed in range(2))
    plan = check(device, build, *halves, tolerance=2**-8)
    assert max(slot.size for slot in plan.scratch) == 2 * 600 * 700


def test_a_long_launch_is_cut_into_pieces(opencl, monkeypatch):
    monkeypatch.setattr(Target, "longest_launch", 10**6)
    device = OpenCLDevice(opencl._device, GPU)
    plan = check(device, lambda a, b: [products.matmul(a, b)], (300, 40), (40, 300))
    assert max(launch.pieces(GPU, {}) for launch in plan.launches) > 2
