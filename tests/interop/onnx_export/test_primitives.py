import numpy as np
import pytest

import ceras
from ceras import activations, ops
from ceras.graph.elementwise import apply
from ceras.session import Tensor, as_node
from tests.support.exports import (
    assert_exports,
    assert_same_outputs,
    custom_model,
    exported,
    operators,
    runner,
)
from tests.support.functions_by_family import FUNCTIONS

BINARY = {"add", "sub", "mul", "div", "floordiv", "mod", "pow", "max", "min", "atan2"}
BINARY |= {"eq", "ne", "lt", "le", "and", "or", "xor", "shl", "shr"}
ON_INTEGERS_ONLY = {"and", "or", "xor", "not", "shl", "shr"}
REFUSED = {"philox", "lgamma", "nextafter"}


def every_function(names):
    def compute(x):
        a, b = as_node(x[:, :, None]), as_node(x[:, None, :])
        small = as_node(ops.cast(ops.arange(x.shape[1]) % 4, x.dtype))
        second = {name: small if name in ("shl", "shr", "pow") else b for name in BINARY}
        return {n: Tensor(apply(n, a, *([second[n]] if n in BINARY else []))) for n in names}

    return compute


@pytest.mark.parametrize("dtype", ["float32", "int32", "uint8", "int16", "uint32", "bool"])
def test_every_elementwise_function(dtype):
    is_float = dtype == "float32"
    names = FUNCTIONS - REFUSED - (ON_INTEGERS_ONLY if is_float else set())
    names -= {"shl", "shr"} if dtype == "bool" else set()
    values = np.array([[-7.5, -2, -1, -0.3, 0, 1e-6, 0.5, 1, 2.5, 3, 20]])
    values = (values if is_float else values.astype(int)).astype(dtype)
    values = np.minimum(values, 40) if dtype == "uint32" else values
    model = custom_model(every_function(names), values.shape[1:], dtype)
    expected, proto = model(values), exported(model)
    for output, result in zip(proto.graph.output, runner(proto)(values), strict=True):
        wanted = expected[output.name].numpy()
        np.testing.assert_allclose(result, wanted, 1e-5, 1e-6, err_msg=output.name, strict=True)


def test_erfc_keeps_its_digits_in_the_tail():
    model, values = custom_model(ops.erfc, (4,)), np.array([[2, 3, 6, 9]], "float32")
    np.testing.assert_allclose(runner(exported(model))(values)[0], model(values), rtol=1e-5)


def test_floats_saturate_into_integers():
    model = custom_model(lambda x: [ops.cast(x, "int32"), ops.cast(x, "uint8")], (6,))
    values = np.array([[np.nan, -np.inf, 3e9, -1.7, 254.9, 300]], "float32")
    assert_same_outputs(model, runner(exported(model)), values)


def indices(x):
    return ops.cast(x * 3, "int32")


def gradient_of(function):
    def compute(x):
        with ceras.GradientTape() as tape:
            tape.watch(x)
            y = ops.sum(function(x) ** 2)
        return tape.gradient(y, x)

    return compute


def halving(x):
    return ops.while_loop(lambda x, n: ops.max(x) > 0.1, lambda x, n: (x / 2, n + 1), (x, 0))


OPS = {
    "activations": lambda x: [
        activations.get(name)(x)
        for name in ("elu", "selu", "silu", "softplus", "mish", "hard_silu", "log_softmax")
    ],
    "reductions": lambda x: [f(x, axis=1) for f in (ops.prod, ops.min, ops.var, ops.logsumexp)],
    "logical reductions": lambda x: [ops.any(x > 1, axis=1), ops.all(x > -1), ops.argmax(x, 1)],
    "running": lambda x: [ops.cumsum(x, 1), ops.cumprod(x, 1), ops.cumprod(x, 0)],
    "sorting": lambda x: [ops.sort(x, 1), ops.argsort(ops.round(x), 0), *ops.top_k(x, 2)],
    "slices": lambda x: [x[:, ::-1], x[:, 4:0:-2, 1:], x[:, ::2], x[::-1, -1]],
    "padding": lambda x: [ops.pad(x, [(0, 0), (1, 2), (2, 0)], m) for m in ("constant", "reflect")],
    "take": lambda x: [ops.take(x, indices(x[0, 0]), 1), ops.take_along_axis(x, indices(x), 2)],
    "segments": lambda x: [
        f(x, indices(x[:, 0, 0]), 3) for f in (ops.segment_sum, ops.segment_max)
    ],
    "updates": lambda x: ops.slice_update(x, (0, 1, 1), x[:, :2, :2] * 2),
    "patches": lambda x: ops.image.extract_patches(x[..., None], (3, 2), 2, padding="same"),
    "products": lambda x: [x @ x[0].T, ops.einsum("bij,bkj->bik", x, x), x @ x[0, 0]],
    "integer product": lambda x: indices(x) @ ops.swapaxes(indices(x), 1, 2),
    "scan": lambda x: ops.scan(lambda c, row: (c * row, c + 1), x[0], x, reverse=True),
    "counted loop": lambda x: ops.fori_loop(0, 3, lambda i, y: y * 0.5 + ops.cast(i, y.dtype), x),
    "while": halving,
    "cond": lambda x: ops.cond(ops.sum(x) > 0, lambda: x * 2, lambda: ops.ones_like(x)),
    "marks": lambda x: ops.stop_gradient(x) + ops.custom_gradient(lambda y: (y * 2, ops.sin))(x),
    "constant output": lambda x: [x, ops.ones((2, 3))],
}


@pytest.mark.parametrize("name", OPS)
def test_ops(name):
    assert_exports(custom_model(OPS[name], (6, 4)))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x[:, 1::2],
        lambda x: ops.conv(x, ops.reshape(ops.arange(24.0), (3, 2, 4)) / 24, 2, "same"),
        lambda x: ops.scan(lambda c, row: (ops.tanh(c * row), c), x[0], x)[1],
    ],
)
def test_gradients_inside_a_call(function):
    model = custom_model(gradient_of(function), (6, 4))
    spec = ceras.InputSpec(shape=(3, 6, 4), dtype="float32")
    assert_exports(model, [(3, 0)], input_signature=[spec])


def test_loops_and_branches_keep_their_form():
    model = custom_model(lambda x: [OPS[name](x) for name in ("scan", "while", "cond")], (2,))
    assert {"Scan", "Loop", "If"} <= set(operators(exported(model)))


def test_all_that_is_missing_is_named_at_once():
    model = custom_model(lambda x: ops.nextafter(x, Tensor(apply("lgamma", as_node(x)))), (2,))
    with pytest.raises(ValueError, match="`lgamma`, in layer 'custom'; `nextafter`, in layer"):
        exported(model)
