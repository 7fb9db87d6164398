"""What `build` and `call` are handed: shapes, masks and `training`."""

import keras
import numpy as np
import pytest

import ceras

STEPS = np.arange(12, dtype="float32").reshape(3, 2, 2)
MASK = np.array([[False, True], [True, True], [True, False]])


def shapes_given_to_build(k, build, call, *args, **kwargs):
    seen = []
    members = {"build": build(seen), "call": call}
    type("Probe", (k.Layer,), members)()(*args, **kwargs)
    return seen[0]


@pytest.mark.parametrize(
    ("build", "call", "kwargs"),
    [
        (
            lambda seen: lambda _, x_shape, attention_mask_shape: seen.append(attention_mask_shape),
            lambda _, x, attention_mask=None: x,
            {"x": STEPS, "attention_mask": MASK},
        ),
        (
            lambda seen: lambda _, x_shape=None, y_shape=None: seen.append((x_shape, y_shape)),
            lambda _, x=None, y=None: y,
            {"y": STEPS},
        ),
        (
            lambda seen: lambda _, input_shape: seen.append(input_shape),
            lambda _, x, y: x,
            {"y": STEPS[0], "x": STEPS},
        ),
        (
            lambda seen: lambda _, input_shape: seen.append(input_shape),
            lambda _, x, input: x,
            {"x": STEPS, "input": STEPS[0]},
        ),
        (
            lambda seen: lambda _, *, x_shape, y_shape: seen.append((x_shape, y_shape)),
            lambda _, x, y: x,
            {"x": STEPS, "y": STEPS[0]},
        ),
    ],
)
def test_build_gets_the_shapes_that_keras_gives(build, call, kwargs):
    ours, theirs = (shapes_given_to_build(k, build, call, **kwargs) for k in (ceras, keras))
    assert ours == theirs


class Masked(ceras.Layer):
    def build(self, x_shape, attention_mask_shape):
        self.bias = self.add_weight(shape=attention_mask_shape[1:])

    def compute_output_shape(self, x_shape, attention_mask_shape):
        return (x_shape[0], attention_mask_shape[1])

    def call(self, x, attention_mask):
        return ceras.ops.where(attention_mask, self.bias, 0.0)


def test_a_mask_shape_sizes_weights_and_outputs_and_is_saved():
    layer = Masked()
    assert layer(ceras.Input((2,)), ceras.Input((5,), dtype="bool")).shape == (None, 5)
    twin = Masked()
    twin.build_from_config(layer.get_build_config())
    assert twin.bias.shape == (5,)


def test_a_shape_parameter_that_matches_no_argument_is_warned_of():
    with pytest.warns(UserWarning, match="z_shape") as caught:
        shapes_given_to_build(
            ceras, lambda seen: lambda _, x_shape, z_shape: seen.append(0), lambda _, x: x, STEPS
        )
    assert caught[0].filename == __file__


def masking(k):
    class Masking(k.Layer):
        def call(self, x, mask=None):
            return x if mask is None else x * k.ops.cast(mask, x.dtype)[..., None]

    return Masking()


@pytest.mark.filterwarnings("ignore:.*support masking")
@pytest.mark.parametrize(
    "make",
    [
        masking,
        lambda k: k.Sequential([masking(k)]),
        lambda k: k.layers.BatchNormalization(),
        lambda k: k.layers.Lambda(lambda x, mask=None: x * mask[:, None], lambda shape: shape),
    ],
)
def test_time_distributed_hands_each_step_its_mask(make):
    ours, theirs = (
        k.layers.TimeDistributed(make(k))(STEPS, mask=k.ops.array(MASK), training=True)
        for k in (ceras, keras)
    )
    np.testing.assert_allclose(ours, theirs, rtol=1e-4)


@pytest.mark.parametrize(
    "make",
    [
        lambda: ceras.layers.LSTM(1),
        lambda: ceras.Sequential([ceras.layers.GlobalAveragePooling1D()]),
        ceras.layers.BatchNormalization,
        ceras.layers.Softmax,
    ],
)
def test_a_flag_for_each_step_is_withheld_from_layers_that_mask_inside_a_step(make):
    layer, x = ceras.layers.TimeDistributed(make()), STEPS[..., None] * np.float32([1, 2])
    np.testing.assert_array_equal(layer(x, mask=MASK, training=True), layer(x, training=True))


@pytest.mark.filterwarnings("ignore:.*support masking")
def test_a_sequential_without_one_input_shape_hands_on_its_mask():
    class First(ceras.Layer):
        def call(self, pair, mask=None):
            return ceras.ops.where(mask[..., None], pair[0], 0)

    outputs = ceras.Sequential([First()])([STEPS, STEPS], mask=MASK)
    np.testing.assert_array_equal(outputs, STEPS * MASK[..., None])


@pytest.mark.parametrize("kind", ["functional", "sequential", "unbuilt"])
def test_the_call_method_of_a_model_hands_on_training(kind):
    class Flag(ceras.Layer):
        def call(self, x, training=False):
            return x * float(training)

    x = ceras.Input((2, 2))
    model = {
        "functional": lambda: ceras.Model(x, Flag()(x)),
        "sequential": lambda: ceras.Sequential([x, Flag()]),
        "unbuilt": lambda: ceras.Sequential([Flag()]),
    }[kind]()
    np.testing.assert_array_equal(model.call(STEPS, training=True), STEPS)
    np.testing.assert_array_equal(model.call(STEPS), 0 * STEPS)


@pytest.mark.parametrize("penalty", ["l2", ceras.ops.mean])
def test_an_empty_batch_has_no_activity(penalty):
    layer = ceras.layers.Dense(2, activity_regularizer=penalty)
    layer(STEPS[:0])
    assert [float(loss) for loss in layer.losses] == [0]


def test_a_method_assigned_to_one_layer_is_used():
    layer = ceras.Layer()
    layer.call = lambda x: x * layer.factor
    layer.build = lambda shape: setattr(layer, "factor", shape[0])
    np.testing.assert_array_equal(layer(STEPS), STEPS * 3)


@pytest.mark.parametrize(
    ("make", "flag"),
    [
        (lambda **flags: ceras.layers.Conv1D(2, 1, **flags), "use_bias"),
        (lambda **flags: ceras.layers.LSTM(2, **flags), "use_bias"),
        (lambda **flags: ceras.layers.GRU(2, **flags), "use_bias"),
        (ceras.layers.BatchNormalization, "scale"),
        (ceras.layers.BatchNormalization, "center"),
    ],
)
def test_a_weight_is_left_out_once_its_flag_is_cleared(make, flag):
    cleared, without = make(), make(**{flag: False})
    for layer in (cleared, without):
        layer.build(STEPS.shape)
        layer.set_weights([np.full(weight.shape, 0.1) for weight in layer.weights])
    setattr(getattr(cleared, "cell", cleared), flag, False)
    np.testing.assert_array_equal(cleared(STEPS), without(STEPS))
