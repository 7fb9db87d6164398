"""mypy can check a user's script."""

import re
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest

import ceras

SCRIPT = """
# mypy: allow-untyped-defs
from typing import Any, assert_type

import numpy as np

import ceras
from ceras import KerasTensor, Tensor, layers

a, b = ceras.ops.ones((2, 3)), ceras.Variable(np.ones((2, 3)))
assert_type(a + b, Tensor)
assert_type(layers.Dense(4)(a), Tensor)
assert_type(layers.Dense(4)(np.ones((2, 3))), Tensor)

x = ceras.Input((5, 3))
assert_type(x + 1, KerasTensor)
assert_type(layers.Dense(4, activation="relu")(x), KerasTensor)
assert_type(layers.Dropout(0.5)(x, training=True), KerasTensor)
sequence, h, c = layers.LSTM(2, return_sequences=True, return_state=True)(x)


class Heads(layers.Layer):
    def call(self, inputs: Tensor) -> dict[str, Tensor]:
        return {"same": inputs}


class Untyped(layers.Layer):
    def call(self, inputs):
        return {"same": inputs}


assert_type(Heads()(x), Any)
assert_type(Untyped()(x), Any)

model = ceras.Model(x, layers.Dense(1)(layers.Concatenate()([h, c])))
model.compile(ceras.optimizers.Adam(), "mse", metrics=["mae", ceras.metrics.MeanSquaredError()])
stopping = [ceras.callbacks.EarlyStopping(), ceras.callbacks.TerminateOnNaN()]
history = model.fit(np.ones((8, 5, 3)), np.ones(8), callbacks=stopping, class_weight={0: 2})
assert_type(history, ceras.callbacks.History)
assert_type(ceras.Sequential([x, layers.Dense(2)]).to("cpu"), ceras.Sequential)

layers.Dense(4)(x).shap  # wrong: attr-defined
a + None  # wrong: operator
model.fit(a, a, epochs="3")  # wrong: arg-type
"""


def test_the_package_says_that_it_has_types():
    assert files("ceras").joinpath("py.typed").is_file()


def test_mypy_reports_the_wrong_lines_of_a_script_and_no_others(tmp_path):
    pytest.importorskip("mypy")
    (script := tmp_path / "script.py").write_text(SCRIPT)
    # Beside the project's own settings and cache, with which ceras need not be analysed again.
    command = [sys.executable, "-m", "mypy", script]
    done = subprocess.run(
        command, cwd=Path(ceras.__file__).parents[1], capture_output=True, text=True
    )
    reported = re.findall(r"script\.py:(\d+): error: .*\[([\w-]+)\]", done.stdout)
    wrong = [
        (str(number), line.partition("# wrong: ")[2])
        for number, line in enumerate(SCRIPT.splitlines(), 1)
        if "# wrong" in line
    ]
    assert reported == wrong, done.stdout + done.stderr
