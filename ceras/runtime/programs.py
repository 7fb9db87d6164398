"""Builds kernels, and keeps the results in memory and on disk."""

import hashlib
import logging
import os
import sys
import warnings
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pyopencl as cl

from ceras.common.cache import BoundedCache
from ceras.kernels.kernel import Kernel, program_source
from ceras.runtime import disk_cache
from ceras.runtime.build_worker import build_elsewhere

_OPTIONS = ["-cl-std=CL1.2", "-w"]
_MOST_KERNELS = 2048
_MOST_PROCESSES = 6
_KERNELS_IN_A_START = 6
"""PoCL builds about so many in the time that another process takes to get ready."""
_log = logging.getLogger("ceras")


class Programs:
    def __init__(self, context: cl.Context, device: cl.Device) -> None:
        self._context, self._device = context, device
        self.driver = device.platform.version, device.name, device.driver_version
        """What a cached result holds for."""
        self._by_kernel: BoundedCache[Any] = BoundedCache(_MOST_KERNELS)
        self.builds = 0

    def __contains__(self, kernel: Kernel) -> bool:
        return self._by_kernel.find(kernel.name) is not None

    def _built(self, program: cl.Program) -> Any:
        with warnings.catch_warnings(record=True) as remarks:
            warnings.simplefilter("always")
            program.build(_OPTIONS)
        for remark in remarks:
            _log.debug("%s", remark.message)
        return program

    def _key(self, text: str) -> tuple[str, ...]:
        return text, *self.driver, *_OPTIONS, os.environ.get("PYOPENCL_BUILD_OPTIONS", "")

    def _loaded(self, binary: bytes | None) -> Any:
        try:
            return binary and self._built(cl.Program(self._context, [self._device], [binary]))
        except cl.Error as error:
            _log.debug("The driver refused its own binary: %s", error)
            return None

    def _from_disk(self, kernels: list[Kernel]) -> dict[str, Any]:
        """Each kernel's entry names a program that has it, whatever model that was built for."""
        labels = {x.name: disk_cache.read(*self._key(program_source([x]))) for x in kernels}
        loaded = {x: self._loaded(disk_cache.read(x.hex())) for x in set(labels.values()) if x}
        return {name: loaded[label] for name, label in labels.items() if label and loaded[label]}

    def _from_source(self, source: str) -> tuple[Any, bytes]:
        try:
            program = self._built(cl.Program(self._context, source))
        except cl.Error as error:
            raise RuntimeError(
                f"The driver of {self._device.name} cannot build a kernel. Please report this, "
                f"with the output of `python -m ceras doctor`.\n{error}\n{source}"
            ) from None
        return program, bytes(program.binaries[0])

    def _shares(self, kernels: list[Kernel]) -> list[list[Kernel]]:
        """A program for each process. Drivers take long over each, so most get only one."""
        is_pocl = "Portable" in self._device.platform.name and not hasattr(sys, "frozen")
        most = min(self._device.max_compute_units, _MOST_PROCESSES) if is_pocl else 1
        own, rest = kernels[:_KERNELS_IN_A_START], kernels[_KERNELS_IN_A_START:]
        count = max(min(len(rest) // _KERNELS_IN_A_START, most), 1)
        return [own + rest[::count], *(rest[first::count] for first in range(1, count))]

    def _compiled(self, kernels: list[Kernel]) -> dict[str, Any]:
        self.builds += 1
        shares, found = self._shares(kernels), {}
        sources = [*map(program_source, shares)]
        with ThreadPoolExecutor(len(shares)) as pool:
            others = [pool.submit(build_elsewhere, self._device, x, _OPTIONS) for x in sources[1:]]
            for share, source, other in zip(shares, sources, [None, *others]):
                binary = other.result() if other else b""
                if not (program := self._loaded(binary)):
                    program, binary = self._from_source(source)
                label = hashlib.sha256(repr(self._key(source)).encode()).digest()
                disk_cache.write(binary, label.hex())
                for kernel in share:
                    disk_cache.write(label, *self._key(program_source([kernel])))
                    found[kernel.name] = program
        return found

    def _can_run(self, program: cl.Program, kernel: Kernel) -> bool:
        query, built = cl.kernel_work_group_info.WORK_GROUP_SIZE, cl.Kernel(program, kernel.name)
        return built.get_work_group_info(query, self._device) >= kernel.group_size

    def build(self, kernels: Iterable[Kernel]) -> dict[str, Any] | None:
        """Each kernel's program; or None if one cannot run at its work-group size."""
        wanted = {kernel.name: kernel for kernel in kernels}
        known = {name: program for name in wanted if (program := self._by_kernel.find(name))}
        found = self._from_disk([kernel for name, kernel in wanted.items() if name not in known])
        if new := [x for name, x in wanted.items() if name not in known and name not in found]:
            found |= self._compiled(new)
        if not all(self._can_run(program, wanted[name]) for name, program in found.items()):
            return None
        for name, program in found.items():
            self._by_kernel.put(name, program)
        return known | found
