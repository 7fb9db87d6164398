"""Joining the job that started this process, and taking a part of its machine."""

from __future__ import annotations

import os
import random
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from ceras.common.cores import core_count
from ceras.common.extras import import_extra
from ceras.common.ranks import Ranks
from ceras.session.devices import devices

if TYPE_CHECKING:
    from mpi4py import MPI

_SIZE_VARIABLES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")


def _launched_size() -> int:
    return next((int(os.environ[name]) for name in _SIZE_VARIABLES if name in os.environ), 1)


def _share_cores(neighbours: MPI.Comm) -> None:
    """PoCL would start a thread for every core in every rank."""
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else {0}
    ranks_on_cores = sum(not cores.isdisjoint(other) for other in neighbours.allgather(cores))
    os.environ.setdefault("POCL_MAX_PTHREAD_COUNT", str(max(core_count() // ranks_on_cores, 1)))


def _share_generators(ranks: Ranks) -> None:
    """So that a script which shuffles or splits without a seed does so alike on all ranks."""
    python, numpy = ranks.broadcast((random.getstate(), np.random.get_state()), "start")
    random.setstate(python)
    np.random.set_state(numpy)


@cache
def join_job() -> tuple[Ranks, int]:
    """The ranks, and this one's number among those on its machine."""
    from multiprocessing import current_process

    # A spawned data loader runs the script's first lines again, but is no rank.
    is_loader = current_process().name != "MainProcess"
    if is_loader or (_launched_size() == 1 and find_spec("mpi4py") is None):
        return Ranks(), 0
    mpi = import_extra("mpi4py.MPI", "mpi")
    if mpi.COMM_WORLD.size < _launched_size():
        raise RuntimeError(
            f"{_launched_size()} processes were started, but MPI sees {mpi.COMM_WORLD.size}: the "
            "launcher belongs to another MPI. Use the `mpiexec` of the library that mpi4py loads, "
            "or `srun --mpi=pmi2`."
        )
    if mpi.COMM_WORLD.size == 1:
        return Ranks(), 0
    from ceras.distribution.mpi import MpiRanks

    ranks, neighbours = MpiRanks(), mpi.COMM_WORLD.Split_type(mpi.COMM_TYPE_SHARED)
    _share_cores(neighbours)
    _share_generators(ranks)
    return ranks, neighbours.rank


def device_for(local_rank: int, size: int, given: Sequence[Any] | None) -> Any:
    """None where the usual choice stands."""
    request = os.environ.get("CERAS_DEVICE", "").strip().lower() or os.environ.get("PYOPENCL_CTX")
    if given is None and size > 1 and request in (None, "", "gpu"):
        given = [device.id for device in devices() if device.kind == "gpu"]
    return given[local_rank % len(given)] if given is not None and len(given) else None
