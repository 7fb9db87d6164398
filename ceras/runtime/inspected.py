"""Slow forms of a replay, which time each kernel or compare it with the interpreter."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from ceras.common import dtypes
from ceras.compiler.plan import Launch, Slot
from ceras.graph.assumptions import Values
from ceras.graph.casts import Cast
from ceras.graph.elementwise import Map, applies
from ceras.graph.node import Kind, Node
from ceras.graph.sizes import value_at
from ceras.kernels.kernel import program_source
from ceras.runtime.buffers import DeviceBuffer
from ceras.runtime.emulation import Emulation, largest_magnitude
from ceras.runtime.launching import Action
from ceras.runtime.replay import Counters, Replay

_JUMPS = ("eq", "ne", "lt", "le", "floor", "ceil", "round", "trunc", "sign", "mod", "floordiv")
_ROUNDED_ALIKE = (*_JUMPS, "add", "sub", "mul", "neg", "abs", "relu", "max", "min", "where")


class TimedReplay(Replay):
    _REPEATS, _may_run_ahead = 4, False
    _events: defaultdict[Launch, list[Any]]

    def _pieces(self, step: Launch, values: Values, counters: Counters) -> list[Action]:
        def recorded(function: Any, arguments: Any) -> None:
            self._events[step].append(function(*arguments))

        return [(recorded, piece) for piece in super()._pieces(step, values, counters)]

    def _needs_event(self, step: Launch) -> bool:
        return True

    def measure(
        self,
        arguments: Sequence[DeviceBuffer],
        values: Values,
        timings: list[tuple[Launch, int, float]],
    ) -> list[DeviceBuffer]:
        """Runs on copies of what the plan updates, and keeps each launch's least time."""
        least: dict[Launch, float] = {}
        for _ in range(self._REPEATS):
            self._events = defaultdict(list)
            copies = {n: self.device.duplicate(arguments[n]) for n in self.plan.updated}
            results = self._launch([copies.get(n, x) for n, x in enumerate(arguments)], values)
            self.device.finish()
            for launch, events in self._events.items():
                seconds = 1e-9 * sum(event.profile.end - event.profile.start for event in events)
                least[launch] = min(seconds, least.get(launch, seconds))
        for launch, seconds in least.items():
            count = len(self._events[launch]) // launch.pieces(self.device.target, values)
            timings.append((launch.at(values), count, seconds))
        return results


def _tolerances(launch: Launch) -> tuple[float, float]:
    """The error allowed, relative to the largest value; and the share that may exceed it.

    A value that is rounded differently can fall on the other side of a comparison.
    """
    nodes = [x for group in launch.work.groups for x in group.nodes]
    is_half = any(x.dtype in ("float16", "bfloat16") for x in nodes)
    error = 3e-2 if is_half else 5e-3 if launch.kernel.uses_tensor_cores else 1e-3
    own = [x for group in launch.work.groups for x in group.nodes if x not in group.inputs]
    may_jump = any(applies(x, *_JUMPS) or x.is_a(Cast) for x in own)
    is_inexact = any(
        x.kind in (Kind.PRODUCT, Kind.REDUCTION)
        or (x.is_a(Map) and not applies(x, *_ROUNDED_ALIKE))
        for x in own
        if dtypes.is_float(x.dtype)
    )
    return error, 1e-3 if may_jump and is_inexact else 0


def _difference(
    node: Node, actual: np.ndarray, expected: np.ndarray, least: float, launch: Launch
) -> str | None:
    if node.kind is Kind.PRODUCT:
        actual, expected = (x.reshape(node.shape[0], -1).sum(0) for x in (actual, expected))
    error, share = _tolerances(launch)
    margin = 0.0
    if dtypes.is_float(node.dtype):
        margin = max(error * largest_magnitude(expected), least)
    wrong = np.flatnonzero(~np.isclose(actual, expected, 0, margin, equal_nan=True))
    if len(wrong) <= share * len(actual):
        return None
    return (
        f"{len(wrong):,} of {len(actual):,} values differ; number {wrong[0]} is "
        f"{actual[wrong[0]]}, not {expected[wrong[0]]}"
    )


class CheckedReplay(Replay):
    """What `CERAS_CHECK=1` runs."""

    _step, _may_run_ahead = 0, False

    def _launching(self, step: Launch, values: Values, counters: Counters) -> Action:
        counters.append(self._set_step)
        return self._checked, (step.at(values), super()._launching(step, values, counters))

    def _set_step(self, step: bytes) -> None:
        self._step = int.from_bytes(step, sys.byteorder)

    def _read(self, slot: Slot, dtype: str) -> np.ndarray:
        shape = (value_at(slot.size, self._values or {}) // dtypes.itemsize(dtype),)
        return self.device.download(self._buffer(slot), shape, dtype)

    def _checked(self, launch: Launch, action: Action) -> None:
        with np.errstate(all="ignore"):
            emulation = Emulation(launch.work, self._step, self._read)
            action[0](*action[1])
            # A sum that cancels, such as a bias's gradient before a normalization, is all noise.
            noise = 1e-5 * emulation.largest_sum
            for slot, (node, low, high) in emulation.written.items():
                actual = self._read(slot, node.dtype)[low:high]
                found = _difference(node, actual, emulation.arrays[slot][low:high], noise, launch)
                if found:
                    raise RuntimeError(
                        f"The kernel {launch.kernel.name} of the layers {list(launch.layers)} "
                        f"differs from the interpreter on {self.device.name}: {found}. Please "
                        "report this, with the output of `python -m ceras doctor`.\n"
                        + program_source([launch.kernel])
                    )
