import itertools

import numpy as np
import pytest

from ceras import ops
from ceras.common import dtypes
from ceras.graph import views
from ceras.graph.casts import bitcast, cast
from ceras.graph.elementwise import MAPS, apply, where
from ceras.graph.indexing import scatter
from ceras.graph.products import matmul
from ceras.graph.reductions import accumulate, argsort, reduce
from ceras.graph.views import constant
from tests.support.functions_by_family import BITWISE, COMPARISONS, FUNCTIONS, TO_FLOAT
from tests.support.kernels import check, random_input

BINARY = {"add", "sub", "mul", "div", "floordiv", "mod", "pow", "max", "min", "atan2", "nextafter"}
BINARY |= {"and", "or", "xor", "shl", "shr"} | COMPARISONS
SPECIAL = np.array([0, 1, -1, 0.5, -2.5, 3.5, np.nan, np.inf], "float32")


def _all(names):
    def build(a, b):
        return [
            apply(name, *[a, b, a][: 3 if name == "philox" else 1 + (name in BINARY)])
            for name in sorted(names)
        ]

    return build


def _pairs(values):
    return [np.ascontiguousarray(x.ravel()) for x in np.meshgrid(values, values)]


def test_float_functions_with_nan_and_infinity(device):
    names = FUNCTIONS - BITWISE - {"nextafter"}
    check(device, _all(names), *_pairs(SPECIAL))
    check(device, _all({"nextafter"}), *_pairs(SPECIAL[:4]))


@pytest.mark.parametrize("name", ["exp", "sigmoid", "tanh", "erf"])
def test_common_functions_are_accurate_to_the_last_few_bits(device, name):
    magnitudes = np.geomspace(1e-20, 85, 8192, dtype="float32")
    x = np.concatenate([magnitudes, -magnitudes, np.linspace(-5, 5, 8192, dtype="float32")])
    exact = MAPS[name].numpy(x.astype("float64")).astype("float32")
    check(device, lambda x, y: [apply("div", apply(name, x), y)], x, exact, tolerance=5e-7)


def test_saturating_functions_stay_finite(device):
    x = np.array([-1e30, -200, -50, 50, 200, 1e30, -np.inf, 0], "float32")
    check(device, _all({"tanh", "sigmoid", "erf", "relu"}), x, x)


@pytest.mark.parametrize("dtype", ["int32", "uint32", "uint8", "int8", "int64", "uint64"])
def test_integer_functions_at_their_edges(device, dtype):
    limits = np.iinfo(dtype)
    small = np.array([0, 1, -1, 2, 7, -7 if limits.bits < 64 else 40]).astype(dtype)
    values = np.concatenate([small, np.array([limits.max, limits.min + 1], dtype)])
    names = (FUNCTIONS - TO_FLOAT) - ({"philox"} if limits.bits != 32 else set())
    check(device, _all(names - {"pow"}), *_pairs(values))
    check(device, _all({"pow"}), *_pairs(np.array([0, 1, 2, 5], dtype)))


def test_64_bit_integers_in_every_kind_of_kernel(device):
    def build(a, b):
        ids = apply("mod", views.slice_axis(a, 2, 0, 1), 5)
        return [
            reduce("add", a, 1),
            reduce("max", a, 2),
            accumulate("add", a, 1),
            argsort(a),
            matmul(a, b),
            scatter("add", a, views.reshape(ids, a.shape[:2]), a),
            where(apply("lt", cast(a, "float32"), 0), a, -(2**63)),
            apply("pow", apply("mod", a, 3), 35),
        ]

    draw = np.random.default_rng(0).integers
    check(device, build, draw(-(2**40), 2**40, (2, 300, 32)), draw(-9, 9, (32, 16)))


def test_boolean_functions(device):
    a, b = _pairs(np.array([False, True, True, False]))
    check(device, _all({"and", "or", "xor", "not", "eq", "lt", "max", "min", "add"}), a, b)


def test_every_cast(device):
    names = [name for name in dtypes.DTYPES if name != "float64" or device.target.has_float64]
    values = np.array([0, 1.7, -1.7, 300.3, -300, 7e4, np.nan, 1 + 2**-9], "float32")
    inputs = [(dtypes.cast_array(values, name), name) for name in names]
    check(
        device,
        lambda *xs: [cast(*pair) for pair in itertools.product(xs, names)],
        *inputs,
        tolerance=1e-7,
    )


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_precision_rounds_after_each_function(device, dtype):
    inputs = [random_input((48,), dtype, seed) for seed in (0, 1)]
    check(device, lambda a, b: [apply("add", apply("mul", a, b), a)], *inputs, tolerance=0)


def test_literals(device):
    def build(x):
        floats = [-0.0, 1e-30, 3e38, -np.inf, np.nan, 0.1]
        picked = [where(apply("lt", x, 0), value, x) for value in floats]
        return [
            *picked,
            constant(-(2**31), "int32", (3,)),
            bitcast(constant(2**32 - 1, "uint32"), "int32"),
        ]

    check(device, build, (16,))


def test_vectors_of_halves_may_start_anywhere(device):
    def build(x):
        tail = views.pad(views.slice_axis(x, 1, 32, 4), [(0, 0), (0, 28)])
        return [apply("add", views.slice_axis(x, 1, 0, 32), tail)]

    (launch,) = check(device, build, random_input((3, 36), "float16")).launches
    # Whether PoCL then crashes depends on the instructions that it happens to choose.
    assert not (device.target.is_cpu and "vload_half16(0, p" in launch.kernel.text)


def test_a_quotient_or_a_root_that_is_whole_is_exact(opencl):
    whole, divisors = _pairs(np.arange(1, 200, dtype="float32"))
    np.testing.assert_array_equal(ops.divide(whole * divisors, divisors), whole)
    np.testing.assert_array_equal(ops.sqrt(whole * whole), whole)
