import keras
import numpy as np
import pytest

import ceras
from ceras import layers, ops
from ceras.layers import recurrent
from ceras.session.tensor import to_numpy
from tests.support.nodes import nodes_of
from tests.support.oracle import (
    assert_close,
    assert_layer_matches,
    assert_same_signature,
    random_array,
)

X = random_array((3, 5, 2))
MASK = np.array([[1, 1, 1, 0, 0], [0, 1, 0, 1, 1], [0, 0, 0, 0, 0]], bool)
H, C = random_array((3, 4), 1), random_array((3, 4), 2)
EVERYTHING = {"return_sequences": True, "return_state": True}
OPTIONS = {
    "activation": "elu",
    "kernel_initializer": "he_normal",
    "recurrent_regularizer": "l2",
    "bias_constraint": "non_neg",
    "dropout": 0.25,
    "recurrent_dropout": 0.5,
    "seed": 3,
}
GATED = {**OPTIONS, "recurrent_activation": "hard_sigmoid"}


@pytest.mark.parametrize("name", recurrent.__all__)
def test_signature(name):
    assert_same_signature(getattr(layers, name), getattr(keras.layers, name))


@pytest.mark.parametrize(
    ("name", "options", "call"),
    [
        ("SimpleRNN", {}, {}),
        ("SimpleRNN", {**OPTIONS, **EVERYTHING}, {"mask": MASK}),
        ("SimpleRNN", {"use_bias": False, "go_backwards": True}, {"initial_state": H}),
        ("LSTM", {}, {}),
        ("LSTM", {}, {"mask": MASK}),
        ("LSTM", {**GATED, **EVERYTHING, "go_backwards": True}, {"mask": MASK}),
        ("LSTM", {"use_bias": False, **EVERYTHING}, {"initial_state": [H, C], "mask": MASK}),
        ("LSTM", {"zero_output_for_mask": True, "return_state": True}, {"mask": MASK}),
        ("LSTM", {"unroll": True, "go_backwards": True, **EVERYTHING}, {"mask": MASK}),
        ("GRU", {}, {}),
        ("GRU", {**GATED, **EVERYTHING}, {"initial_state": [H]}),
        ("GRU", {"reset_after": False, "go_backwards": True}, {"mask": MASK}),
        ("GRU", {"use_bias": False, "unroll": True}, {}),
        ("GRU", {"zero_output_for_mask": True, "go_backwards": True, **EVERYTHING}, {"mask": MASK}),
    ],
)
def test_matches_keras(name, options, call):
    assert_layer_matches(lambda k: getattr(k.layers, name)(4, **options), X, **call)


@pytest.mark.parametrize(
    ("name", "options", "states"),
    [("SimpleRNNCell", OPTIONS, H), ("LSTMCell", GATED, [H, C]), ("GRUCell", GATED, [H])],
)
def test_cells_match_keras(name, options, states):
    assert_layer_matches(lambda k: getattr(k.layers, name)(4, **options), X[:, 0], states)


@pytest.mark.parametrize("call", [{}, {"mask": MASK, "initial_state": [[H], [C, H]]}])
def test_stacked_cells_match_keras(call):
    def make(k):
        cells = [k.layers.GRUCell(4, name="a"), k.layers.LSTMCell(4, name="b")]
        return k.layers.RNN(k.layers.StackedRNNCells(cells, name="both"), return_sequences=True)

    assert_layer_matches(make, X, **call)


@pytest.mark.parametrize(
    ("name", "shape", "options"),
    [
        ("ConvLSTM1D", (2, 3, 7, 2), {"dilation_rate": 2, "go_backwards": True, **GATED}),
        ("ConvLSTM2D", (2, 3, 5, 4, 2), {"strides": (2, 1), "padding": "same", **EVERYTHING}),
        ("ConvLSTM2D", (2, 3, 2, 5, 4), {"data_format": "channels_first"}),
        ("ConvLSTM3D", (2, 2, 3, 3, 2, 1), {"use_bias": False}),
    ],
)
def test_conv_lstm_matches_keras(name, shape, options):
    assert_layer_matches(lambda k: getattr(k.layers, name)(3, 2, **options), random_array(shape))


def test_conv_lstm_skips_masked_steps():
    layer, frames = layers.ConvLSTM1D(2, 2), random_array((1, 3, 4, 2))
    assert_close(layer(frames, mask=np.array([[True, False, True]])), layer(frames[:, ::2]))


def test_the_forget_gate_starts_open():
    for is_open in (True, False):
        layer = layers.LSTM(
            1, unit_forget_bias=is_open, bias_initializer=ceras.initializers.Constant(3)
        )
        layer.build((None, None, 2))
        assert layer.cell.bias.tolist() == [3, 1 if is_open else 3, 3, 3]


class Accumulator(layers.Layer):
    """Its output is none of its states, and has another size."""

    state_size = 2

    def call(self, inputs, states):
        total = states[0] + inputs
        self.add_loss(ops.sum(inputs))
        return ops.sum(total, axis=-1, keepdims=True), total


@pytest.mark.parametrize("unroll", [False, True])
@pytest.mark.parametrize("zeros", [False, True])
@pytest.mark.parametrize("step", [1, -1])
def test_a_users_cell_with_a_mask_and_a_loss(unroll, zeros, step):
    expected = np.cumsum((X.sum(-1) * MASK)[:, ::step], 1) * (MASK[:, ::step] if zeros else 1)
    options = {"unroll": unroll, "zero_output_for_mask": zeros, "go_backwards": step < 0}
    layer = layers.RNN(Accumulator(), return_sequences=True, **options)
    assert_close(layer(X, mask=MASK), expected[..., None])
    assert_close(sum(layer.losses), X.sum())
    assert_close(layers.RNN(Accumulator(), **options)(X, mask=MASK), expected[:, -1:])


class Doubled(layers.LSTMCell):
    def call(self, inputs, states, training=False):
        return super().call(inputs * 2, states, training)


@pytest.mark.parametrize("wrap", [lambda cell: cell, lambda cell: [cell]])
def test_an_overridden_call_is_honoured(wrap):
    layer, plain = layers.RNN(wrap(Doubled(4))), layers.LSTM(4)
    outputs = layer(X)
    plain.build(X.shape)
    plain.set_weights(layer.get_weights())
    assert_close(outputs, plain(X * 2))


@pytest.mark.parametrize("make", [layers.SimpleRNN, layers.LSTM, layers.GRU])
def test_the_graph_is_one_scan_with_one_product_whatever_the_length(make):
    counts = set()
    for length in (2, 50):
        layer = make(4, dropout=0.5, recurrent_dropout=0.5)
        outputs = layer(np.ones((3, length, 2)), training=True)
        (loop,) = (node for node in nodes_of(outputs) if node.primitive.name == "scan")
        assert [node.primitive.name for node in loop.primitive.body.nodes].count("matmul") == 1
        assert "philox" not in [node.primitive.name for node in loop.primitive.body.nodes]
        counts.add(len(nodes_of(ceras.grad(outputs, layer.cell.kernel))))
    assert len(counts) == 1


class Passing(layers.SimpleRNNCell):
    def call(self, inputs, states, training=False):
        return inputs * self.get_dropout_mask(inputs), states


@pytest.mark.parametrize(
    "make",
    [
        lambda **options: layers.RNN(layers.SimpleRNNCell(**options), return_sequences=True),
        lambda **options: layers.RNN(Passing(**options), return_sequences=True),
        lambda **options: layers.RNN(
            [layers.SimpleRNNCell(**options) for _ in range(2)], return_sequences=True
        ),
    ],
)
def test_one_dropout_mask_serves_all_steps_of_a_batch(make):
    weights = {"kernel_initializer": "identity", "recurrent_initializer": "zeros"}
    layer = make(units=32, activation=None, dropout=0.5, seed=1, **weights)
    run = ceras.function(lambda x: layer(x, training=True))
    first, second = (run(np.ones((2, 3, 32))).numpy() for _ in range(2))
    assert len(np.unique(first)) == 2
    assert (first == first[:, :1]).all()
    assert (first[0] != first[1]).any() and (first != second).any()


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda k, **rates: k.layers.SimpleRNN(4, **rates), X.shape),
        (lambda k, **rates: k.layers.LSTM(4, **rates), X.shape),
        (lambda k, **rates: k.layers.GRU(4, **rates), X.shape),
        (lambda k, **rates: k.layers.GRU(4, reset_after=False, **rates), X.shape),
        (lambda k, **rates: k.layers.ConvLSTM1D(3, 2, **rates), (2, 3, 4, 2)),
        (
            lambda k, **rates: k.layers.ConvLSTM1D(3, 2, 1, "same", "channels_first", **rates),
            (2, 3, 2, 4),
        ),
    ],
)
def test_training_matches_keras_given_the_same_masks(make, shape):
    def factors(shape, count):
        return (random_array((count, *shape), 5) > 0).astype("float32") * 2

    def with_fixed_masks(k):
        layer = make(k, dropout=0.5, recurrent_dropout=0.5)
        count = getattr(layer.cell, "dropout_mask_count", None)
        if k is ceras:
            gates = layer.cell._gates
            layer.cell._draw_masks = lambda shape, *_: ops.convert_to_tensor(factors(shape, gates))
        else:
            layer.cell._create_dropout_mask = lambda x, _: (
                list(factors(x.shape, count)) if count else factors(x.shape, 1)[0]
            )
        return layer

    ours, theirs, x = with_fixed_masks(ceras), with_fixed_masks(keras), random_array(shape)
    expected = theirs(x, training=True)
    ours.build(shape)
    ours.set_weights(theirs.get_weights())
    assert_close(ours(x, training=True), expected)


@pytest.mark.parametrize("wrap", [lambda f: f, ceras.function])
@pytest.mark.parametrize(
    "make",
    [
        lambda: layers.LSTM(4, stateful=True),
        lambda: layers.RNN([layers.GRUCell(3), layers.LSTMCell(4)], stateful=True),
    ],
)
def test_a_stateful_layer_continues_until_reset(make, wrap):
    layer = make()
    run = wrap(lambda x: layer(x))
    whole = run(X)
    for reset in (layer.reset_state, layer.reset_states):
        reset()
        run(X[:, :2])
        assert_close(run(X[:, 2:]), whole)
    assert "rnn_state" not in [weight.name for weight in layer.weights]
    with pytest.raises(ValueError, match="batch_size=3"):
        run(X[:2])


def test_unknown_batch_and_length():
    x, state = ceras.KerasTensor((None, None, 2)), ceras.KerasTensor((None, 4))
    layer = layers.LSTM(4, go_backwards=True, **EVERYTHING)
    outputs = layer(layers.Masking()(x), initial_state=[state, state])
    assert [y.shape for y in outputs] == [(None, None, 4), (None, 4), (None, 4)]
    mask = ceras.KerasTensor((None, None), "bool")
    assert layers.RNN(Accumulator())(x, mask=mask).shape == (None, 1)
    assert layers.ConvLSTM1D(3, 2).compute_output_shape((None, None, 5, 2)) == (None, 4, 3)


def test_masks_flow_on_with_sequences_alone():
    masked = layers.Masking()(X * MASK[..., None])
    outputs, state = layers.GRU(4, **EVERYTHING)(masked)
    assert outputs._keras_mask.tolist() == MASK.tolist()
    assert state._keras_mask is None
    assert layers.GRU(4)(outputs)._keras_mask is None


def test_mixed_precision():
    layer = layers.LSTM(4, dtype="mixed_float16", stateful=True, dropout=0.1, return_state=True)
    outputs = layer(X, training=True)
    assert {y.dtype for y in outputs} == {"float16"}
    assert {x.dtype for x in (*layer.weights, *layer.states)} == {"float32"}
    assert_close(outputs[1:], layer.states)


def test_freezing_reaches_the_cell():
    layer = layers.GRU(4, trainable=False)
    layer.build(X.shape)
    assert not any(weight.trainable for weight in layer.weights)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: layers.LSTM(0), "`units` must be"),
        (lambda: layers.GRU(2, dropout=1.5), "`dropout` must be"),
        (lambda: layers.GRU(2, use_cudnn=True), "no cuDNN"),
        (lambda: layers.LSTM(2, return_sequence=True), "return_sequence"),
        (lambda: layers.RNN(layers.Dense(2)), "state_size"),
        (lambda: layers.RNN([]), "at least one cell"),
        (lambda: layers.LSTM(4)(X[0]), "ndim=3"),
        (lambda: layers.LSTM(4)(X[:, :0]), "no steps"),
        (lambda: layers.LSTM(4)(X, initial_state=H), "`initial_state` must hold"),
        (lambda: layers.GRU(3)(X, initial_state=H), r"\(3, 3\)"),
        (lambda: layers.GRU(3)(X, mask=MASK[:, :2]), "does not fit"),
        (lambda: layers.GRU(3, stateful=True).build((None, 5, 2)), "fixed batch size"),
        (lambda: layers.GRU(3, unroll=True)(ceras.KerasTensor((2, None, 2))), "known number"),
        (lambda: layers.ConvLSTM1D(2, 2).build((1, 2, None, 2)), "size of its frames"),
        (lambda: layers.ConvLSTM1D(2, 2, padding="causal"), "`padding` must be"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: layers.Bidirectional(layers.LSTM(4, return_sequences=True)), X.shape),
        (lambda: layers.GRU(4, dropout=0.3, recurrent_dropout=0.3, seed=1), X.shape),
        (lambda: layers.ConvLSTM1D(2, 2), (3, 5, 4, 2)),
        (lambda: layers.TimeDistributed(layers.SimpleRNN(2)), (3, 5, 4, 2)),
    ],
)
def test_kernels_match_the_interpreter(make, shape, request):
    def results(layer):
        outputs = layer(random_array(shape), mask=MASK, training=True)
        return outputs, ceras.grad(outputs * outputs, layer.trainable_weights)

    first, second = make(), make()
    first.build(shape)
    second.build(shape)
    second.set_weights(first.get_weights())
    expected = to_numpy(results(first))
    request.getfixturevalue("opencl")
    assert_close(ceras.function(results)(second), expected)


def test_a_model_learns_to_remember_the_first_token():
    ceras.utils.set_random_seed(0)
    tokens = np.random.default_rng(0).integers(1, 3, (64, 6))
    tokens[::2, 4:] = 0
    stages = [layers.Embedding(3, 4, mask_zero=True), layers.LSTM(8), layers.Dense(1, "sigmoid")]
    model = ceras.Sequential([ceras.Input((None,), dtype="int32"), *stages])
    model.compile(ceras.optimizers.Adam(0.05), "binary_crossentropy", metrics=["accuracy"])
    history = model.fit(tokens, tokens[:, 0] - 1, epochs=25, verbose=0).history
    assert history["accuracy"][-1] == 1
