"""What a step keeps of an activation."""

import numpy as np
import pytest

from ceras.compiler.planner import make_plan
from ceras.graph.activations import Gelu
from ceras.graph.elementwise import add, mul
from ceras.graph.gradients import gradients
from ceras.graph.graph import ClosedGraph
from ceras.graph.interpreter import interpret
from ceras.graph.leaves import parameter
from ceras.graph.products import matmul
from ceras.graph.reductions import reduce
from tests.support.kernels import TARGETS, random_input


def _wide_outputs(plan, size):
    groups = (group for launch in plan.launches for group in launch.work.groups)
    return [count for group in groups if (count := sum(x.size == size for x in group.outputs))]


@pytest.mark.parametrize("family", ["cpu", "gpu"])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("is_approximate", [False, True])
def test_gelu_keeps_its_result_and_its_slope(family, dtype, is_approximate):
    shapes = (1, 512, 16), (1, 16, 1024), (1024,), (1, 1024, 16)
    inputs = x, up, bias, down = [parameter(shape, dtype) for shape in shapes]
    y = matmul(Gelu(is_approximate)(add(matmul(x, up), bias)), down)
    slopes = gradients([y], [y], [each.identity for each in inputs])
    counts = _wide_outputs(make_plan(TARGETS[family], ClosedGraph(inputs, slopes)), 512 * 1024)
    assert counts[0] == 2


def test_a_bias_is_added_once_for_all_that_read_the_sum():
    inputs = x, weights, bias = [
        parameter(s, "float32") for s in ((1, 64, 16), (1, 16, 512), (512,))
    ]
    y = add(matmul(x, weights), bias)
    outputs = [reduce("max", y, 2), reduce("add", mul(y, y), 1)]
    plan = make_plan(TARGETS["gpu"], ClosedGraph(inputs, outputs))
    assert (
        sum(
            any(slot.kind == "parameter" and slot.number == 2 for slot in x.slots)
            for x in plan.launches
        )
        == 1
    )


@pytest.mark.parametrize("is_approximate", [False, True])
def test_gelu_of_halves_is_rounded_once(is_approximate):
    values, _ = random_input((999,), "bfloat16")
    inputs = [parameter(values.shape, dtype) for dtype in ("bfloat16", "float32")]
    half, full = interpret(ClosedGraph(inputs, [*map(Gelu(is_approximate), inputs)]), [values] * 2)
    np.testing.assert_allclose(half, full, 2**-8)
