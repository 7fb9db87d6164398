import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np

import ceras
from tests.support.processes import IMPORT_PATH

ROOT = Path(__file__).parents[2]


def test_the_example_restores_in_a_new_process_what_it_trained(tmp_path):
    def run(*arguments):
        command = [sys.executable, ROOT / "examples" / "session.py", *arguments]
        environment = os.environ | {"PYTHONPATH": IMPORT_PATH}
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    line, accuracy = run()
    assert line == "Line: slope [ 2. -3.], offset 1.000"
    assert float(accuracy.removeprefix("Test accuracy:")) > 0.9
    assert run("restore") == [line, accuracy]


def test_the_manual_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ceras.get_default_session()._remembered.clear()
    page, names = (ROOT / "docs" / "session.md").read_text("utf-8"), {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    np.testing.assert_allclose(names["found"]["values"]["line/prediction"], -1, 1e-4)
    np.testing.assert_allclose(names["found"]["gradients"]["line/prediction"], -0.5, 1e-4)
