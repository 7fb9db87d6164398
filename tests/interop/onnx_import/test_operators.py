"""What the node tests leave out, against ONNX Runtime."""

import numpy as np
import pytest

import ceras
from tests.support.nodes import nodes_of
from tests.support.onnx_files import assert_matches_runtime, loaded, normal, parsed

TENSORS = {
    "w": normal(4, 4, 3, 3) / 4,
    "grouped": normal(4, 3, 3, 2),
    "v": np.abs(normal(4)) + 0.5,
    "pair": normal(2),
    "slope": normal(4, 1, 1),
    "up": np.float32([1, 1, 2, 1.5]),
    "down": np.float32([1, 1, 0.6, 0.5]),
    "none": np.float32([]),
    "half": np.float32(0.5),
    "zero": [0],
    "one": [1],
    "two": [2],
    "back": [-1],
    "last": [2**63 - 1],
    "before": [-(2**63)],
    "pads": [0, 1, 1, 0, 0, 0, 2, 1],
    "at": np.int64(1),
}
ON_IMAGES = [
    (9, "y = Upsample(x, up)"),
    (9, 'y = Upsample<mode="linear">(x, up)'),
    (10, "y = Resize(x, down)"),
    (11, 'y = Resize<mode="cubic", coordinate_transformation_mode="align_corners">(x, none, up)'),
    (11, 'y = Resize<coordinate_transformation_mode="tf_half_pixel_for_nn">(x, none, down)'),
    (9, "y = Softmax(x)"),
    (11, "y = LogSoftmax<axis=2>(x)"),
    (9, "y = Clip<min=-0.5>(x)"),
    (9, "y = Slice<starts=[1], ends=[99], axes=[2]>(x)"),
    (9, "y = Pad<pads=[0,0,1,-1,0,0,0,2], value=1.5>(x)"),
    (9, "y, places = TopK<k=2, axis=1>(x)"),
    (11, "h = Unsqueeze<axes=[0,3]>(x) y = Squeeze<axes=[3]>(h)"),
    (11, "a, b = Split<axis=1, split=[1,3]>(x) y = Concat<axis=1>(b, a)"),
    (11, "y = ReduceSum<axes=[2,0], keepdims=0>(x)"),
    (18, "y = ReduceMean(x, one)"),
    (18, "y = Slice(x, one, last, two)"),
    (18, "y = Slice(x, back, before, one, back)"),
    (18, 'y = Pad<mode="reflect">(x, pads)'),
    (18, "y = PRelu(x, slope)"),
    (18, "y = Mul(x, half)"),
    (18, "h = GlobalMaxPool(x) s = Sigmoid(h) y = Mul(s, x)"),
    (18, "y = BatchNormalization(x, v, v, v, v)"),
    (18, "y = InstanceNormalization(x, v, v)"),
    (18, "y = GroupNormalization<num_groups=2>(x, pair, pair)"),
    (18, "y = LRN<size=3, alpha=0.5>(x)"),
    (18, 'y = Conv<auto_pad="SAME_LOWER", strides=[2,2]>(x, w, v)'),
    (18, "y = ConvTranspose<group=2, strides=[2,3], pads=[1,0,0,1], dilations=[2,1]>(x, grouped)"),
    (18, "y = ConvTranspose<strides=[2,3], output_padding=[1,2], pads=[0,1,0,1]>(x, w, v)"),
    (18, 'y = ConvTranspose<strides=[2,2], auto_pad="SAME_LOWER">(x, w)'),
    (18, "y = AveragePool<kernel_shape=[3,2], strides=[2,2], ceil_mode=1, count_include_pad=1>(x)"),
    (18, "h, i = MaxPool<kernel_shape=[2,2], strides=[2,2]>(x) y = Cast<to=1>(i)"),
    (
        18,
        """parts = SplitToSequence<axis=1, keepdims=0>(x)
        second = SequenceAt(parts, at)
        fewer = SequenceErase(parts, at)
        more = SequenceInsert(fewer, second)
        y = ConcatFromSequence<axis=-1, new_axis=1>(more)""",
    ),
    (
        18,
        """parts = SequenceConstruct(x, x, x)
        count = SequenceLength(parts)
        counts = Unsqueeze(count, zero)
        y = Slice(x, zero, counts, one)""",
    ),
]


@pytest.mark.parametrize("source", ["x = Identity(image)", "x = Conv<pads=[1,1,1,1]>(image, w)"])
@pytest.mark.parametrize(("opset", "nodes"), ON_IMAGES)
def test_on_images_in_either_layout(source, opset, nodes):
    proto = parsed(f"(float[N,4,H,W] image) => (float y) {{ {source} {nodes} }}", opset, **TENSORS)
    proto.graph.output[0].type.tensor_type.ClearField("shape")
    assert_matches_runtime(proto, normal(2, 4, 6, 5))


def recurrent(op, options):
    gates = {"RNN": 1, "GRU": 3, "LSTM": 4}[op]
    states = "h, h, p" if op == "LSTM" else "h"
    text = f"""(float[T,N,3] x, int32[N] lengths, float[2,N,2] h)
        => (float[T,2,N,2] y, float[2,N,2] last) {{
        y, last = {op}<direction="bidirectional", hidden_size=2 {options}>(x,w,r,b,lengths,{states})
    }}"""
    weights = {"w": normal(2, 2 * gates, 3), "r": normal(2, 2 * gates, 2), "p": normal(2, 6)}
    inputs = normal(5, 3, 3), np.int32([5, 1, 3]), normal(2, 3, 2)
    return parsed(text, b=normal(2, 4 * gates), **weights), *inputs


@pytest.mark.parametrize(
    ("op", "options"),
    [
        ("RNN", ', activations=["Relu", "Softsign"]'),
        ("GRU", ""),
        ("GRU", ", linear_before_reset=1"),
        ("LSTM", ", input_forget=1"),
        (
            "GRU",
            ', activations=["HardSigmoid", "Tanh", "Sigmoid", "ScaledTanh"], clip=1.5,'
            "activation_alpha=[0.3, 0.7], activation_beta=[0.4, 1.2]",
        ),
    ],
)
def test_recurrent_with_lengths(op, options):
    assert_matches_runtime(*recurrent(op, options))


def test_lstm_on_opencl(opencl):
    assert_matches_runtime(*recurrent("LSTM", ""))


def primitives(proto, x):
    return {node.primitive.name for node in nodes_of(loaded(proto)(x))}


def loop(header, body, result="last", state="float[N] old", more=""):
    text = f"""(float[N] x) => (float y) {{
        sizes = Shape(x)
        count = Squeeze(sizes)
        {header} <body = step (int64 i, bool on, {state}) => (bool again, new {more}) {{ {body} }}>
        y = Identity({result})
    }}""".replace(", new ", f", {state.replace('old', 'new')} ")
    scalars = {"yes": True, "three": np.int64(3), "big": np.float32(100), "zero": [0]}
    proto = parsed(text, w=np.float32([1.5]), **scalars)
    proto.graph.output[0].type.tensor_type.ClearField("shape")
    return proto


@pytest.mark.parametrize("condition", ["Identity(on)", "Less(i, three)"])
def test_a_loop_that_the_host_can_count_is_a_scan_with_a_gradient(condition):
    body = (
        f"again = {condition} item = Gather(x, i) h = Mul(old, w) new = Add(h, item) z = Neg(new)"
    )
    proto = loop("last, all = Loop(count, yes, x)", body, "all", more=", float[N] z")
    x = normal(6)
    assert_matches_runtime(proto, x)
    assert "scan" in primitives(proto, x)
    model = loaded(proto)
    (w,) = model.weights
    slope = float(ceras.grad(ceras.ops.sum(model(x)), w)[0])
    totals = [(w.assign([value]), float(ceras.ops.sum(model(x))))[1] for value in (1.499, 1.501)]
    assert slope == pytest.approx((totals[1] - totals[0]) / 0.002, rel=1e-2)


def test_a_loop_that_the_data_ends(opencl):
    body = "new = Mul(old, w) top = ReduceMax<keepdims=0>(new) again = Less(top, big)"
    assert_matches_runtime(loop('last = Loop("", yes, x)', body), np.float32([1, 2]))


def test_a_loop_whose_state_grows_is_unrolled():
    body = "again = Identity(on) new = Concat<axis=0>(old, x)"
    assert_matches_runtime(
        loop("last = Loop(three, yes, x)", body, state="float[?] old"), normal(2)
    )


def test_a_loop_that_fills_a_sequence():
    text = """(float[N] x) => (float[3,N] y) {
        empty = SequenceEmpty()
        all = Loop(three, yes, empty) <body = step (int64 i, bool on, seq(float[N]) old)
            => (bool on, seq(float[N]) new) {
            factor = Cast<to=1>(i)
            item = Mul(x, factor)
            new = SequenceInsert(old, item)
        }>
        y = ConcatFromSequence<axis=0, new_axis=1>(all)
    }"""
    assert_matches_runtime(parsed(text, three=np.int64(3), yes=True), normal(2))


def test_an_endless_loop_is_refused():
    proto = loop('last = Loop("", yes, x)', "again = Identity(on) new = Identity(old)")
    with pytest.raises(ValueError, match="limit of 4,096 steps"):
        loaded(proto)(normal(2))


def test_branches_on_data_and_on_shapes():
    text = """(float[N] x) => (float[?] y) {
        total = ReduceSum<keepdims=0>(x)
        positive = Greater(total, nought)
        h = If(positive) <then_branch = a () => (float[N] r) { r = Mul(x, w) },
                          else_branch = b () => (float[N] r) { r = Exp(x) }>
        size = Size(x)
        alone = Equal(size, one)
        y = If(alone) <then_branch = c () => (float[?] r) { r = Concat<axis=0>(h, h) },
                       else_branch = d () => (float[?] r) { r = Identity(h) }>
    }"""
    proto = parsed(text, nought=np.float32(0), one=np.int64(1), w=np.float32([3]))
    model = loaded(proto)
    for x in ([1], [1, 2], [1, -2]):
        assert_matches_runtime(proto, np.float32(x), model=model)


def test_scan_along_other_axes_and_backwards():
    text = """(float[N,T] x, float[N] start) => (float[N] last, float[N,T] y) {
        last, y = Scan<num_scan_inputs=1, scan_input_axes=[1], scan_input_directions=[1],
            scan_output_axes=[1], scan_output_directions=[1],
            body = step (float[N] old, float[N] item) => (float[N] new, float[N] shown) {
                new = Sub(item, old) shown = Tanh(new)
            }>(start, x)
    }"""
    assert_matches_runtime(parsed(text), normal(2, 4), normal(2))


def test_an_id_out_of_range_is_an_error():
    text = "(int64[N] ids) => (float[N,2] y) { y = Gather(table, ids) }"
    model = loaded(parsed(text, table=normal(5, 2)))
    with pytest.raises(ValueError, match="The index 5 is out of range"):
        model.predict(np.array([0, 5]), verbose=0)


@pytest.mark.parametrize(
    ("node", "mean", "deviation"),
    [
        ("RandomNormalLike<mean=2.0, scale=3.0>(x)", 2, 3),
        ("RandomNormal<shape=[9999], seed=1.5>()", 0, 1),
        ("RandomUniformLike<low=1.0, high=4.0>(x)", 2.5, 0.75**0.5),
        ("RandomUniform<shape=[9999]>()", 0.5, 12**-0.5),
    ],
)
def test_random_numbers(node, mean, deviation):
    model = loaded(parsed(f"(float[N] x) => (float[N] y) {{ y = {node} }}"))
    first, second = (model.predict_on_batch(np.zeros(9999)) for _ in range(2))
    np.testing.assert_allclose([first.mean(), first.std()], [mean, deviation], atol=deviation / 15)
    assert (first != second).any()


@pytest.mark.parametrize("norm", ["MAX", "L1", "L2"])
def test_a_scikit_learn_pipeline(norm):
    text = f"""(float[N,3] x) => (int64[N] label, float[N,2] scores) {{
        a = ai.onnx.ml.Scaler<offset=[1.0, 2.0, 3.0], scale=[0.5, 1.0, -1.0]>(x)
        b = ai.onnx.ml.Normalizer<norm="{norm}">(a)
        scores = MatMul(b, w)
        best = ArgMax<axis=1>(scores)
        row = ai.onnx.ml.ArrayFeatureExtractor(classes, best)
        label = Reshape(row, flat)
        named = ai.onnx.ml.ZipMap<classlabels_int64s=[7, 9]>(scores)
    }}"""
    proto = parsed(text, w=normal(3, 2), classes=[7, 9], flat=[-1])
    assert_matches_runtime(proto, normal(6, 3))
    named, scores = (loaded(proto, outputs=[name])(normal(6, 3)) for name in ("named", "scores"))
    np.testing.assert_array_equal(named, scores)
