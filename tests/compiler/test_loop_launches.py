"""Loops whose launches are chained, and loops that the host does not wait for."""

from dataclasses import replace

import numpy as np
import pytest

import ceras
from ceras import layers, ops
from ceras.common.settings import settings
from ceras.compiler import chains, loop_launches
from ceras.compiler.plan import Repeat, While
from ceras.graph import composites, control
from ceras.graph.elementwise import add, apply, mul
from ceras.graph.leaves import parameter_like
from ceras.graph.node import next_serial
from ceras.graph.products import matmul
from ceras.graph.views import constant, reshape, slice_axis
from ceras.kernels import tensor_product
from ceras.runtime import known_answers
from ceras.runtime.interpreter import NumpyDevice
from ceras.session.engine import engine
from tests.support.kernels import as_family, check


@pytest.fixture
def chaining(tensor_cores, monkeypatch):
    """With products in full precision, and no loop small enough for a single work-group."""
    target = replace(tensor_cores.target, skipped=frozenset({"loop_kernels"}))
    monkeypatch.setattr(tensor_cores, "target", target)
    monkeypatch.setattr(tensor_product, "LEAST_WORK", 1 << 40)
    engine.use(tensor_cores)
    return tensor_cores


def _recurrence(reverse):
    def build(first, rows, weights):
        state = parameter_like(first)
        row, start = parameter_like(reshape(slice_axis(rows, 0, 0, 1), first.shape)), next_serial()
        new = composites.softmax(apply("tanh", add(matmul(state, weights), row)), 1)
        return control.scan(
            start, {state: first}, {row: rows}, {}, [new, new], rows.shape[0], reverse
        )[:2]

    return build


def _decoding(turns, depth):
    def build(x, *weights):
        count = constant(0, "int32")
        at, state, start = parameter_like(count), parameter_like(x), next_serial()
        new = state
        for matrix in weights * depth:
            new = composites.standardize(add(new, matmul(mul(new, 0.1), matrix)), 1, 1e-3)[0]
        going = apply("lt", at, turns)
        return control.while_loop(start, {at: count, state: x}, {}, going, [add(at, 1), new])

    return build


def _loop_of(plan, kind):
    (loop,) = (step for step in plan.steps if isinstance(step, kind))
    return loop


def test_the_known_answer(chaining):
    assert known_answers.chains_work(chaining)


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(("length", "launches"), [(2, 1), (4, 1), (7, 2), (13, 4)])
def test_a_launch_takes_many_steps_of_a_scan(chaining, monkeypatch, reverse, length, launches):
    monkeypatch.setattr(loop_launches, "_MOST_TURNS", 4)
    plan = check(chaining, _recurrence(reverse), (37, 65), (length, 37, 65), (65, 65))
    loop = _loop_of(plan, Repeat)
    assert [launch.kernel.kind for launch in loop.body] == ["chain"]
    assert len(loop.steps.at({})) == launches


def test_tensor_cores_in_a_chain(chaining, monkeypatch):
    monkeypatch.setattr(tensor_product, "LEAST_WORK", 1)
    plan = check(chaining, _recurrence(False), (33, 40), (3, 33, 40), (40, 40), tolerance=3e-3)
    (launch,) = _loop_of(plan, Repeat).body
    assert launch.kernel.uses_tensor_cores


def test_a_long_body_is_several_launches_of_one_kernel(chaining, monkeypatch):
    monkeypatch.setattr(chains, "MOST_STAGES", 5)
    plan = check(chaining, _decoding(3, 3), (1, 70), (70, 70), (70, 70))
    names = [x.kernel.name for x in _loop_of(plan, While).body if x.kernel.kind == "chain"]
    assert len(names) > 1 == len(set(names))


@pytest.mark.parametrize("shape", [(1, 700, 1), (3, 33, 1), (9, 300, 1), (1, 600, 8), (2, 40, 130)])
def test_teams_of_every_size_in_a_chain(chaining, shape):
    def build(x):
        at, state = parameter_like(count := constant(0, "int32")), parameter_like(x)
        start, going = next_serial(), apply("lt", at, 2)
        new = composites.standardize(composites.softmax(state, 1), 1, 1e-3)[0]
        return control.while_loop(start, {at: count, state: x}, {}, going, [add(at, 1), new])

    plan = check(chaining, build, shape)
    assert any(launch.kernel.kind == "chain" for launch in plan.launches)


def test_a_long_launch_stays_apart(chaining, monkeypatch):
    monkeypatch.setattr(chains, "_MOST_BYTES", 1)
    plan = check(chaining, _recurrence(False), (37, 65), (3, 37, 65), (65, 65))
    assert len(_loop_of(plan, Repeat).body) > 1


def test_one_chain_serves_all_lengths_and_batches(chaining, compiled_graphs):
    layer = layers.GRU(24, return_sequences=True)
    layer.build((None, None, 5))

    def slopes(x):
        return ceras.grad(ops.sum(layer(x) ** 2), [x, *layer.trainable_weights])

    rng, compiled = np.random.default_rng(0), ceras.function(slopes)
    batches = [rng.normal(size=(*n, 5)).astype("f") for n in [(9, 3), (10, 4), (12, 6), (2, 131)]]
    found = [[y.numpy() for y in compiled(x)] for x in batches]
    assert sum(graph.has_named_sizes for graph in compiled_graphs) == 1
    engine.use(NumpyDevice())
    for x, actual in zip(batches, found):
        for y, expected in zip(actual, ceras.function(slopes)(x)):
            np.testing.assert_allclose(y, expected, 0, 1e-4 * np.abs(expected).max())


@pytest.mark.parametrize("turns", [0, 1, 5])
def test_turns_that_were_launched_unasked_change_nothing(opencl, turns):
    plan = check(as_family(opencl, "gpu"), _decoding(turns, 1), (1, 70), (70, 70))
    assert _loop_of(plan, While).runs_ahead


@pytest.mark.parametrize("units", [1, 2, 7])
@pytest.mark.parametrize(("turns", "depth"), [(0, 1), (1, 1), (9, 3), (2, 60)])
def test_a_cpu_chains_a_turn_for_any_number_of_threads(opencl, monkeypatch, units, turns, depth):
    if not opencl.target.is_cpu:
        pytest.skip("needs a CPU's driver")
    assert opencl.chains_work
    monkeypatch.setattr(opencl, "target", replace(opencl.target, compute_units=units))
    plan = check(opencl, _decoding(turns, depth), (2, 304), (304, 304), tolerance=2e-5 * depth)
    assert (loop := _loop_of(plan, While)).runs_ahead
    assert {launch.kernel.kind for launch in loop.body} == {"chain"}


@pytest.mark.parametrize("turns", [0, 4])
def test_nor_do_chained_ones(chaining, turns):
    loop = _loop_of(check(chaining, _decoding(turns, 2), (1, 70), (70, 70)), While)
    assert loop.runs_ahead
    assert [launch.kernel.kind for launch in loop.body] == ["chain"]


def test_each_launch_of_such_a_loop_can_be_checked(chaining, monkeypatch):
    monkeypatch.setattr(settings, "checks_kernels", True)
    plan = check(chaining, _decoding(3, 1), (1, 70), (70, 70))
    assert all(launch.kernel.kind != "chain" for launch in plan.launches)


def test_a_driver_whose_chains_fail_goes_without(chaining, monkeypatch):
    monkeypatch.setitem(vars(chaining), "chains_work", False)
    plan = check(chaining, _recurrence(False), (37, 65), (3, 37, 65), (65, 65))
    assert all(launch.kernel.kind != "chain" for launch in plan.launches)


def test_a_loop_with_a_loop_in_it_waits(opencl):
    def build(x, weights):
        at, state, start = (
            parameter_like(n := constant(0, "int32")),
            parameter_like(x),
            next_serial(),
        )
        new = _decoding(2, 1)(state, weights)[1]
        return control.while_loop(
            start, {at: n, state: x}, {}, apply("lt", at, 3), [add(at, 1), new]
        )

    assert not _loop_of(check(as_family(opencl, "gpu"), build, (1, 9), (9, 9)), While).runs_ahead
