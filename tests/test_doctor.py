import subprocess
import sys

from ceras import doctor
from ceras.runtime import drivers, known_answers


def test_the_report_has_each_family_and_the_speeds(opencl, monkeypatch, capsys):
    monkeypatch.setenv("PYOPENCL_COMPILER_OUTPUT", "1")
    monkeypatch.setattr(doctor, "_SECONDS", 0.01)
    assert doctor.report() == 0
    printed = capsys.readouterr().out
    expected = [*(f"  {name}: ok" for name in known_answers.CASES), "GFLOP/s", "GB/s"]
    assert all(text in printed for text in [*expected, "PYOPENCL_COMPILER_OUTPUT=1", "Platform: "])


def test_a_wrong_answer_fails_the_report(opencl, monkeypatch, capsys):
    monkeypatch.setattr(known_answers, "fault", lambda *_: "it is wrong")
    assert doctor.report() == 1
    assert "product: FAILED: it is wrong" in capsys.readouterr().out


def test_a_missing_driver_is_explained(monkeypatch, capsys):
    monkeypatch.setattr(drivers, "installed_platforms", list)
    assert doctor.report() == 1
    assert f"No OpenCL device was found. {drivers.driver_advice()}" in capsys.readouterr().out


def test_the_command_line_starts_without_pyopencl():
    script = "import sys; sys.modules['pyopencl'] = None; import ceras.__main__"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
