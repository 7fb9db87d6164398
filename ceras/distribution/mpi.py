"""The ranks of an MPI job. Whatever goes wrong in one of them ends them all."""

import atexit
import ctypes
import os
import signal
import sys
import time
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from mpi4py import MPI
from mpi4py.util import pkl5

from ceras.common.ranks import Ranks

_SECONDS_AWAKE = 0.002
"""A rank that has waited this long for the others takes naps, and leaves them its core."""
_NAP = 0.0001
_SECONDS_FOR_LAST_WORDS = 0.5
"""A launcher drops the output that it has not passed on when the job is aborted."""
_libc = ctypes.CDLL(None) if os.name == "posix" else None


def _fail_on_sigquit() -> None:
    """When a rank is killed, gforker sends the others SIGQUIT, and succeeds unless they fail.

    A handler in Python could not run inside MPI. PoCL's compiler sets one that ignores the signal.
    """
    if _libc is not None:
        _libc.signal(signal.SIGQUIT, _libc._exit)


class MpiRanks(Ranks):
    def __init__(self) -> None:
        # A communicator of our own, so that the script's own MPI calls never meet ours.
        self._world = pkl5.Intracomm(MPI.COMM_WORLD.Dup())
        self.rank, self.size = self._world.rank, self._world.size
        self._process, self._report = os.getpid(), sys.excepthook
        sys.excepthook = self._end_on_error
        atexit.register(self._leave)

    def _abort(self, message: str) -> None:
        print(f"ceras: {message}", file=sys.stderr, flush=True)
        try:
            sys.stdout.flush()
            time.sleep(_SECONDS_FOR_LAST_WORDS)
        finally:
            MPI.COMM_WORLD.Abort(1)
            os._exit(1)  # MPICH's `Abort` returns, and leaves the killing to the launcher.

    def _end_on_error(self, kind: type[BaseException], *details: Any) -> None:
        name = f"rank {self.rank} of {self.size}"
        if issubclass(kind, KeyboardInterrupt):
            self._abort(f"{name} was interrupted: by Ctrl-C, or because another rank died.")
        try:
            self._report(kind, *details)
        finally:
            self._abort(f"{name} failed, which ends the job.")

    def _leave(self) -> None:
        if os.getpid() == self._process and not MPI.Is_finalized():
            self._meet("exit")

    def _meet(self, purpose: str, kind: str = "") -> None:
        """Waits for all ranks. If they came for different things, MPI would hang or mix them up."""
        _fail_on_sigquit()
        code = zlib.crc32(f"{purpose}{kind}".encode())
        extremes = np.array([code, -code], "int64")
        request = self._world.Iallreduce(MPI.IN_PLACE, extremes, MPI.MAX)
        sleeps_from = time.perf_counter() + _SECONDS_AWAKE
        while not request.Test():
            if time.perf_counter() > sleeps_from:
                time.sleep(_NAP)
        if extremes[0] != -extremes[1]:
            self._refuse(purpose)

    def _refuse(self, purpose: str) -> None:
        purposes = self._world.allgather(purpose)
        other = next((rank for rank, x in enumerate(purposes) if x != purposes[0]), 1)
        if self.rank == 0:
            self._abort(
                f"the ranks are out of step: rank 0 wants to {purposes[0]}, but rank {other} wants "
                f"to {purposes[other]}. Every rank must make the same calls of `fit`, `evaluate`, "
                "`predict` and `apply`. To let one work alone, call `set_distribution(None)`."
            )
        self._world.Barrier()  # Until rank 0 has spoken, and ends the job.

    def sum(self, arrays: list[Any], purpose: str) -> list[Any]:
        self._meet(f"{purpose} ({' + '.join(str(x.size) for x in arrays)} numbers)")
        totals = [np.empty(array.shape, array.dtype) for array in arrays]
        for array, total in zip(arrays, totals):
            self._world.Allreduce(np.ascontiguousarray(array), total)
        return totals

    def gather(self, value: object, purpose: str) -> list[Any]:
        self._meet(purpose, "gather")
        return self._world.allgather(value)

    def broadcast(self, value: object, purpose: str) -> Any:
        self._meet(purpose, "broadcast")
        return self._world.bcast(value)

    def scatter(self, values: Sequence[Any], purpose: str) -> Any:
        self._meet(purpose, "scatter")
        return self._world.scatter(values)
