"""Running an exported model in ONNX Runtime, beside the model itself."""

import io

import numpy as np
import onnx
import onnxruntime

import ceras
from ceras import tree
from tests.support.closeness import assert_close


def exported(model, **options):
    file = io.BytesIO()
    model.export(file, format="onnx", verbose=False, **options)
    proto = onnx.load_from_string(file.getvalue())
    onnx.checker.check_model(proto, full_check=True)
    return proto


def runner(proto):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(proto.SerializeToString(), options)
    names = [x.name for x in proto.graph.input]
    return lambda inputs: session.run(None, dict(zip(names, tree.flatten(inputs), strict=True)))


def sample(shape, dtype="float32", seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=shape) if "float" in dtype else rng.integers(0, 5, shape)
    return values.astype(dtype)


def shaken(model):
    """Biases and moving statistics start as zeros and ones, which would hide mistakes."""
    rng = np.random.default_rng(1)
    for weight in model.weights:
        if weight.ndim == 1 and weight.dtype == "float32":
            weight.assign(weight.numpy() + rng.uniform(-0.2, 0.2, weight.shape).astype("float32"))
    return model


def assert_same_outputs(model, run, inputs):
    expected = tree.flatten(model(inputs, training=False))
    for ours, theirs in zip(expected, run(inputs), strict=True):
        assert theirs.dtype == ours.dtype
        assert_close(theirs, ours)


def assert_exports(model, sizes=((1, 9), (2, 12), (5, 7)), **options):
    """`sizes` holds pairs: a batch size, and a size for the other free axes."""
    proto = exported(shaken(model), **options)
    run = runner(proto)
    for batch, free in sizes:
        arrays = [
            sample((batch, *(size or free for size in x.shape[1:])), x.dtype, seed)
            for seed, x in enumerate(model.inputs)
        ]
        assert_same_outputs(model, run, tree.pack_sequence_as(model.input, arrays))
    return proto


def model_of(function, *shapes, dtype="float32"):
    inputs = [ceras.Input(shape, dtype=dtype) for shape in shapes]
    return ceras.Model(inputs, function(*inputs))


class Applying(ceras.Layer):
    """A custom layer whose function never sees a size of None."""

    def __init__(self, function, example_dtype):
        super().__init__(name="custom")
        self.function, self.example_dtype = function, example_dtype

    def call(self, inputs):
        return self.function(inputs)

    def compute_output_shape(self, input_shape):
        """Only the nesting matters."""
        example = ceras.ops.ones([size or 5 for size in input_shape], self.example_dtype)
        return tree.map_structure(lambda _: (None,), self.function(example))


def custom_model(function, shape, dtype="float32"):
    return model_of(Applying(function, dtype), shape, dtype=dtype)


def operators(proto):
    return [node.op_type for node in proto.graph.node]
