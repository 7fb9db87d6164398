"""Where the time of a training step goes."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ceras.session.engine import engine


@dataclass(frozen=True)
class KernelTime:
    """One kernel of a step. A kernel in a loop counts all its launches."""

    kernel: str
    layers: tuple[str, ...]
    seconds: float
    operations: int
    bytes_moved: int


@dataclass(frozen=True, repr=False)
class Profile:
    """The kernels of one step, in their order. It prints as a table, slowest first."""

    kernels: tuple[KernelTime, ...]

    @property
    def seconds(self) -> float:
        return sum(entry.seconds for entry in self.kernels)

    def by_layer(self) -> dict[str, float]:
        """Seconds for each layer. A fused kernel's time is shared equally among its layers."""
        totals: defaultdict[str, float] = defaultdict(float)
        for entry in self.kernels:
            for layer in entry.layers or [""]:
                totals[layer] += entry.seconds / max(len(entry.layers), 1)
        return dict(totals)

    def __repr__(self) -> str:
        lines = [f"{'kernel':10}{'ms':>9}{'share':>7}{'GFLOP/s':>10}{'GB/s':>8}  layers"]
        for entry in sorted(self.kernels, key=lambda entry: -entry.seconds):
            rate = 1e-9 / max(entry.seconds, 1e-9)
            lines.append(
                f"{entry.kernel.partition('_')[0]:10}{entry.seconds * 1e3:9.3f}"
                f"{entry.seconds / max(self.seconds, 1e-9):7.1%}{entry.operations * rate:10.1f}"
                f"{entry.bytes_moved * rate:8.1f}  {', '.join(entry.layers)}"
            )
        return "\n".join([*lines, f"{len(self.kernels)} kernels, {self.seconds * 1e3:.3f} ms"])


def profile_of(run_step: Callable[[], Any]) -> Profile:
    engine.flush()
    with engine.exclusive(), engine.device.profiling() as timings:
        run_step()
    return Profile(
        tuple(
            KernelTime(
                x.kernel.name, x.layers, seconds, x.operations * count, x.bytes_moved * count
            )
            for x, count, seconds in timings
        )
    )
