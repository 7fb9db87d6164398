from importlib.machinery import PathFinder

import pytest

from tests.support.processes import ROOT, python

_CASES = """
import sys, ceras, pytest
ceras.alias_keras()
sys.exit(pytest.main(["-q", "--noconftest", "-p", "no:cacheprovider", sys.argv[1]]))
"""


@pytest.mark.skipif(not PathFinder.find_spec("keras_hub"), reason="needs keras-hub")
def test_keras_hub_runs_as_it_is():
    done = python(_CASES, arguments=[ROOT / "tests/support/hub_cases.py"], HF_HUB_OFFLINE=1)
    assert " passed" in done.stdout and " skipped" not in done.stdout


def test_without_it_the_error_says_how_to_install_it():
    code = "import sys, ceras; ceras.alias_keras(); sys.path.clear(); import keras_hub"
    assert "pip install '.[hub]'" in python(code, check=False).stderr
