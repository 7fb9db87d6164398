"""Real MPI jobs, compared with the same script run without `mpiexec`."""

import os
import pickle
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import ceras
from ceras.common import tree
from ceras.common.cores import core_count
from ceras.distribution import DataParallel, launch, set_distribution
from tests.support.closeness import assert_gradients_close
from tests.support.processes import IMPORT_PATH

SCRIPT = Path(__file__).with_name("scenarios.py")
# Unlike the default launcher, this one listens only on loopback.
LAUNCHER = shutil.which("mpiexec.gforker", path=Path(sys.executable).parent)
AS_ONE_PROCESS = [
    *("convnet", "all_kinds_of_metrics", "loss_reductions", "masks", "custom_step", "eager"),
    *("hand_written_loop", "single_batches", "streams", "own_streams", "text", "predictions"),
    *("decisions", "small_buckets"),
]
OTHERS = ["unsynchronized", "noise", "files", "refusals", "start"]


def run(folder, ranks, *scenarios, device="numpy"):
    if LAUNCHER is None:
        pytest.skip("needs MPICH, from the extra `mpi`")
    launcher = [LAUNCHER, "-n", str(ranks)] if ranks > 1 else []
    changes = {"CERAS_DEVICE": device, "MPIEXEC_TIMEOUT": "280", "OPENBLAS_NUM_THREADS": "1"}
    environment = os.environ | changes | {"PYTHONPATH": IMPORT_PATH}
    environment.pop("POCL_MAX_PTHREAD_COUNT", None)
    command = [*launcher, sys.executable, SCRIPT, *scenarios]
    job = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300
    )
    assert "Timeout" not in job.stderr
    job.results = [pickle.loads(x.read_bytes()) for x in sorted(folder.glob("rank-*.pickle"))]
    return job


def finished(*arguments, **options):
    job = run(*arguments, **options)
    assert job.returncode == 0 and len(job.results) == arguments[1], job.stderr
    return job


@pytest.fixture(scope="module")
def job_of(tmp_path_factory):
    @cache
    def job(ranks):
        names = AS_ONE_PROCESS + (OTHERS if ranks == 3 else [])
        return run(tmp_path_factory.mktemp("job"), ranks, *names)

    def checked(ranks):
        assert job(ranks).returncode == 0 and len(job(ranks).results) == ranks, job(ranks).stderr
        return job(ranks)

    return checked


def of_each_rank(job, name):
    return [results[name] for results in job.results]


def assert_like_one_process(found, expected):
    assert tree.outline(found[0]) == tree.outline(expected)
    for ours, theirs in zip(tree.flatten(found[0]), tree.flatten(expected)):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5, equal_nan=False)
    # A bias before a normalisation moves only by the rounding of a gradient that cancels.
    assert_gradients_close(found[0], expected)
    for other in found[1:]:
        np.testing.assert_equal(other, found[0])


@pytest.mark.parametrize("ranks", [2, 3])
@pytest.mark.parametrize("name", AS_ONE_PROCESS)
def test_ranks_give_what_one_process_gives(job_of, name, ranks):
    assert_like_one_process(of_each_rank(job_of(ranks), name), job_of(1).results[0][name])


def test_the_convnet_on_opencl(job_of, tmp_path):
    job = finished(tmp_path, 2, "convnet", device=ceras.devices()[0].id)
    assert_like_one_process(of_each_rank(job, "convnet"), job_of(1).results[0]["convnet"])


def test_unsynchronized_statistics_end_equal(job_of):
    first, *others = of_each_rank(job_of(3), "unsynchronized")
    np.testing.assert_equal(others, [first, first])
    assert np.all(first[1][4] != 0) and np.all(first[1][5] != 1)


def test_ranks_draw_different_noise(job_of):
    for rows in job_of(3).results[0]["noise"]:
        assert len({row.tobytes() for row in rows}) == 3


def test_only_the_first_rank_prints_and_writes(job_of):
    job = job_of(3)
    assert of_each_rank(job, "files") == [["1.keras", "2.keras", "backups", "log.csv"], [], []]
    assert job.stdout.count("Epoch 2/2") == job.stdout.count("Epoch 2: saving") == 1


def test_ranks_share_generators_and_cores(job_of):
    ((_, threads),) = set(of_each_rank(job_of(3), "start"))
    assert int(threads) == max(core_count() // 3, 1)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("width", "models differ: rank 0 has Dense(units=3"),
        ("activation", "where rank 1 has Activation(activation='relu'"),
        ("optimizer", "the optimizer SGD where rank 1 has the optimizer Adam"),
        ("samples", "rank 1 has shapes [(32, 4), (32, 2)]"),
        ("stateful", "cannot be divided among ranks"),
        ("metric", "does not just add to it"),
    ],
)
def test_refusals(job_of, name, words):
    assert all(words in messages[name] for messages in of_each_rank(job_of(3), "refusals"))


def test_arrays_with_different_values_get_a_warning(job_of):
    assert job_of(3).stderr.count("arrays hold different values") == 1


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("raising", ["invalid literal for int()", "rank 1 of 2 failed"]),
        ("exiting", ["out of step", "rank 1 wants to exit"]),
        ("predicting_alone", ["out of step", "rank 1 wants to compare the arrays"]),
    ],
)
def test_a_fault_in_one_rank_ends_the_job(tmp_path, name, words):
    job = run(tmp_path, 2, name)
    assert job.returncode != 0 and all(x in job.stderr for x in words), job.stderr


def test_a_death_ends_ranks_that_wait_inside_a_plan(tmp_path, monkeypatch):
    monkeypatch.setenv("CERAS_CACHE_DIR", str(tmp_path))  # The compiler changes signal handlers.
    job = run(tmp_path, 2, "killed_in_a_step", device=ceras.devices()[0].id)
    assert job.returncode != 0 and "Killed" in job.stderr, job.stderr


def test_a_killed_job_resumes_with_another_number_of_ranks(tmp_path):
    history, weights = finished(tmp_path, 1, "backed_up").results[0]["backed_up"]
    job = run(tmp_path, 2, "killed")
    assert job.returncode != 0 and "another rank died" in job.stderr, job.stderr
    resumed = of_each_rank(finished(tmp_path, 3, "backed_up"), "backed_up")
    assert_like_one_process(resumed, ({"loss": history["loss"][2:]}, weights))


def test_importing_ceras_does_not_start_mpi():
    check = "import sys, ceras; sys.exit('mpi4py' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], timeout=120).returncode == 0


def test_one_process_needs_no_mpi4py_but_several_do(monkeypatch):
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    ranks, _ = launch.join_job.__wrapped__()
    assert ranks.size == 1
    monkeypatch.setenv("PMI_SIZE", "2")
    with pytest.raises(ImportError, match=r"ceras\[mpi\]"):
        launch.join_job.__wrapped__()


def test_a_launcher_of_another_mpi_is_refused(monkeypatch):
    alone = SimpleNamespace(COMM_WORLD=SimpleNamespace(size=1))
    monkeypatch.setattr(launch, "import_extra", lambda *_: alone)
    monkeypatch.setenv("OMPI_COMM_WORLD_SIZE", "4")
    with pytest.raises(RuntimeError, match="4 processes were started, but MPI sees 1"):
        launch.join_job.__wrapped__()


def test_the_ranks_of_a_machine_take_its_gpus_in_turn(monkeypatch):
    found = [SimpleNamespace(id=x, kind=x[:3]) for x in ("gpu:0", "gpu:1", "cpu:0")]
    monkeypatch.setattr(launch, "devices", lambda: found)
    monkeypatch.delenv("PYOPENCL_CTX", raising=False)
    monkeypatch.setenv("CERAS_DEVICE", "gpu")
    assert [launch.device_for(rank, 3, None) for rank in range(3)] == ["gpu:0", "gpu:1", "gpu:0"]
    assert launch.device_for(1, 2, ["cpu", "numpy"]) == "numpy"
    monkeypatch.setenv("CERAS_DEVICE", "cpu")
    assert launch.device_for(1, 2, None) is None


def test_wrong_arguments():
    with pytest.raises(ValueError, match="Leave out `device_mesh`"):
        DataParallel(object())
    with pytest.raises(ValueError, match="must be a list"):
        DataParallel(devices="gpu")
    with pytest.raises(TypeError, match="Expected `DataParallel"):
        set_distribution(DataParallel)
