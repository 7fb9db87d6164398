"""Small ONNX models written as text, and their comparison with ONNX Runtime."""

import io

import numpy as np
import onnx
import onnx.parser
import onnxruntime

import ceras
from tests.support.closeness import assert_close


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype("float32")


def parsed(text, opset=18, **initializers):
    """`text` starts at the graph's inputs."""
    imports = f'["" : {opset}, "ai.onnx.ml" : 2, "local" : 1]'
    model = onnx.parser.parse_model(f"<ir_version: 10, opset_import: {imports}> graph_1 {text}")
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(np.asarray(x), name) for name, x in initializers.items()
    )
    return model


def loaded(proto, **options):
    return ceras.interop.load_onnx(io.BytesIO(proto.SerializeToString()), **options)


def assert_matches_runtime(proto, *inputs, model=None):
    session = onnxruntime.InferenceSession(proto.SerializeToString())
    expected = session.run(None, {x.name: data for x, data in zip(session.get_inputs(), inputs)})
    results = (model or loaded(proto)).predict_on_batch(list(inputs))
    for output, wanted in zip(session.get_outputs(), expected):
        result = results[output.name] if len(expected) > 1 else results
        assert_close(result, wanted, 1e-5)


def classifier():
    """As PyTorch writes one, with the shape arithmetic of `x.view(x.size(0), -1)`."""
    text = """(float[N,3,H,W] image) => (float[N,2] probabilities) {
        a = Conv<pads=[1,1,1,1], strides=[2,2]>(image, kernel)
        b = BatchNormalization<momentum=0.5>(a, scale, shift, mean, variance)
        c = Relu(b)
        d = Conv<pads=[1,1,1,1], group=4>(c, depthwise)
        e = Add(c, d)
        pooled = GlobalAveragePool(e)
        sizes = Shape(pooled)
        zero = Constant<value=int64 {0}>()
        first = Constant<value_ints=[0]>()
        rest = Constant<value_ints=[-1]>()
        count = Gather(sizes, zero)
        counts = Unsqueeze(count, first)
        shape = Concat<axis=0>(counts, rest)
        features = Reshape(pooled, shape)
        dropped = Dropout(features, rate)
        logits = Gemm<transB=1>(dropped, head, bias)
        probabilities = Softmax(logits)
    }"""
    return parsed(
        text,
        kernel=normal(4, 3, 3, 3),
        scale=np.ones(4, "float32"),
        shift=np.zeros(4, "float32"),
        mean=normal(4),
        variance=np.full(4, 2, "float32"),
        depthwise=normal(4, 1, 3, 3) / 3,
        rate=np.float32(0.1),
        head=normal(2, 4),
        bias=np.zeros(2, "float32"),
    )
