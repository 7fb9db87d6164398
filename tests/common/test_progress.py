import time

import numpy as np
import pytest

import ceras
from ceras.callbacks import progbar
from ceras.common import progress
from ceras.runtime.interpreter import NumpyDevice
from ceras.session.engine import engine

X = np.ones((4, 2), "float32")
WAYS = {
    "fit": lambda model: model.fit(X, X),
    "fit with lines": lambda model: model.fit(X, X, verbose=2),
    "predict": lambda model: model.predict(X),
    "train_on_batch": lambda model: model.train_on_batch(X, X),
    "function": lambda model: ceras.function(model)(X),
}


@pytest.fixture
def model(monkeypatch):
    compile_graph = NumpyDevice.compile

    def slowly(*args):
        with progress.compilation.running():
            progress.compilation.count(3, 7)
            time.sleep(0.3)
        return compile_graph(*args)

    engine.use(NumpyDevice())
    monkeypatch.setattr(NumpyDevice, "compile", slowly)
    monkeypatch.setattr(progress, "in_notebook", lambda: True)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0.01)
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_DRAWINGS", 0.01)
    monkeypatch.setattr(progbar, "_SECONDS_BETWEEN_SIGNS_OF_LIFE", 0.01)
    model = ceras.Sequential([ceras.Input((2,)), ceras.layers.Dense(2)])
    model.compile("sgd", "mse")
    return model


@pytest.mark.parametrize("way", WAYS)
def test_each_way_to_wait_shows_progress(model, capsys, way):
    WAYS[way](model)
    assert "compiling: 3/7 kernels" in capsys.readouterr().out


def test_verbose_0_is_quiet(model, capsys):
    model.fit(X, X, validation_data=(X, X), verbose=0)
    model.predict(X, verbose=0)
    assert capsys.readouterr().out == ""
