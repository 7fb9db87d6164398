"""The NumPy interpreter as a device."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ceras.common.cache import BoundedCache
from ceras.compiler.plan import Plan
from ceras.compiler.planner import make_plan
from ceras.graph.assumptions import Values
from ceras.graph.graph import ClosedGraph
from ceras.graph.interpreter import interpret
from ceras.graph.shapes import Shape
from ceras.graph.sizes import value_at
from ceras.kernels.target import Target
from ceras.runtime.device import NO_NAMES, Device, Executable, MemoryInfo

_ANY_CPU = Target(is_cpu=True, compute_units=4, vector_width=8, has_float64=True)


@dataclass
class HostBuffer:
    """Arrays are never written: an update puts a new one in the buffer."""

    array: np.ndarray


class NumpyDevice(Device):
    name = "NumPy"
    kind = "numpy"
    memory = largest_buffer = sys.maxsize

    def upload(self, array: np.ndarray, dtype: str) -> HostBuffer:
        return HostBuffer(array)

    def download(self, buffer: HostBuffer, shape: Shape, dtype: str) -> np.ndarray:
        return buffer.array

    def duplicate(self, buffer: HostBuffer) -> HostBuffer:
        return HostBuffer(buffer.array)

    def memory_info(self) -> MemoryInfo:
        raise RuntimeError("NumPy has no device memory to report. Install an OpenCL driver.")

    def clear_memory(self) -> None:
        """NumPy keeps nothing."""

    def plan(self, graph: ClosedGraph, updated: tuple[int, ...] = ()) -> Plan:
        return make_plan(_ANY_CPU, graph, updated)

    def compile(self, graph: ClosedGraph, updated: tuple[int, ...] = ()) -> Executable:
        return _Interpreted(graph, updated)


@dataclass
class _Interpreted(Executable):
    graph: ClosedGraph
    updated: tuple[int, ...]
    _sized: BoundedCache[ClosedGraph] = field(default_factory=lambda: BoundedCache(8))

    def __call__(
        self, buffers: Sequence[HostBuffer], values: Values = NO_NAMES
    ) -> list[HostBuffer]:
        graph = self.graph
        if graph.has_named_sizes:
            graph = self._sized.get(
                tuple(values.items()), lambda: graph.with_sizes(lambda x: value_at(x, values))
            )
        # Copies, because a result can be a view of an array that was only borrowed.
        results = [np.array(x) for x in interpret(graph, [b.array for b in buffers])]
        for number, array in zip(self.updated, results):
            buffers[number].array = array
        return [HostBuffer(array) for array in results[len(self.updated) :]]
