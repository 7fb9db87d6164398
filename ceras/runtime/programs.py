"""Builds kernels, and keeps the results in memory and on disk."""

import hashlib
import logging
import os
import sys
import warnings
from collections import defaultdict, deque
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

import pyopencl as cl

from ceras.common.cache import BoundedCache
from ceras.common.cores import core_count
from ceras.common.progress import compilation
from ceras.common.ranks import job
from ceras.kernels.kernel import Kernel, program_source
from ceras.runtime import disk_cache
from ceras.runtime.build_worker import BuildWorker
from ceras.runtime.launching import launcher

_MOST_KERNELS = 2048
_MOST_WORKERS = 11
_MEMORY_FOR_A_WORKER = 1 << 30
_LINES_IN_A_BATCH = 500
"""A driver builds about so many in the time that another process takes to get ready."""
_log = logging.getLogger("ceras")

Built = dict[str, Any] | Exception
Batches = Generator[dict[str, Any], None, None]


def _batches(kernels: list[Kernel]) -> list[list[Kernel]]:
    """What goes into one program each, to be built from the last to the first.

    Each program takes time to load, so only those that keep all cores busy at the end are small.
    """
    batches: list[list[Kernel]] = []
    total = full_at = 0
    for kernel in sorted(kernels, key=lambda kernel: len(kernel.text)):
        if total >= full_at:
            batches.append([])
            share = min(total // (2 * core_count()), 4 * _LINES_IN_A_BATCH)
            full_at = total + max(share, _LINES_IN_A_BATCH)
        batches[-1].append(kernel)
        total += kernel.text.count("\n")
    return batches


def _build_options(device: cl.Device) -> list[str]:
    # Otherwise a GPU's `21.0 / 7.0` may lie just below 3, and `floor` or `round` shows it.
    can_round = device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT
    return ["-cl-std=CL1.2", "-w", *["-cl-fp32-correctly-rounded-divide-sqrt"] * bool(can_round)]


class Programs:
    def __init__(self, context: cl.Context, device: cl.Device) -> None:
        self._context, self._device, self._options = context, device, _build_options(device)
        self.driver = device.platform.version, device.name, device.driver_version
        """What a cached result holds for."""
        self._by_kernel: BoundedCache[Any] = BoundedCache(_MOST_KERNELS)
        self.builds = 0

    def __contains__(self, kernel: Kernel) -> bool:
        return self._by_kernel.find(kernel.name) is not None

    def _built(self, program: cl.Program) -> Any:
        program.build(self._options)
        return program

    def _key(self, text: str) -> tuple[str, ...]:
        return text, *self.driver, *self._options, os.environ.get("PYOPENCL_BUILD_OPTIONS", "")

    def _loaded(self, binary: bytes | None) -> Any:
        try:
            return binary and self._built(cl.Program(self._context, [self._device], [binary]))
        except cl.Error as error:
            _log.debug("The driver refused its own binary: %s", error)
            return None

    def _from_disk(self, kernels: list[Kernel]) -> Batches:
        """Each kernel's entry names a program that has it, whatever model that was built for."""
        names: defaultdict[bytes, list[str]] = defaultdict(list)
        for kernel in kernels:
            if label := disk_cache.read(*self._key(program_source([kernel]))):
                names[label].append(kernel.name)
        # The driver loads one program while the caller looks at the last.
        pool = ThreadPoolExecutor(1)
        try:
            programs = pool.map(lambda label: self._loaded(disk_cache.read(label.hex())), names)
            yield from (dict.fromkeys(x, y) for x, y in zip(names.values(), programs) if y)
        finally:
            pool.shutdown(cancel_futures=True)

    def _from_source(self, source: str) -> tuple[Any, bytes]:
        try:
            program = self._built(cl.Program(self._context, source))
        except cl.Error as error:
            raise RuntimeError(
                f"The driver of {self._device.name} cannot build a kernel. Please report this, "
                f"with the output of `python -m ceras doctor`.\n{error}\n{source}"
            ) from None
        return program, bytes(program.binaries[0])

    def _worker_count(self, batches: int) -> int:
        """Each takes about 250 MB of the host's memory, and on a GPU as much of that."""
        if hasattr(sys, "frozen"):
            return 0
        fitting = self._device.global_mem_size // _MEMORY_FOR_A_WORKER
        cores = core_count() // job.ranks.size
        return min(cores - 1, fitting, _MOST_WORKERS, (batches - 1) // 2)

    def _build_batches(
        self, waiting: deque[list[Kernel]], done: SimpleQueue[Built], worker: BuildWorker | None
    ) -> None:
        if worker is not None and worker.build("") is None:
            return
        while waiting:
            try:
                batch = waiting.pop()
            except IndexError:  # Another thread was quicker.
                return
            try:
                done.put(self._built_batch(batch, worker))
            except Exception as error:
                done.put(error)

    def _built_batch(self, batch: list[Kernel], worker: BuildWorker | None) -> dict[str, Any]:
        source = program_source(batch)
        binary = worker.build(source) if worker else None
        if worker and worker.is_stopped:
            return {}
        if not (binary and (program := self._loaded(binary))):
            program, binary = self._from_source(source)
        label = hashlib.sha256(repr(self._key(source)).encode()).digest()
        disk_cache.write(binary, label.hex())
        for kernel in batch:
            disk_cache.write(label, *self._key(program_source([kernel])))
        return {kernel.name: program for kernel in batch}

    def _compiled(self, kernels: list[Kernel]) -> Batches:
        """On other threads, so that Ctrl-C need not wait for the driver."""
        self.builds += 1
        waiting, done = deque(batches := _batches(kernels)), SimpleQueue[Built]()
        workers: list[BuildWorker] = []
        count = 0
        try:
            with suppress(OSError):
                for _ in range(self._worker_count(len(batches))):
                    workers.append(BuildWorker(self._device, self._options))
            for worker in (None, *workers):
                Thread(target=self._build_batches, args=(waiting, done, worker)).start()
            while count < len(kernels):
                compilation.count(count, len(kernels))
                with suppress(Empty):  # On Windows, only a wait that ends lets Ctrl-C in.
                    if isinstance(built := done.get(timeout=0.1), Exception):
                        raise built
                    count += len(built)
                    yield built
        finally:
            waiting.clear()
            for worker in workers:
                worker.stop()

    def _can_run(self, program: cl.Program, kernel: Kernel) -> bool:
        return launcher(program, kernel.name).largest_group(self._device) >= kernel.group_size

    def build(self, kernels: Iterable[Kernel]) -> dict[str, Any] | None:
        """Each kernel's program; or None if one cannot run at its work-group size."""
        wanted = {kernel.name: kernel for kernel in kernels}
        found = {name: program for name in wanted if (program := self._by_kernel.find(name))}
        with warnings.catch_warnings(record=True) as remarks:
            warnings.simplefilter("always")
            for source in (self._from_disk, self._compiled):
                missing = [kernel for name, kernel in wanted.items() if name not in found]
                if missing and not self._take(source(missing), wanted, found):
                    return None
        for remark in remarks:
            _log.debug("%s", remark.message)
        return found

    def _take(self, programs: Batches, wanted: dict[str, Kernel], found: dict[str, Any]) -> bool:
        """Adds them to `found`, unless one cannot run."""
        with closing(programs):
            for name, program in (pair for batch in programs for pair in batch.items()):
                if not self._can_run(program, wanted[name]):
                    return False
                self._by_kernel.put(name, program)
                found[name] = program
        return True
