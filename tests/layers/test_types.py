"""What a type checker makes of a user's calls to layers, losses and metrics."""

import re
from pathlib import Path

import pytest

import ceras

SCRIPT = """
import numpy as np
from ceras import Input, layers, losses, metrics, ops, regularizers

layers.Dense(4, activation="relu", kernel_regularizer=regularizers.L2()).bias_initializer
layers.Conv2D(4, (3, 3), activation=ops.relu)
layers.LSTM(3).units + 1
layers.RNN([layers.LSTMCell(2), layers.GRUCell(2)])
layers.ZeroPadding2D(((1, 2), (3, 4)))
layers.StringLookup(vocabulary=["a"]).adapt(["b"])
layers.add([Input((None, 3)), Input((None, 3))])
losses.Huber(dtype="float32")([1], np.ones(1))
metrics.AUC(thresholds=np.linspace(0, 1, 3)).update_state([1], [0.5])
layers.Dense("4")  # wrong
layers.Dense(4).kernel_initialiser  # wrong
layers.Conv2D(4, 1.5)  # wrong
layers.LSTM(2, activation=3)  # wrong
losses.mean_squared_error(None, [1.0])  # wrong
metrics.Precision(thresholds={0.5: 1})  # wrong
"""


def test_mypy_rejects_the_wrong_calls_alone(tmp_path, monkeypatch):
    api = pytest.importorskip("mypy.api")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MYPYPATH", str(Path(ceras.__file__).parents[1]))
    report = api.run(["--follow-imports=silent", "-c", SCRIPT])[0]
    rejected = {int(line) for line in re.findall(r"<string>:(\d+): error", report)}
    wrong = {n for n, line in enumerate(SCRIPT.splitlines(), 1) if line.endswith("# wrong")}
    assert rejected == wrong, report
