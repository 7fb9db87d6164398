import numpy as np
import pytest

import ceras
from ceras import layers, ops
from tests.support.exports import (
    assert_exports,
    assert_same_outputs,
    custom_model,
    exported,
    model_of,
    runner,
    sample,
)

POSITIONS = sample((1, 20, 4))


def batch(x):
    return ops.shape(x)[0]


def length(x):
    return ops.shape(x)[1]


FOLLOWED = {
    "merged axes": lambda x: ops.reshape(ops.reshape(x, (-1, 2)) + 1, (length(x), batch(x), 4)),
    "class token": lambda x: ops.concatenate([ops.broadcast_to(x[0, 0], (batch(x), 1, 4)), x], 1),
    "tiled": lambda x: ops.tile(x[:1], (batch(x), 2, 1)),
    "as numbers": lambda x: x * batch(x) / (length(x) + 1) + ops.cast(batch(x), "float32"),
    "as roots": lambda x: x * length(x) ** -0.5 + 3 / batch(x),
    "as a tensor": lambda x: ops.convert_to_tensor(ops.shape(x)),
    "ranges": lambda x: ops.arange(length(x))[:, None] + ops.arange(1, batch(x) + 1),
    "identity": lambda x: ops.eye(batch(x)) @ x[:, 0] + ops.sum(ops.tri(length(x))),
    "across the batch": lambda x: x - ops.mean(x, axis=(0, 1)) + ops.std(x),
    "pairs": lambda x: ops.reshape(x[:, None, 0] - x[None, :, 0], (batch(x) ** 2, 4)),
    "ends": lambda x: [x[:, -1], x[:, 1:] - x[:, :-1], x[:, :-3], x[:, ::-1], ops.roll(x, 1, 1)],
    "halves": lambda x: [x[:, ::2], x[:, : length(x) // 2], x[:, 1::3]],
    "table of positions": lambda x: x + ops.convert_to_tensor(POSITIONS)[:, : length(x)],
}
NOT_FOLLOWED = {
    "a branch at one": lambda x: x if batch(x) == 1 else x * 2,
    "a branch at a large size": lambda x: x * (2 if batch(x) > 5000 else 3),
    "a branch on parity": lambda x: x if length(x) % 2 else -x,
    "an upper limit": lambda x: x[:, :1000],
    "a low limit": lambda x: x[:, :3],
    "a block that moves to fit": lambda x: ops.slice(x, (0, 2, 0), (batch(x), 2, 4)),
    "a changing rank": ops.squeeze,
    "an array from NumPy": lambda x: x * np.linspace(0, 1, length(x))[:, None],
    "a logarithm": lambda x: x * float(np.log(length(x))),
}


@pytest.mark.parametrize("name", FOLLOWED)
def test_sizes_in_a_custom_layer(name):
    assert_exports(custom_model(FOLLOWED[name], (None, 4)), [(1, 2), (4, 4), (3, 17), (64, 5)])


@pytest.mark.parametrize("name", NOT_FOLLOWED)
def test_what_no_formula_follows_is_refused_until_sizes_are_fixed(name):
    model = custom_model(NOT_FOLLOWED[name], (None, 4))
    with pytest.raises(ValueError, match=r"depends on the free sizes.*input_signature"):
        exported(model)
    assert_exports(model, [(2, 5)], input_signature=[ceras.InputSpec("float32", (2, 5, 4))])


def test_two_sequences_have_lengths_of_their_own_unless_the_model_ties_them():
    def free_sizes(proto):
        return [x.type.tensor_type.shape.dim[1].dim_param for x in proto.graph.input]

    model = model_of(layers.MultiHeadAttention(2, 2), (None, 4), (None, 4))
    proto = exported(model)
    assert len(set(free_sizes(proto))) == 2
    assert_same_outputs(model, runner(proto), [sample((2, 3, 4)), sample((2, 8, 4))])
    assert len(set(free_sizes(exported(model_of(ops.add, (None,), (None,)))))) == 1


def test_a_model_that_takes_one_batch_size_says_so():
    with pytest.raises(ValueError, match=r"(?s)Cannot reshape.*layer 'custom'.*input_signature"):
        exported(custom_model(lambda x: ops.reshape(x, (20,)), (4,)))


def test_the_model_is_traced_once():
    calls = []

    def compute(x):
        calls.append(x.shape)
        return ops.reshape(ops.softmax(x, 1), (batch(x), length(x) * 4)) / length(x)

    model = custom_model(compute, (None, 4))
    calls.clear()
    proto = exported(model)
    assert len(calls) == 1
    assert_same_outputs(model, runner(proto), sample((3, 5, 4)))


@pytest.mark.parametrize("size", [2, 6, 64, 777, 100_003])
def test_a_branch_on_any_one_batch_size_is_an_error(size):
    model = custom_model(lambda x: x * 2 if batch(x) == size else x, (4,))
    with pytest.raises(ValueError, match="layer 'custom' computes depends on the free sizes"):
        exported(model)


@pytest.mark.parametrize("is_allowed", [lambda n: n <= 20, lambda n: n % 8 == 0])
def test_a_layer_may_check_its_sizes(is_allowed):
    def compute(x):
        if not is_allowed(length(x)):
            raise ValueError("Not that length.")
        return x + 1

    model = custom_model(ops.copy, (None, 4))
    model.layers[-1].function = compute
    assert_exports(model, [(1, 8), (3, 16)])
