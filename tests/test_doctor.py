import getpass
import os
import platform
import re
import subprocess
import sys
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from ceras import doctor
from ceras.__main__ import main
from ceras.common.settings import settings
from ceras.compiler.planner import make_plan
from ceras.doctor import checks, child, description, families, full, models, privacy, speeds, tiles
from ceras.doctor.checks import Check
from ceras.graph.graph import ClosedGraph
from ceras.graph.leaves import parameter
from ceras.kernels import local_product, tensor_product, warp_group_product
from ceras.kernels.matrix_units import blocks
from ceras.kernels.matrix_units import product as unit_product
from ceras.kernels.matrix_units.descriptions import MATRIX_UNITS
from ceras.runtime import drivers, known_answers
from ceras.runtime.interpreter import NumpyDevice
from ceras.runtime.selection import listed_devices
from ceras.runtime.watched import WatchedDevice
from tests.support import matrix_units, sabotage
from tests.support.kernels import GPU

HOPPER = replace(GPU, has_tensor_cores=True, has_warp_groups=True, has_much_local_memory=True)


def with_unit(name):
    return replace(GPU, product_unit=name, attention_unit=name)


def test_the_report_has_each_family_and_the_speeds(opencl, monkeypatch, capsys):
    monkeypatch.setenv("PYOPENCL_COMPILER_OUTPUT", "1")
    monkeypatch.setattr(speeds, "_SECONDS", 0.01)
    assert doctor.report() == 0
    printed = capsys.readouterr().out
    expected = [*(f"  {name}: ok" for name in known_answers.CASES), "GFLOP/s", "GB/s"]
    expected += ["PYOPENCL_COMPILER_OUTPUT=1", "Platform: ", "  matrix unit: "]
    assert all(text in printed for text in expected)


def test_a_wrong_answer_fails_the_report(opencl, monkeypatch, capsys):
    monkeypatch.setattr(known_answers, "fault", lambda *_, **__: "it is wrong")
    assert doctor.report() == 1
    assert "product: FAILED: it is wrong" in capsys.readouterr().out


def test_a_missing_driver_is_explained(monkeypatch, capsys):
    monkeypatch.setattr(drivers, "installed_platforms", list)
    assert doctor.report() == 1
    assert f"No OpenCL device was found. {drivers.driver_advice()}" in capsys.readouterr().out


@pytest.mark.skipif(sys.platform == "win32", reason="A closed pipe is an invalid argument there")
@pytest.mark.parametrize("options", [[], ["--full", "--output", os.devnull]])
def test_it_ends_quietly_when_nobody_reads_on(opencl, options):
    command = [sys.executable, "-m", "ceras", "doctor", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert b"Broken pipe" not in process.stderr.read()
    assert process.returncode == 1


def test_it_needs_no_standard_output(monkeypatch):
    monkeypatch.setattr(doctor, "report", lambda: 0)
    monkeypatch.setattr(sys, "argv", ["ceras", "doctor"])
    monkeypatch.setattr(sys, "stdout", None)
    with pytest.raises(SystemExit) as ending:
        main()
    assert ending.value.code == 0


def test_the_command_line_starts_without_pyopencl():
    script = "import sys; sys.modules['pyopencl'] = None; import ceras.__main__, ceras.doctor"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize(
    ("target", "is_on", "said"),
    [
        (GPU, True, "none that ceras knows"),
        (HOPPER, True, "tensor cores, used"),
        (HOPPER, False, "tensor cores, turned off by NVIDIA_TF32_OVERRIDE=0"),
        (with_unit("xmx8"), True, "xmx8, used for products, not used for attention"),
        (with_unit("rdna3"), False, "rdna3, turned off by CERAS_MATRIX_UNITS=0"),
    ],
)
def test_it_says_whether_the_matrix_unit_is_used(monkeypatch, target, is_on, said):
    for name in ("tf32", "matrix_units"):
        monkeypatch.setattr(settings, name, is_on)
    trials = {"tensor_cores_work": True, "unworthy_uses": {"attention_unit": ""}}
    assert description.matrix_unit(SimpleNamespace(target=target, **trials)).startswith(said)
    tested = {x.family for x in checks.checks_for(target)}
    assert ("attention on the matrix unit" in tested) == (is_on and target is not GPU)


@pytest.fixture
def reported(opencl, monkeypatch, tmp_path):
    """Gives the exit status and the full report of some checks, on a CPU's driver."""
    if not (cpus := [x.id for x in listed_devices() if x.kind == "cpu"]):
        pytest.skip("these kernels could hang a GPU")

    def run(**functions):
        given = [Check("trouble", name, function) for name, function in functions.items()]
        monkeypatch.setattr(full, "checks_for", lambda target: given)
        status = doctor.full_report(tmp_path / "report.txt", cpus[0])
        return status, (tmp_path / "report.txt").read_text("utf-8")

    return run


def _blames(text, check, stage):
    """Whether the sabotaged kernel is named, with its source."""
    pattern = rf"(?s) {check}: FAILED.*?it failed in (\w+) the kernel (\w+):.*?```c\n(.*?)```"
    found, name, source = re.search(pattern, text).groups()
    is_alone = source.count("__kernel") == 1 and f"void {name}(" in source
    return found == stage and name.startswith("accumulate_") and is_alone


def test_a_crash_is_survived_and_its_kernel_named(reported, monkeypatch, tmp_path):
    monkeypatch.setenv("CERAS_CACHE_DIR", str(tmp_path / "cache"))
    status, text = reported(
        abort=partial(sabotage.sabotaged, "abort"),
        segfault=partial(sabotage.sabotaged, "segfault"),
        sound=partial(sabotage.sabotaged, "not at all"),
    )
    assert status == 1 and "2 failed, 1 passed" in text and "sound: ok" in text
    assert text.count("FAILED: it crashed, with") == 2
    assert _blames(text, "abort", "building") and _blames(text, "segfault", "launching")
    assert "Assertion failed in <path>\n" in text and "CERAS_CACHE_DIR=<set>" in text
    assert str(tmp_path) not in text and not (tmp_path / "cache").exists()


def test_other_faults_and_too_many_of_them(reported, monkeypatch, tmp_path, is_long):
    if not is_long:
        pytest.skip("it waits for a kernel that never ends: run with --long")
    monkeypatch.setattr(child, "PATIENCE", 20)
    status, text = reported(
        spin=partial(sabotage.sabotaged, "spin"),
        syntax=partial(sabotage.sabotaged, "syntax"),
        once=partial(sabotage.dies_once, tmp_path / "marker"),
        last=families.saturation,
    )
    assert status == 1 and "3 failed, 1 not run" in text and "spin: FAILED: it hung" in text
    assert _blames(text, "spin", "launching") and _blames(text, "syntax", "building")
    assert re.search(r"once: FAILED: it crashed, with status 0x3\n.*no kernel can be named", text)


def test_a_child_that_hangs_is_ended(monkeypatch):
    with closing(child.Child()) as worker:
        assert worker.call(os.getpid) != os.getpid()
        worker.call(callable, sabotage.sleeps)  # Its imports are not to count as silence.
        monkeypatch.setattr(child, "PATIENCE", 1)
        with pytest.raises(child.ChildError, match="it hung") as caught:
            worker.call(sabotage.sleeps)
        assert caught.value.suspect == ("launching", "guilty", "its source")
        assert not worker._process.is_alive()


def test_a_wrong_answer_is_found_in_its_own_launch(opencl, monkeypatch, tmp_path):
    monkeypatch.setenv("CERAS_CACHE_DIR", str(tmp_path))
    unfinished = []

    @contextmanager
    def watch(stage, kernel):
        unfinished.append((stage, kernel.kind))
        yield
        unfinished.pop()

    with pytest.raises(RuntimeError, match="differs from the interpreter"):
        sabotage.sabotaged("wrong", WatchedDevice(opencl._device, watch))
    assert unfinished == [("launching", "accumulate")]


@pytest.fixture
def command(monkeypatch, tmp_path):
    """Gives the doctor's exit status. Its child is this process."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(child.Child, "call", lambda _, function, *given: function(*given))

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["ceras", "doctor", *arguments])
        with pytest.raises(SystemExit) as caught:
            main()
        return caught.value.code

    return run


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--device", "cpu:0"], "Add --full"),
        (["--full", "--device", "gpu:99"], "No device has the id 'gpu:99'. The ids are: "),
        (["--full", "--output", "absent/report.txt"], "report.txt"),
    ],
)
def test_bad_options_are_refused(opencl, command, tmp_path, capsys, arguments, said):
    assert command(*arguments) == 2
    assert said in capsys.readouterr().err and not [*tmp_path.iterdir()]


@pytest.mark.parametrize(("error", "status"), [(None, 0), (KeyboardInterrupt, 1)])
def test_the_verdict_ends_the_report(opencl, command, monkeypatch, tmp_path, error, status):
    last = Check("maps", "last", Mock(return_value=None, side_effect=error))
    monkeypatch.setattr(full, "checks_for", lambda _: [Check("maps", "first", lambda _: "1"), last])
    assert command("--full") == status
    text = (tmp_path / "ceras-report.txt").read_text("utf-8")
    assert f"first: 1\n    last: {'stopped' if error else 'ok'}" in text
    assert text.splitlines()[-1].startswith("NOT PASSED" if error else "Passed")


def test_no_name_or_path_is_published(monkeypatch):
    monkeypatch.setattr(getpass, "getuser", lambda: "some.user")
    monkeypatch.setattr(platform, "node", lambda: "some-host.example")
    monkeypatch.setenv("ANY_TOOL", spaced := os.path.abspath("/private place/of mine"))
    for text, shown in {
        "built by Some.User@SOME-HOST": "built by <name>@<name>",
        "6.1.0-some-host.example_x86": "6.1.0-<name>_x86",
        f"no '{spaced}/a.cl' here": "no '<path>' here",
        "/srv/secret/a.cl:3:1: error": "<path>:3:1: error",
        "-I/srv/secret": "-I<path>",
        r"in C:\Users\secret\a.dll, \\server\secret": "in <path>, <path>",
        "3 / 4 (75%) at 9 GB/s // x": "3 / 4 (75%) at 9 GB/s // x",
    }.items():
        assert privacy.scrubbed(text) == shown
    variables = {"CERAS_CACHE_DIR": "secret", "PYOPENCL_BUILD_OPTIONS": "-I a/b", "CERAS_TUNE": "1"}
    assert [privacy.shown_value(*x) for x in variables.items()] == ["<set>", "<set>", "1"]


@pytest.mark.parametrize(
    "target", [HOPPER, *map(with_unit, MATRIX_UNITS)], ids=["hopper", *MATRIX_UNITS]
)
def test_tiles_reach_the_generators_that_they_are_for(monkeypatch, is_long, target):
    def plan(device, build, *inputs, target, **_):
        parameters = [parameter(*x) for x in inputs]
        launches = make_plan(target, ClosedGraph(parameters, build(*parameters))).launches
        kernels.extend(x.kernel for x in launches)

    monkeypatch.setattr(tiles, "check", plan)
    monkeypatch.setattr(tiles, "whole_numbers", lambda *shapes, dtype: [(x, dtype) for x in shapes])
    every = [*tiles.tiles_of(target)]
    for tile in every if is_long else {x.family: x for x in every[::-1]}.values():
        kernels = []
        tiles.check_tile(tile, SimpleNamespace(target=target))
        assert any(x.uses_warp_groups for x in kernels) == (tile.family == "wgmma")
        assert any(x.uses_tensor_cores for x in kernels) == (
            tile.family in ("wgmma", "tensor cores")
        )
        assert any(x.uses_a_matrix_unit for x in kernels) == (tile.family == "matrix unit")
    if target is HOPPER:
        fast = len(tensor_product.TILES) + len(warp_group_product.TILES)
        assert len(every) == len(local_product.TILES) + 3 * fast


def test_a_model_that_trains_differently_fails(monkeypatch):
    device, trained = NumpyDevice(), models._trained
    device.target = GPU
    known = trained("transformer", device)
    wrong = known | {"changes of the weights": 1.001 * known["changes of the weights"]}
    monkeypatch.setattr(models, "_trained", lambda _, place: wrong if place is device else known)
    with pytest.raises(AssertionError, match="changes of the weights"):
        models.check_model("transformer", device)


def _passing(device, chosen):
    """What each check says. One that fails raises."""
    return {x.name: x.run(device) for x in chosen}


def test_the_checks_pass(device, is_long):
    every = [*checks.checks_for(device.target)]
    firsts = {x.family: x for x in every[::-1]}
    cheap = ("reductions", "register tiles", "local tiles", "loops", "scatter", "sorting")
    said = _passing(device, every if is_long else [firsts[x] for x in cheap if x in firsts])
    for call, kind in [("recurrence(7", "loop"), ("winograd", "winograd"), ("causal", "attention")]:
        assert all(kind in found for name, found in said.items() if name.startswith(call))


@pytest.mark.parametrize("name", ["tensor cores", *MATRIX_UNITS])
def test_the_checks_of_matrix_units_pass_on_imitations(request, opencl, monkeypatch, is_long, name):
    if not is_long:
        pytest.skip("imitations are slow to build: run with --long")
    monkeypatch.setattr(unit_product, "LEAST_WORK", 1)
    monkeypatch.setattr(blocks, "function", matrix_units.function)
    is_described = name in MATRIX_UNITS
    device = (
        matrix_units.imitation(opencl, name)
        if is_described
        else request.getfixturevalue("tensor_cores")
    )
    wanted = ("matrix unit", "tensor cores", "wgmma", "attention on the matrix unit")
    assert _passing(device, [x for x in checks.checks_for(device.target) if x.family in wanted])
