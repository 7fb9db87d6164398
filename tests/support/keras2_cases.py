"""Code in Keras 2's spellings, which runs on the real one and on ceras alike.

A case is an expression, or lines that end in one. `tools/record_keras2.py` keeps Keras's answers.
"""

# A case is one line, however long.
# ruff: noqa: E501
import ast
import contextlib
import io
import tempfile
import textwrap
from functools import partial
from pathlib import Path

import numpy as np

ANSWERS = Path(__file__).parents[1] / "compat/keras2/answers.npz"
_NAMES = Path(__file__).with_name("keras2_names.py")
CASES = {}


def add_cases(cases, group, lines="", **named):
    cases.update({f"{group}: {x.strip()}": x.strip() for x in lines.strip().splitlines()})
    cases.update({f"{group}: {name}": textwrap.dedent(code) for name, code in named.items()})


_add = partial(add_cases, CASES)
_UNARY = (
    "abs argmax argmin batch_flatten cos cumprod cumsum elu exp expand_dims flatten hard_sigmoid "
    "identity int_shape is_sparse l2_normalize logsumexp max mean min ndim ones_like prod relu "
    "round shape sigmoid sign sin softmax softplus softsign sqrt square std stop_gradient sum tanh "
    "temporal_padding transpose var zeros_like count_params cast_to_floatx dtype eval get_value"
)
_BINARY = "equal greater greater_equal less less_equal maximum minimum not_equal"
_add("backend", "\n".join(f"K.{name}(t(2, 3, 4))" for name in _UNARY.split()))
_add("backend", "\n".join(f"K.{name}(K.round(t(5, 4)), K.round(t(4)))" for name in _BINARY.split()))
_add(
    "backend",
    """
    [f(t(2, 3, 4), axis=[0, 2], keepdims=True) for f in (K.sum, K.mean, K.max, K.std, K.var)]
    K.all(t(3, 4) > -1, 1), K.any(t(3, 4) > 1, axis=0), K.mean(t(3, 4) > 0)
    K.log(K.abs(t(3))), K.pow(t(3), 2), K.cast(t(5) * 3, "int32"), K.l2_normalize(t(3, 4), axis=1)
    K.clip(t(9), -0.5, 0.5), K.clip(t(9), 0.0, None), K.clip(t(9), 1.0, 0.0)
    K.switch(t(3, 1) > 0, t(3, 1), t(3, 1))
    K.switch(K.sum(t(3)) > 0, lambda: K.constant(1), K.constant(2))
    K.dot(t(2, 3), t(3, 4)), K.dot(t(2, 5, 3), t(3, 4)), K.dot(t(2, 3), t(4, 3, 5))
    K.batch_dot(t(2, 3), t(2, 3)), K.batch_dot(t(2, 3, 4), t(2, 4, 5))
    K.batch_dot(t(2, 3, 4), t(2, 5, 4), axes=2), K.batch_dot(t(2, 3), t(2, 5, 3), axes=[1, 2])
    K.batch_dot(t(2, 3, 4, 5), t(2, 6, 4, 2), (2, 2)), K.batch_dot(t(2, 3, 4), t(2, 4))
    K.reshape(t(2, 6), shape=(-1, 3)), K.squeeze(t(2, 1), axis=1), K.stack([t(2), t(2)])
    K.permute_dimensions(t(2, 3, 4), (2, 0, 1)), K.concatenate([t(2, 3), t(2, 1)])
    K.gather(t(4, 2), [3, 0]), K.one_hot([2, 0], 3)
    K.slice(t(4, 3), [1, 0], [2, -1]) if OURS else t(4, 3)[1:3]
    K.reverse(t(2, 3), 1), K.reverse(t(2, 3), [0, 1]), K.tile(t(2, 3), [2, 1])
    K.repeat(t(2, 3), 2), K.repeat_elements(t(2, 3), 2, 1)
    K.spatial_2d_padding(t(1, 2, 2, 1)), K.spatial_2d_padding(t(1, 2, 2, 1), ((1, 0), (0, 2)), FIRST)
    K.resize_images(t(1, 2, 3, 2), 2, 3, "channels_last")
    K.resize_images(t(1, 2, 3, 2), 2, 2, "channels_last", "bilinear")
    K.relu(t(9), alpha=0.1, max_value=1.0), K.relu(t(9), threshold=0.5), K.elu(t(5), 0.5)
    K.binary_crossentropy(K.sigmoid(t(2, 3)), K.sigmoid(t(2, 3)))
    K.binary_crossentropy(target=K.sigmoid(t(2, 3)), output=t(2, 3), from_logits=True)
    K.categorical_crossentropy(K.one_hot([2, 0], 3), K.abs(t(2, 3)))
    K.sparse_categorical_crossentropy(K.constant([2, 0]), K.softmax(t(2, 3)))
    K.in_top_k(t(3, 5), K.constant([0, 1, 2], "int32"), 2)
    K.ctc_batch_cost(K.constant([[0, 1], [2, 0]]), K.softmax(t(2, 5, 4)), [[5], [4]], [[2], [1]])
    K.bias_add(t(2, 3, 4), t(4)), K.bias_add(t(2, 3, 4), t(3), FIRST)
    K.batch_normalization(t(2, 3), t(3), K.abs(t(3)), t(3), t(3))
    K.batch_normalization(t(2, 3, 2, 2), t(3), K.abs(t(3)), t(3), t(3), axis=1)
    K.conv1d(t(1, 6, 2), t(3, 2, 2), padding="causal", dilation_rate=2)
    K.conv2d(t(1, 5, 5, 2), t(3, 3, 2, 2), (2, 2), "same"), K.conv3d(t(1, 3, 3, 3, 1), t(2, 2, 2, 1, 1))
    K.depthwise_conv2d(t(1, 4, 4, 2), t(3, 3, 2, 2))
    K.separable_conv2d(t(1, 4, 4, 2), t(3, 3, 2, 1), t(1, 1, 2, 3))
    K.pool2d(t(1, 4, 4, 1), (2, 2)), K.pool2d(t(1, 5, 5, 1), (2, 2), (2, 2), "same", pool_mode="avg")
    K.constant(2, shape=(2, 2)), K.constant([1, 2, 3, 4], shape=(2, 2)), K.arange(1, 7, 2)
    K.zeros((2, 3)), K.ones((2,), "int32"), K.eye(2), K.variable([1, 2]), K.arange(3)
    K.in_train_phase(t(2), t(2)), K.in_train_phase(t(2), t(2), True), K.in_test_phase(t(2), t(2))
    K.map_fn(K.sum, t(3, 2)), K.learning_phase(), K.int_shape(K.placeholder((None, 3)))[1]
    K.image_data_format(), K.floatx(), K.epsilon()
    """,
    variables="""
    a, b = K.variable([1.0, 2.0]), K.zeros((2,))
    K.set_value(b, [3, 4]); K.update_add(a, b); K.update_sub(b, [1.0, 1.0])
    first = K.batch_get_value([a, b])
    K.batch_set_value([(a, [0, 1])]); K.update(b, a * 5)
    first, a, b
    """,
    function="""
    model = seeded(Sequential([L.Dense(3, input_dim=2), L.Dense(1)]))
    outputs = [layer.output for layer in model.layers]
    K.function([model.input], outputs)([a(4, 2)]), K.function(model.input, outputs[0])(a(4, 2))
    """,
)

_add(
    "layers",
    """
    run(L.Conv2D(2, 3, padding="Same", input_shape=(4, 4, 1)), a(2, 4, 4, 1))
    run(L.CuDNNLSTM(3, return_sequences=True) if OURS else L.LSTM(3, return_sequences=True), a(2, 4, 2))
    run(L.CuDNNGRU(3) if OURS else L.GRU(3, reset_after=True), a(2, 4, 2))
    run(L.LSTM(3, input_dim=2, input_length=4, implementation=1), a(2, 4, 2))
    run(L.ThresholdedReLU(0.5), a(2, 9)), run(L.LeakyReLU(alpha=0.1), a(2, 9))
    run(L.Bidirectional(L.LSTM(2)), a(2, 4, 2))
    run(L.BatchNormalization(fused=False), a(2, 3))
    run(L.experimental.preprocessing.Rescaling(0.5), a(2, 3))
    Sequential([L.Dense(2, input_dim=3, weights=[a(3, 2), a(2)])]).predict(a(4, 3))
    Sequential([L.Conv1D(1, 2, weights=[a(2, 3, 1), a(1)])]).predict(a(2, 4, 3))
    Sequential([L.Dense(2, batch_input_shape=(5, 3))]).output_shape
    Sequential([L.Dense(2, input_shape=(3,), batch_size=4)]).input_shape
    """,
    shapes="""
    x = keras.Input((3,), batch_size=2, name="in")
    layer = L.Dense(4, name="block/dense")
    model = keras.Model(x, layer(x))
    layer(keras.Input((3,), batch_size=2))
    found = model.get_layer("block/dense")
    (found.input_shape, found.output_shape, found.get_output_shape_at(1), model.input_names,
     found.get_input_at(0) is x)
    """,
    stateful="""
    model = seeded(Sequential([L.GRU(2, stateful=True, batch_input_shape=(1, 3, 2))]))
    x = a(1, 3, 2)
    before = model.predict(x), model.predict(x)
    model.reset_states()
    before, model.predict(x)
    """,
    add_weight="""
    class Scale(L.Layer):
        def build(self, shape):
            self.factor = self.add_weight("scale/factor", [int(shape[-1])], initializer="ones")
        def call(self, x):
            return x * self.factor
    run(Scale(), a(2, 3))
    """,
)

# Keras 2's RMSprop added `epsilon` after the root, so here it is too small to matter.
_add(
    "optimizers",
    """
    trained(legacy.SGD(lr=0.1, decay=0.3, momentum=0.9, nesterov=True))
    trained(legacy.RMSprop(lr=0.01, rho=0.9, epsilon=1e-20, decay=0.0))
    trained(legacy.RMSprop(0.01, epsilon=1e-20, decay=0.5))
    trained(legacy.Adam(lr=0.05, epsilon=None, decay=0.2, amsgrad=False))
    trained(legacy.Adamax(lr=0.05, decay=0.2))
    trained(legacy.Adagrad(lr=0.1, decay=0.2))
    trained(legacy.Adadelta(lr=1.0, decay=0.2))
    trained(legacy.Nadam(lr=0.05, schedule_decay=0.004))
    """,
    decay_with_callbacks="""
    optimizer = legacy.SGD(lr=0.1, decay=0.3)
    plateau = C.ReduceLROnPlateau("loss", 0.5, patience=1, epsilon=100)
    weights = trained(optimizer, callbacks=[plateau], epochs=4)
    rate = K.get_value(optimizer.lr)
    K.set_value(optimizer.lr, 0.5)
    weights, rate, optimizer.lr, plateau.model.history.history["lr"]
    """,
)

_add(
    "training",
    """
    classifier(3).predict_generator(Batches(), workers=2, max_queue_size=3)
    classifier(3).evaluate_generator(Batches(), 2, use_multiprocessing=False)
    classifier(3).fit_generator(Batches(), epochs=2, shuffle=False, workers=2).history["loss"]
    classifier(3).fit(*data(), 4, 2, shuffle=False, workers=1).history["acc" if OURS else "accuracy"]
    keras.utils.to_categorical([1, 0], dtype="uint8"), keras.utils.to_categorical(y=[1], num_classes=3)
    keras.losses.MeanSquaredError(keras.losses.Reduction.AUTO)(a(2, 3), a(2, 3))
    keras.regularizers.l2(l=0.5)(t(3)), keras.regularizers.l1(l=0.5)(t(3))
    """,
    generator="""
    batches = (Batches()[step % 3] for step in range(100))
    history = classifier(3).fit_generator(batches, 2.5, 2, 0, None, data()).history
    history["loss"], history["val_loss"]
    """,
    metrics_for_all_outputs="""
    x = keras.Input((2,))
    model = seeded(keras.Model(x, [L.Dense(1, name=name)(x) for name in "pq"]))
    model.compile("sgd", "mse", ["mae"], sample_weight_mode=None)
    model.evaluate(a(4, 2), [a(4, 1), a(4, 1)]), model.metrics_names
    """,
    period="""
    saver = C.ModelCheckpoint("{epoch}.h5", period=2)
    classifier(3).fit(*data(), epochs=5, callbacks=[saver])
    sorted(os.listdir())
    """,
    own_step="""
    class Own(Sequential):
        def test_step(self, data):
            x, y = data
            self.compiled_loss(y, self(x), regularization_losses=self.losses)
            self.compiled_metrics.update_state(y, self(x))
            return {metric.name: metric.result() for metric in self.metrics}
    model = seeded(Own([L.Dense(1, input_dim=2, kernel_regularizer="l2")]))
    model.compile("sgd", "mse", metrics="mae")
    model.evaluate(a(6, 2), a(6, 1), batch_size=4)
    """,
)

_add(
    "text",
    """
    [text.text_to_word_sequence(x) for x in TEXTS]
    text.text_to_word_sequence("A-b,,c d", "-", False, ",")
    text.hashing_trick(TEXTS[0], 7, "md5"), text.hashing_trick("a bcd", 3, len)
    len(text.one_hot(TEXTS[0], 50))
    tokenized()
    tokenized(num_words=4)
    tokenized(num_words=5, oov_token="<unk>")
    tokenized(oov_token="the", lower=False)
    tokenized(char_level=True, num_words=9)
    tokenized(filters="", split="t")
    tokenized(analyzer=str.split)
    tokenized([x.split() for x in TEXTS])
    """,
    json="""
    tokenizer = text.Tokenizer(5, oov_token="?")
    tokenizer.fit_on_texts(TEXTS)
    config = text.tokenizer_from_json(tokenizer.to_json()).get_config()
    {k: json.loads(v) if k.startswith(("word_", "index_")) else str(v) for k, v in config.items()}
    """,
    numbers="""
    tokenizer = text.Tokenizer(4)
    tokenizer.fit_on_sequences([[1, 2, 2], [2, 9]])
    tokenizer.sequences_to_matrix([[1, 2, 2], [], [3, 9]], "tfidf")
    """,
)
_add(
    "sequence",
    """
    list(sequence.TimeseriesGenerator(a(12, 2), a(12), 3, batch_size=4))
    list(sequence.TimeseriesGenerator(a(20), a(20, 2), 5, 2, 3, 1, 17, False, True, 2))
    sequence.TimeseriesGenerator(a(12, 2), a(12), 3, shuffle=True, batch_size=4)[0]
    sequence.make_sampling_table(9, 0.1)
    sequence.skipgrams([1, 2, 0, 3, 4], 9, 2, 0, False, True)
    sequence.skipgrams([1, 2, 0, 3, 4], 9, 2, 1.5, False)[1]
    sequence.pad_sequences([[1], [2, 3, 4]], 2)
    """,
)

_add(
    "image",
    """
    flowed(rotation_range=40, shear_range=20, zoom_range=0.3, horizontal_flip=True, vertical_flip=True)
    flowed(channel_shift_range=30, brightness_range=(0.5, 1.5), rescale=1 / 255)
    flowed(zoom_range=(0.5, 2), data_format=FIRST, preprocessing_function=np.sqrt)
    [flowed(rotation_range=90, zoom_range=(1, 4), fill_mode=x, cval=7) for x in FILL_MODES]
    [flowed(rotation_range=90, interpolation_order=x) for x in range(6)]
    [flowed(**{WIDTH: x}, rotation_range=20) for x in (0.3, 2.5, 3, [-1, 2], [0.1, 0.4])]
    flowed(**{HEIGHT: 0.3})
    flowed(samplewise_std_normalization=True), flowed(samplewise_center=True)
    flowed(featurewise_std_normalization=True, rescale=0.5), flowed(featurewise_center=True)
    flowed(featurewise_center=True, data_format=FIRST), flowed(zca_whitening=True, zca_epsilon=50)
    image.apply_affine_transform(pictures(1)[0].T, 30, 1, -2, 10, 0.8, 1.2)
    image.apply_affine_transform(pictures(1)[0].astype("uint8"), 31, 0, 0, 0, 1, 1, 0, 1, 2)
    image.apply_brightness_shift(pictures(1)[0], 0.7), image.apply_channel_shift(a(2, 3, 3), 0.5)
    image.apply_brightness_shift(a(3, 3, 3), 1.3, False)
    image.random_rotation(a(2, 5, 5), 30), image.random_shear(a(5, 5, 1), 30, 0, 1, 2, "reflect")
    image.random_zoom(a(2, 5, 5), (0.5, 2)), image.random_channel_shift(a(2, 5, 5), 1)
    image.random_brightness(pictures(1)[0], (0.5, 2))
    image.random_shift(a(1, 5, 5), 0, 0)
    image.smart_resize(pictures(2), (2, 3)), image.smart_resize(pictures(1)[0], (8, 4), "nearest")
    Generator().apply_transform(pictures(1)[0], {"tx": 2, "flip_vertical": True})
    listed(Generator().flow_from_directory(folders(), (4, 3), batch_size=4, seed=1))
    listed(Generator().flow_from_directory(folders(), (4, 4), "grayscale", ["dog", "cat"], "binary"))
    listed(Generator().flow_from_directory(folders(), (2, 2), "rgba", class_mode="input"))
    listed(Generator().flow_from_directory(folders(), (2, 4), class_mode=None, keep_aspect_ratio=True))
    [listed(SPLIT.flow_from_directory(folders(), (2, 2), class_mode="sparse", subset=x)) for x in SUBSETS]
    listed(Generator().flow_from_dataframe(table(), folders(), target_size=(2, 3), seed=2))
    listed(framed(y_col="tags", weight_col="age"))
    listed(framed(classes=["cat", "dog"], class_mode="binary"))
    listed(framed(classes=["cat", "owl"], class_mode="sparse", interpolation="bilinear"))
    framed(y_col=["age", "size"], class_mode="raw")[0], framed(class_mode=None)[0]
    framed(y_col=["age", "size"], class_mode="multi_output")[0]
    [listed(SPLIT.flow_from_dataframe(table(), folders(), target_size=(2, 2), subset=x)) for x in SUBSETS]
    [SPLIT.flow(pictures(6), np.arange(6) % 2, subset=x)[0] for x in SUBSETS]
    Generator().flow((pictures(3), [a(3, 2)]), a(3), 2, False, a(3))[1]
    image.img_to_array(image.load_img(folders() + "/cat/0.png", grayscale=True))
    """,
    passes="""
    flow = Generator(rotation_range=9).flow(pictures(5), np.arange(5), 2, seed=3)
    first = [flow.next()[1] for _ in range(4)]
    flow.reset()
    first, next(flow), len(flow), flow.n, flow.total_batches_seen
    """,
    augmented_fit="""
    generator = Generator(featurewise_std_normalization=True, rotation_range=30)
    generator.fit(pictures(3), True, 2, seed=1)
    generator.mean, generator.std
    """,
)

_add(
    "scikit_learn",
    classifier="""
    x, y = data()
    labels = np.array(["a", "b", "c"])[y.argmax(1)]
    wrapped = wrappers.KerasClassifier(classifier, classes=3, epochs=2, batch_size=4, shuffle=False)
    wrapped.fit(x, labels)
    wrapped.predict_proba(x), wrapped.predict(x), wrapped.score(x, labels), wrapped.classes_
    """,
    regressor="""
    x, y = data()
    wrapped = wrappers.KerasRegressor(lambda: classifier(1), epochs=2, shuffle=False)
    wrapped.fit(x, y[:, 0])
    wrapped.predict(x), wrapped.score(x, y[:, 0])
    """,
)


def _arrays(value):
    if isinstance(value, dict):
        value = sorted(value.items())
    if not isinstance(value, (list, tuple)):
        return [np.asarray(value)]
    parts = [array for item in value for array in _arrays(item)]
    if all(part.ndim == 0 for part in parts):
        return [np.array(parts)]
    return parts


def answer(code, keras, is_keras_2=False):
    """The value of a case's last line, as a flat list of arrays."""
    names = {"keras": keras, "OURS": not is_keras_2, "__name__": __name__}
    *lines, last = ast.parse(code).body
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        exec(_NAMES.read_text("utf-8"), names)
        np.random.seed(0)
        exec(compile(ast.Module(lines, []), "case", "exec"), names)
        return _arrays(eval(compile(ast.Expression(last.value), "case", "eval"), names))
