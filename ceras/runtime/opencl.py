"""An OpenCL device: its queue, its transfers, and the way from a graph to launches."""

from __future__ import annotations

import os
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyopencl as cl

from ceras.common import dtypes
from ceras.common.settings import settings
from ceras.compiler.plan import Launch, Plan
from ceras.compiler.planner import make_plan
from ceras.graph.assumptions import Values
from ceras.graph.graph import ClosedGraph
from ceras.graph.shapes import Shape
from ceras.kernels.kernel import program_source
from ceras.kernels.target import PASSES, Target, floor_power_of_two
from ceras.runtime import known_answers, staging, tuning
from ceras.runtime.buffers import Buffers, DeviceBuffer
from ceras.runtime.device import Device, Download, MemoryInfo, OutOfMemoryError
from ceras.runtime.inspected import CheckedReplay, TimedReplay
from ceras.runtime.programs import Programs
from ceras.runtime.replay import Replay

_RUNS_IN_FLIGHT = 8
"""A queue that is never drained grows without limit."""


def _skipped_passes() -> frozenset[str]:
    names = frozenset(os.environ.get("CERAS_SKIP", "").replace(",", " ").split())
    if unknown := sorted(names - PASSES):
        raise ValueError(f"CERAS_SKIP names {unknown}. The passes are {sorted(PASSES)}.")
    return names


def _is_cpu(device: Any) -> bool:
    return bool(device.type & cl.device_type.CPU) and not device.type & cl.device_type.GPU


def describe(device: Any) -> Target:
    # Mesa's CPU driver imitates a GPU: its vectors run across work-items, and loops must be short.
    is_cpu = _is_cpu(device) and "llvmpipe" not in device.name
    largest_group = min(device.max_work_group_size, device.max_work_item_sizes[0], 256)
    # A reduction takes up to 64 bytes of local memory for each work-item.
    largest_group = min(largest_group, device.local_mem_size // 64)
    has_real_local = device.local_mem_type == cl.device_local_mem_type.LOCAL
    return Target(
        is_cpu=is_cpu,
        compute_units=device.max_compute_units,
        vector_width=min(max(device.native_vector_width_float, 4), 16) if is_cpu else 4,
        group_size=1 if is_cpu else floor_power_of_two(largest_group),
        has_local_memory=not is_cpu and has_real_local and device.local_mem_size >= 32768,
        has_float64="cl_khr_fp64" in device.extensions,
        has_int64=device.profile == "FULL_PROFILE" or "cles_khr_int64" in device.extensions,
        has_tensor_cores="cl_nv_device_attribute_query" in device.extensions
        and device.compute_capability_major_nv >= 8,
        most_buffers=min(device.max_parameter_size // 8 - 4, 120),
        declares_group_size="adreno" not in device.name.lower(),
        skipped=_skipped_passes(),
    )


def _as_stored(array: np.ndarray, dtype: str) -> np.ndarray:
    array = np.ascontiguousarray(array)
    return (array.view(np.uint32) >> 16).astype(np.uint16) if dtype == "bfloat16" else array


class OpenCLDevice(Device):
    """`target` overrides the device's own description, to run another family's kernels on it."""

    def __init__(self, device: Any, target: Target | None = None) -> None:
        self._device = device
        self.target = target or describe(device)
        self.name = f"{device.name.strip()} ({device.platform.name.strip()})"
        self.kind = "cpu" if _is_cpu(device) else "gpu"
        self.memory, self.largest_buffer = device.global_mem_size, device.max_mem_alloc_size
        self._context = cl.Context([device])
        self.queue = cl.CommandQueue(self._context)
        self.buffers = Buffers(self, self.queue)
        self.programs = Programs(self._context, device)
        self._in_flight: deque[tuple[Any, Any]] = deque()
        self._uploads: list[Any] = []
        self._process = os.getpid()
        self.timings: list[tuple[Launch, int, float]] | None = None

    def check_process(self) -> None:
        if os.getpid() != self._process:
            raise RuntimeError(
                "OpenCL cannot be used in a process that was forked after its parent used it. "
                "Start processes with the 'spawn' method, or use threads."
            )

    def failure(self, error: Exception) -> Exception:
        if isinstance(error, cl.MemoryError):
            return OutOfMemoryError(f"Out of memory: {self.name} refused a command ({error}).")
        return RuntimeError(f"{self.name} failed: {error}. Restart the process before using it.")

    def allocate(self, size: int) -> DeviceBuffer:
        self.check_process()
        try:
            return self.buffers.allocate(size)
        except OutOfMemoryError:
            self.clear_memory()
            return self.buffers.allocate(size)

    def memory_info(self) -> MemoryInfo:
        self.finish()
        return self.buffers.info()

    def clear_memory(self) -> None:
        self.finish()
        self.buffers.clear()
        self.buffers.reset_peak()

    def upload(self, array: np.ndarray, dtype: str) -> DeviceBuffer:
        buffer = self.allocate(array.size * dtypes.itemsize(dtype))
        self.write(buffer, array, dtype)
        return buffer

    def write(self, buffer: DeviceBuffer, array: np.ndarray, dtype: str) -> None:
        if (stored := _as_stored(array, dtype)).size:
            # Dropping the event would wait for the copy.
            self._uploads.append(
                cl.enqueue_copy(self.queue, buffer.memory, stored, is_blocking=False)
            )

    def borrow(self, array: np.ndarray, dtype: str) -> DeviceBuffer:
        if self.kind != "cpu" and array.nbytes >= staging.LEAST_BYTES:
            buffer = self.allocate((stored := _as_stored(array, dtype)).nbytes)
            self._staging.send(buffer.memory, stored)
            return buffer
        if self.kind != "cpu" or not array.size:
            return self.upload(array, dtype)
        self.check_process()
        flags, stored = cl.mem_flags.READ_ONLY | cl.mem_flags.USE_HOST_PTR, _as_stored(array, dtype)
        return DeviceBuffer(cl.Buffer(self._context, flags, hostbuf=stored), stored.nbytes)

    @cached_property
    def _staging(self) -> staging.Staging:
        return staging.Staging(self.queue)

    def start_download(self, buffer: DeviceBuffer, shape: Shape, dtype: str) -> Download:
        self.check_process()
        array = np.empty(shape, "uint16" if dtype == "bfloat16" else dtypes.numpy_dtype(dtype))
        event = array.size and cl.enqueue_copy(self.queue, array, buffer.memory, is_blocking=False)
        self.queue.flush()

        def wait() -> np.ndarray:
            self.check_process()
            if event:
                self._wait(event)
            is_widened = dtype == "bfloat16"
            return (
                np.asarray(array.astype(np.uint32) << 16).view("float32") if is_widened else array
            )

        return wait

    def download(self, buffer: DeviceBuffer, shape: Shape, dtype: str) -> np.ndarray:
        array = self.start_download(buffer, shape, dtype)()
        if array.size:
            self._forget_finished()
        return array

    def _wait(self, event: Any) -> None:
        try:
            event.wait()
        except cl.Error as error:
            raise self.failure(error) from error

    def _forget_finished(self) -> None:
        self._in_flight.clear()
        self._uploads.clear()

    def finish(self) -> None:
        self.check_process()
        self.queue.finish()
        self._forget_finished()

    def copy(self, source: DeviceBuffer, destination: DeviceBuffer, size: int) -> Any:
        return size and cl.enqueue_copy(
            self.queue, destination.memory, source.memory, byte_count=size
        )

    def duplicate(self, buffer: DeviceBuffer) -> DeviceBuffer:
        twin = self.allocate(buffer.size)
        self.copy(buffer, twin, buffer.size)
        return twin

    def submit(self, event: Any, resources: Any, is_long: bool) -> None:
        """Starts what is queued, and keeps `resources` alive until `event` has passed."""
        self.queue.flush()
        self._in_flight.append((event or cl.enqueue_marker(self.queue), (resources, self._uploads)))
        self._uploads = []
        # Ctrl-C must not have to wait for many long runs.
        while len(self._in_flight) > (1 if is_long else _RUNS_IN_FLIGHT):
            self._wait(self._in_flight[0][0])
            self._in_flight.popleft()

    @contextmanager
    def profiling(self) -> Iterator[list[tuple[Launch, int, float]]]:
        self.timings = []
        try:
            yield self.timings
        finally:
            self.timings = None

    def timed(self, replay: Replay, arguments: Any, values: Values) -> list[DeviceBuffer]:
        """Only this run takes the timing queue: a replay keeps the queue that it was made on."""
        assert self.timings is not None
        self.finish()
        usual, timed = self.queue, cl.command_queue_properties.PROFILING_ENABLE
        self.queue = cl.CommandQueue(self._context, properties=timed)
        try:
            timed_replay = TimedReplay(self, replay.plan, replay.programs)
            return timed_replay.measure(arguments, values, self.timings)
        finally:
            self.finish()
            self.queue = usual

    def _present_target(self) -> Target:
        target = replace(
            self.target, has_tensor_cores=self.target.has_tensor_cores and settings.tf32
        )
        if not settings.tuning:
            return target
        # Tuning builds kernels of its own, so it cannot wait to see whether the plan uses them.
        target = replace(
            target, has_tensor_cores=target.has_tensor_cores and self.tensor_cores_work
        )
        return replace(target, fastest=partial(tuning.fastest, self, target))

    def plan(self, graph: ClosedGraph, updated: tuple[int, ...] = ()) -> Plan:
        return make_plan(replace(self._present_target(), fastest=None), graph, updated)

    def compile(self, graph: ClosedGraph, updated: tuple[int, ...] = ()) -> Replay:
        target = self._present_target()
        plan = make_plan(target, graph, updated)
        if any(x.kernel.uses_tensor_cores for x in plan.launches) and not self.tensor_cores_work:
            return self.compile_for(replace(target, has_tensor_cores=False), graph, updated)
        return self.compile_for(target, graph, updated, plan)

    def compile_for(
        self,
        target: Target,
        graph: ClosedGraph,
        updated: tuple[int, ...] = (),
        plan: Plan | None = None,
    ) -> Replay:
        """`plan` is the one for these arguments, if it has been made."""
        self.check_process()
        plan = plan or make_plan(target, graph, updated)
        kernels = [launch.kernel for launch in plan.launches]
        if settings.prints_plans:
            new = program_source(kernel for kernel in kernels if kernel not in self.programs)
            print(plan, new, sep="\n", file=sys.stderr)
        if (programs := self.programs.build(kernels)) is None:
            smaller = replace(target, group_size=target.group_size // 2)
            return self.compile_for(smaller, graph, updated)
        return (CheckedReplay if settings.checks_kernels else Replay)(self, plan, programs)

    @cached_property
    def tensor_cores_work(self) -> bool:
        """Inline PTX is no documented part of NVIDIA's OpenCL, so it must pass a test."""
        return known_answers.tensor_cores_work(self)
