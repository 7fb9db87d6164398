"""What a launch should leave in its buffers, by the NumPy interpreter."""

import itertools
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from ceras.common import dtypes
from ceras.compiler.plan import Work
from ceras.graph.interpreter import evaluate_node
from ceras.graph.node import Kind, Node
from ceras.graph.reductions import Reduce
from ceras.kernels.group import Group
from ceras.kernels.primitives import LoopStep, WriteRow


def largest_magnitude(array: np.ndarray) -> float:
    return float(np.abs(array[np.isfinite(array)]).max(initial=0))


class Emulation:
    """Runs a launch's work on flat arrays, which `read` gives for a slot and a dtype."""

    def __init__(self, work: Work, step: int, read: Callable[[Any, str], np.ndarray]) -> None:
        self.arrays: dict[Hashable, np.ndarray] = {}
        self.written: dict[Any, tuple[Node, int, int]] = {}
        """For each slot: a node that was stored there, and the range of what was written."""
        self.largest_sum = 0.0
        """Of the magnitudes that went into one sum."""
        self._work, self._read = work, read
        steps = work.steps.at({}) if work.steps else [step]
        for number, chunk in itertools.product(steps, range(work.chunks)):
            for group in work.groups:
                self._run(group, number * work.chunks + chunk, chunk)

    def _region(self, slot: Hashable, node: Node, start: int) -> np.ndarray:
        if slot not in self.arrays:
            self.arrays[slot] = self._read(slot, node.dtype)
        return self.arrays[slot][start : start + node.size].reshape(node.shape)

    def _note_sum(self, node: Node, magnitudes: list[np.ndarray]) -> None:
        sums = node.primitive.evaluate(node, magnitudes)
        self.largest_sum = max(self.largest_sum, largest_magnitude(sums))

    def _run(self, group: Group, step: int, chunk: int) -> None:
        def start(slot: Hashable) -> int:
            return chunk * self._work.chunk_sizes.get(slot, 0)

        values = {x: self._region(slot, x, start(slot)).copy() for x, slot in group.inputs.items()}
        for node in group.nodes:
            if node in values:
                continue
            inputs = [values[source] for source in node.inputs]
            adds = isinstance(node.primitive, Reduce) and node.primitive.combiner == "add"
            if (adds or node.kind is Kind.PRODUCT) and dtypes.is_float(node.dtype):
                self._note_sum(node, [np.abs(x) for x in inputs])
            if node.is_a(LoopStep):
                values[node] = np.array(step, "int32")
            else:
                values[node] = evaluate_node(node, inputs)
        for node, slot in group.outputs.items():
            first = start(slot)
            if isinstance(write := node.primitive, WriteRow):
                first += (step if write.last is None else write.last - step) * node.size
            self._region(slot, node, first)[...] = values[node]
            _, low, high = self.written.get(slot, (node, first, first))
            self.written[slot] = node, min(low, first), max(high, first + node.size)
