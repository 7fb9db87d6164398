"""A small file for each of ceras's readers, and a process that reads them under caps.

A C library may crash or hang on a damaged file, which must fail one test and not end the run.
"""

import contextlib
import dis
import gzip
import json
import multiprocessing
import signal
import sys
import tempfile
import traceback
import warnings
from functools import cache
from pathlib import Path

import numpy as np

import ceras
from ceras import layers
from ceras.datasets import idx
from ceras.runtime.interpreter import NumpyDevice
from ceras.saving import limits
from ceras.session.engine import engine
from tests.support import graphs
from tests.support.dlprimitives import network, operator

MOST_SECONDS, MOST_BYTES = 10, 1 << 30
NET = network(
    {"data": (2, 2, 6, 6), "label": (2,)},
    operator(
        "conv", "Convolution2D", "data", channels_out=2, kernel=3, pad=1, stride=[1, 1], groups=1
    ),
    operator("norm", "BatchNorm", "conv", eps=0.001, momentum=0.1),
    operator("sum", "Elementwise", "norm data", operation="sum", coef1=2),
    operator("pool", "Pooling2D", "sum", kernel=2, stride=2, mode="max"),
    operator("flat", "Reshape", "pool", dims=[0, -1]),
    operator("dense", "InnerProduct", "flat", outputs=3, activation="relu"),
    operator("loss", "SoftmaxWithLoss", "dense label"),
)


def _model():
    ceras.backend.clear_session()
    image, ids = ceras.Input((4, 4, 1)), ceras.Input((3,), dtype="int32")
    inner = ceras.Sequential(
        [layers.Conv2D(2, 2), layers.MaxPooling2D(), layers.BatchNormalization()]
    )
    words = layers.Bidirectional(layers.GRU(1))(layers.Embedding(4, 2)(ids))
    joined = layers.Dropout(0.5)(layers.Reshape((2,))(inner(image)) * 2 + words)
    model = ceras.Model([image, ids], layers.Dense(2, kernel_regularizer="l2")(joined))
    rate = ceras.optimizers.schedules.CosineDecay(0.1, 9)
    model.compile(ceras.optimizers.SGD(rate, momentum=0.5), "mse", metrics=["mae"])
    model.fit([np.ones((2, 4, 4, 1)), np.ones((2, 3))], np.ones((2, 2)), verbose=0)
    return model


model = cache(_model)


def _text_model():
    vectorize = layers.TextVectorization(output_mode="tf_idf")
    vectorize.adapt(["one two", "two three"])
    return ceras.Sequential([ceras.Input((1,), dtype="string"), vectorize, layers.Dense(1)])


@cache
def _variables():
    return [ceras.Variable(np.ones((2, 3)), name="a"), ceras.Variable(np.int32(3), name="b")]


def _written(write, name):
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder, name))
        return path.read_bytes()


def _parameters(name):
    net = ceras.interop.load_dlprimitives(NET)
    return _written(lambda x: ceras.interop.save_dlprimitives_parameters(net, NET, x), name)


def _onnx():
    from tests.support.onnx_files import classifier

    return classifier().SerializeToString()


def _use_graph(path):
    """What loading lets through must compile, and give the shapes that it declares."""
    graph = ceras.Graph.load(path)
    try:
        graph.in_place()
        if all(node.op != "while" for node in graph):
            tensors = [node for node in graph if node.dtype != "tuple"]
            inputs = [np.zeros(node.shape) for node in graph.placeholders]
            values = graph.keep(*tensors).run(inputs)["values"]
            assert all(values[node.name].shape == node.shape for node in tensors)
    except ValueError as error:
        assert "is out of range" in str(error)


def _load_weights(path):
    model().load_weights(path)


def _load_shards(path):
    model().save_weights(path.with_name("one.weights.h5"))
    with contextlib.suppress(FileNotFoundError):
        model().load_weights(path)


def _load_parameters(path):
    ceras.interop.load_dlprimitives(NET, path)


def _restore(path):
    ceras.saving.variables.restore_variables(_variables(), path)


_IDX = b"\0\0\x08\x03" + np.array([2, 2, 2], ">u4").tobytes() + bytes(range(8))
_FIXTURES = Path(__file__).parents[1] / "saving" / "fixtures"
load_model = ceras.models.load_model

# For each reader: what makes a good file, and what reads a path.
READERS = {
    "keras": (lambda: _written(model().save, "x.keras"), load_model),
    "keras with assets": (lambda: _written(_text_model().save, "x.keras"), load_model),
    "keras 2": ((_FIXTURES / "tf_keras-2.22-functional.keras").read_bytes, load_model),
    "h5": (lambda: _written(model().save, "x.h5"), load_model),
    "weights": (lambda: _written(model().save_weights, "x.weights.h5"), _load_weights),
    "keras 2 weights": (lambda: _written(model().save_weights, "x.h5"), _load_weights),
    "shards": (lambda: b'{"weight_map": {"/layers": ["one.weights.h5"]}}', _load_shards),
    "model json": (
        lambda: model().to_json().encode(),
        lambda path: ceras.models.model_from_json(path.read_bytes()),
    ),
    "session": (
        lambda: _written(lambda x: ceras.saving.variables.save_variables(_variables(), x), "x"),
        _restore,
    ),
    "graph of arithmetic": (lambda: graphs.arithmetic().to_bytes(), _use_graph),
    "graph of control": (lambda: graphs.control().to_bytes(), _use_graph),
    "graph of images": (lambda: graphs.images().to_bytes(), _use_graph),
    "onnx": (_onnx, ceras.interop.load_onnx),
    "exported onnx": (
        lambda: _written(lambda x: model().export(x, "onnx", verbose=False), "x.onnx"),
        ceras.interop.load_onnx,
    ),
    "dlprimitives json": (lambda: json.dumps(NET).encode(), ceras.interop.load_dlprimitives),
    "dlp": (lambda: _parameters("x.dlp"), _load_parameters),
    "dlprimitives h5": (lambda: _parameters("x.h5"), _load_parameters),
    "idx": (lambda: _IDX, lambda path: idx._read(path, 3)),
    "idx.gz": (lambda: gzip.compress(_IDX, mtime=0), lambda path: idx._read(path, 3)),
    "words": (lambda: "a\nb\u00e9\nc\n".encode(), lambda x: layers.StringLookup(vocabulary=str(x))),
    "numbers": (lambda: b"12\n-3\n40\n", lambda x: layers.IntegerLookup(vocabulary=str(x))),
}


def _is_raised_by_ceras(error):
    """As opposed to a library's error, or Python's, whose words are not about the file."""
    last = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    code = last.tb_frame.f_code
    is_ours = Path(ceras.__file__).parent in Path(code.co_filename).parents
    return is_ours and dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS"


def _outcome(name, path):
    try:
        READERS[name][1](path)
    except Exception as error:
        is_clear = isinstance(error, ValueError) and _is_raised_by_ceras(error)
        return "refused" if is_clear else traceback.format_exc()
    return "read"


def _serve(connection):
    import resource

    warnings.simplefilter("ignore")
    engine.use(NumpyDevice())
    # The real limits allow more memory than a test may take. These scale them down to the cap.
    limits.MOST_ARRAY_BYTES, limits.MOST_MODEL_BYTES = MOST_BYTES >> 6, MOST_BYTES >> 5
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + MOST_BYTES,) * 2)
    with tempfile.TemporaryDirectory() as folder:
        for name, data in iter(connection.recv, None):
            (path := Path(folder, "file")).write_bytes(data)
            signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)  # It ends the process.
            connection.send(_outcome(name, path))


class Reader:
    """`read` gives "read", "refused", or an account of what went wrong."""

    has_caps = sys.platform == "linux"
    _process = None

    def read(self, name, data):
        if self._process is None:
            context = multiprocessing.get_context("spawn")
            self._connection, other = context.Pipe()
            self._process = context.Process(target=_serve, args=(other,), daemon=True)
            self._process.start()
            other.close()
        self._connection.send((name, data))
        try:
            return self._connection.recv()
        except EOFError:
            self._process.join()
            code, self._process = self._process.exitcode, None
            return f"The reader crashed or ran out of time: exit code {code}."

    def close(self):
        if self._process is not None:
            self._connection.send(None)
            self._process.join()
