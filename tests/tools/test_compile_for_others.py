import re
import sys

import pytest

from tests.support.processes import ROOT, python
from tools.compile_for_others import CLANG, library_for, what_is_missing

TOOL = ROOT / "tools/compile_for_others.py"


def test_kernels_are_strict_opencl_c_for_amd_and_spir(is_long):
    if missing := what_is_missing(CLANG, library_for()):
        pytest.skip(missing)
    names = [] if is_long else ["convnet", "lstm"]
    printed = python(None, arguments=[TOOL, *names]).stdout
    assert len(re.findall(r"[1-9]\d* kernels compile", printed)) == (len(names) or 6)


def test_what_is_missing_is_named(tmp_path):
    library = library_for(libclc=tmp_path)
    assert "no such-clang" in what_is_missing("such-clang", library)
    done = python(
        None, arguments=[TOOL, "--clang", sys.executable, "--libclc", tmp_path], check=False
    )
    assert done.returncode == 1 and "Install libclc" in done.stderr
    library.touch()
    assert "cannot read" in what_is_missing(sys.executable, library)
