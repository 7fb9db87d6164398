"""Everything that writes a file, as `write(target, number)` and a `read` that gives the number."""

import io
import re
from typing import Any, NamedTuple

import numpy as np

import ceras
from ceras.interop import load_dlprimitives, load_onnx, save_dlprimitives_parameters
from tests.support.dlprimitives import network, operator

ONE = np.ones((1, 1), "float32")
NET = network({"x": (1, 1)}, operator("fc", "InnerProduct", "x", outputs=1, bias=False))


class Writer(NamedTuple):
    ending: str
    write: Any
    read: Any


def times(number):
    """A larger number has a longer name, and so a larger file."""
    dense = ceras.layers.Dense(1, use_bias=False, name="n" * 500 * number)
    model = ceras.Sequential([ceras.Input((1,)), dense])
    model.set_weights([ONE * number])
    return model


def _factor(model):
    return model(ONE).numpy().item()


def _weights_in(data):
    (model := times(1)).load_weights(io.BytesIO(data))
    return _factor(model)


def _write_parameters(target, number):
    (model := load_dlprimitives(NET)).set_weights([ONE * number])
    save_dlprimitives_parameters(model, NET, target)


def _write_session(target, number):
    ceras.saving.variables.save_variables([ceras.Variable(number, name="v")], target)


def _loaded(load):
    return lambda data: _factor(load(io.BytesIO(data)))


def _graph_in(data):
    (kernel,) = ceras.Graph.load(io.BytesIO(data)).variables.values()
    return kernel.numpy().item()


def _write_history(target, number):
    history = ceras.callbacks.History()
    history.history, history.epoch = {f"metric_{number}": [1.0]}, [0]
    history.plot(to_file=target)


MODELS = {
    "keras": Writer(".keras", lambda to, n: times(n).save(to), _loaded(ceras.models.load_model)),
    "h5": Writer(
        ".h5", lambda to, n: times(n).save(to, save_format="h5"), _loaded(ceras.models.load_model)
    ),
    "weights": Writer(".weights.h5", lambda to, n: times(n).save_weights(to), _weights_in),
    "onnx": Writer(".onnx", lambda to, n: times(n).export(to, "onnx", False), _loaded(load_onnx)),
    "dlp": Writer(".dlp", _write_parameters, _loaded(lambda file: load_dlprimitives(NET, file))),
    "session": Writer(".npz", _write_session, lambda data: np.load(io.BytesIO(data))["0"]),
    "graph": Writer(".graph", lambda to, n: times(n).graph(1).save(to), _graph_in),
}
PICTURES = {
    "image": Writer(
        ".png",
        lambda to, n: ceras.utils.save_img(to, np.zeros((n, n, 1))),
        lambda data: ceras.utils.load_img(io.BytesIO(data)).width,
    ),
    "diagram": Writer(
        ".dot",
        lambda to, n: ceras.utils.plot_model(times(n), to, show_layer_names=True),
        lambda data: len(re.search(b"n{500,}", data)[0]) / 500,
    ),
    "curves": Writer(".svg", _write_history, lambda data: int(re.search(rb"metric_(.)", data)[1])),
}
