"""`python -m ceras doctor`: what this system offers, whether it is right, and how fast it is."""

import os
import platform
import time
from collections.abc import Callable, Iterator
from importlib import metadata
from typing import TYPE_CHECKING, Any

import numpy as np

from ceras.common.version import __version__
from ceras.graph.elementwise import add
from ceras.graph.graph import ClosedGraph
from ceras.graph.leaves import parameter
from ceras.graph.node import Node
from ceras.graph.products import matmul
from ceras.runtime import disk_cache, drivers, known_answers
from ceras.runtime.selection import listed_devices

if TYPE_CHECKING:
    from ceras.runtime.opencl import OpenCLDevice

_PREFIXES = ("CERAS_", "PYOPENCL_", "OCL_ICD_", "POCL_", "RUSTICL_", "NVIDIA_TF32")
_SECONDS = 0.2


def _rate(
    device: "OpenCLDevice", function: Callable[[Node, Node], Node], shape: tuple[int, ...]
) -> float:
    """Runs in a second."""
    x = parameter(shape, "float32")
    run = device.compile(ClosedGraph([x], [function(x, x)]))
    arguments, count = [device.upload(np.ones(shape, "float32"), x.dtype)], 1
    run(arguments)
    while True:
        device.finish()
        start = time.perf_counter()
        for _ in range(count):
            run(arguments)
        device.finish()
        if (elapsed := time.perf_counter() - start) > _SECONDS:
            return count / elapsed
        count *= 4


def _speeds(device: "OpenCLDevice") -> Iterator[str]:
    side, length = 128, min(1 << 26, device.largest_buffer // 32)
    while (rate := _rate(device, matmul, (side, side))) > 200 and side < 4096:
        side *= 4 if side < 2048 else 2
    yield f"product of size {side}: {2e-9 * side**3 * rate:,.1f} GFLOP/s"
    yield f"memory: {8e-9 * length * _rate(device, add, (length,)):,.1f} GB/s"
    yield f"smallest plan: {1e6 / _rate(device, add, (1,)):,.0f} microseconds"


def _examine(candidate: Any) -> bool:
    from ceras.runtime.opencl import OpenCLDevice

    device = OpenCLDevice(candidate)
    target = device.target
    print(f"  {candidate.version}; {candidate.opencl_c_version}")
    print(
        f"  {target.compute_units} compute units, work-groups of {candidate.max_work_group_size}, "
        f"{candidate.local_mem_size >> 10:,} KiB local, buffers of {device.largest_buffer >> 20:,} "
        f"MiB, {'with' if target.has_float64 else 'no'} float64"
    )
    cases = known_answers.CASES
    if target.has_tensor_cores:
        cases = cases | {"tensor cores": known_answers.large_product}
    if target.has_warp_groups:
        cases = cases | {"wgmma": known_answers.warp_group_products}
    faults = {name: known_answers.fault(device, target, case) for name, case in cases.items()}
    for name, fault in faults.items():
        print(f"  {name}: {f'FAILED: {fault}' if fault else 'ok'}", flush=True)
    if is_sound := not any(faults.values()):
        for line in _speeds(device):
            print(f"  {line}", flush=True)
    return is_sound


def report() -> int:
    """Prints the report. The exit status is 0 if there are devices, and all are sound."""
    packages = (f"{name} {metadata.version(name)}" for name in ("numpy", "pyopencl"))
    print(f"ceras {__version__}, Python {platform.python_version()}, {', '.join(packages)}")
    print(platform.platform())
    for name in sorted(name for name in os.environ if name.startswith(_PREFIXES)):
        print(f"{name}={os.environ[name]}")
    print(f"Cache: {disk_cache.folder()}")
    for name, devices in drivers.installed_platforms():
        print(f"Platform: {name}, {len(devices)} device(s)")
    verdicts = []
    for info, candidate in listed_devices().items():
        print(f"\n{info.id}: {info.name}, {info.memory >> 20:,} MiB, {info.driver}")
        try:
            verdicts.append(_examine(candidate))
        except Exception as error:  # The other devices must still be reported.
            print(f"  FAILED: {type(error).__name__}: {error}")
            verdicts.append(False)
    if not any(info.kind == "gpu" for info in listed_devices()):
        print(f"\nNo OpenCL {'GPU' if verdicts else 'device'} was found. {drivers.driver_advice()}")
    return 0 if verdicts and all(verdicts) else 1
