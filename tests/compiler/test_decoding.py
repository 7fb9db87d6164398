import numpy as np
import pytest

import ceras
from ceras import ops
from ceras.graph import views
from ceras.graph.casts import cast
from ceras.graph.elementwise import apply, div, mul, sub
from ceras.graph.joining import concatenate
from ceras.graph.products import matmul
from tests.support.kernels import check, random_input

DEPTH = 192


def _grouped(w, scale):
    groups = views.reshape(cast(w, "float32"), (6, DEPTH // 6, -1))
    scales = mul(views.reshape(views.iota((6,)), (6, 1, 1)), scale)
    return views.reshape(mul(groups, scales), w.shape)


def _unpacked(w, scale):
    packed = views.slice_axis(w, 0, 0, DEPTH // 2)
    halves = concatenate([apply("and", packed, 15), apply("shr", packed, 4)], 0)
    return mul(cast(halves, "float32"), scale)


DECODINGS = {
    "cast": lambda w, scale: cast(w, "float32"),
    "scaled": lambda w, scale: mul(scale, cast(w, "float32")),
    "zero point": lambda w, scale: div(sub(cast(w, "float32"), 3), scale),
    "groups": _grouped,
    "four bits": _unpacked,
}


@pytest.mark.parametrize("name", DECODINGS)
@pytest.mark.parametrize(("rows", "columns"), [(1, 256), (60, 203)])
def test_an_int8_weight_is_multiplied_with_no_float_copy(device, name, rows, columns):
    weights = random_input((DEPTH, columns), "int8")
    scale = np.linspace(1, 2, columns, dtype="float32")

    def build(x, w, scale):
        return [matmul(x, DECODINGS[name](w, scale))]

    plan = check(device, build, (rows, DEPTH), weights, scale)
    stored = [x for launch in plan.launches for group in launch.work.groups for x in group.outputs]
    assert not [x for x in stored if x.dtype == "float32" and x.size >= DEPTH * columns]


@pytest.mark.parametrize("dtype", ["int8", "float16", "bfloat16"])
def test_either_operand_is_decoded_in_either_layout(device, dtype):
    def build(x, w):
        wide = cast(w, "float32")
        turned = views.swap_last_axes(wide)
        return [matmul(x, wide), matmul(x, turned), matmul(wide, views.swap_last_axes(x))]

    plan = check(device, build, (3, 128), random_input((128, 128), dtype))
    assert all(slot.size < 4 * 128 * 128 for slot in plan.scratch)


def test_integers_are_multiplied_in_32_bits_with_no_copy(device):
    inputs = random_input((2, 128), "int8"), random_input((128, 256), "int8")
    plan = check(device, lambda x, w: [matmul(cast(x, "int32"), cast(w, "int32"))], *inputs)
    assert all(slot.size < 128 * 256 for slot in plan.scratch)


def test_a_quantised_variable_in_a_function(opencl):
    weights = ceras.Variable(random_input((512, 512), "int8")[0], trainable=False)
    project = ceras.function(lambda x: x @ (ops.cast(weights, "float32") * 0.5))
    x = random_input((1, 512))[0]
    with opencl.profiling() as timings:
        result = project(x)
    np.testing.assert_allclose(result, x @ weights.numpy() * 0.5, atol=1e-3)
    assert sum(launch.bytes_moved for launch, *_ in timings) < 1.2 * 512 * 512
