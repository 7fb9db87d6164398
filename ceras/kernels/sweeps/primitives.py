"""What the body of a fused attention kernel is made of."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ceras.graph.node import Arrays, Kind, Node, Primitive, Type
from ceras.graph.results import WithSeveralResults

LEAST_PEAK = float(np.finfo("float32").min)
"""Finite, so that a row of minus infinities gives 0 and not NaN."""


class Tile(NamedTuple):
    """The scores that a work-group holds at a time."""

    unit: str
    """What multiplies them."""
    rows: int
    columns: int


def _peaks(logits: np.ndarray) -> np.ndarray:
    return np.fmax.reduce(logits, 2, keepdims=True, initial=LEAST_PEAK)


@dataclass(frozen=True)
class Scores(Primitive):
    """Each of `(batch, rows, depth)` times each of `(batch, columns, depth)`, in float32."""

    kind = Kind.PRODUCT

    def result(self, inputs: Sequence[Node]) -> Type:
        return (*inputs[0].shape[:2], inputs[1].shape[1]), "float32"

    def evaluate(self, node: Node, arrays: Arrays) -> np.ndarray:
        return arrays[0].astype("float64") @ arrays[1].astype("float64").swapaxes(1, 2)


@dataclass(frozen=True)
class Powers(Primitive):
    """`exp(logits - peak)`, where each row's peak is its largest."""

    kind = Kind.MAP

    def evaluate(self, node: Node, arrays: Arrays) -> np.ndarray:
        return np.exp(arrays[0] - _peaks(arrays[0]))


@dataclass(frozen=True)
class Sweep(WithSeveralResults):
    """Products of weights `(batch, rows, columns)` and values `(batch, columns, width)`.

    Its inputs are `first` and `stop`, and then each product's two. For each tile of rows, those
    bound the columns whose weights are not 0. The batch counts examples and their heads, and each
    result is `(examples, rows, heads, width)`.

    One that `normalizes` has the logits as a last input, and weights that are proportional to their
    `Powers`. Its product is scaled by each row's share, 1 over the sum of these. The peaks and the
    shares are two more results.

    One that `crosses` has a last input `(batch, rows, width)`, and a last result: that times the
    first weights transposed. Every tile adds to it, so one item of a CPU takes all tiles of a head.
    """

    kind, size_fields = Kind.PRODUCT, ("heads",)
    tile: Tile
    heads: int
    normalizes: bool
    last_rows_first: bool
    crosses: bool = False

    @staticmethod
    def products(inputs: Sequence[Node]) -> list[tuple[Node, Node]]:
        return [*zip(inputs[2::2], inputs[3::2])]

    def results(self, inputs: Sequence[Node]) -> list[Type]:
        batch, rows, columns = inputs[2].shape
        sums: list[Type] = [
            ((batch // self.heads, rows, self.heads, values.shape[2]), values.dtype)
            for _, values in self.products(inputs)
        ]
        if self.crosses:
            sums.append(
                ((batch // self.heads, columns, self.heads, inputs[-1].shape[2]), "float32")
            )
        return sums + [((batch, rows, 1), "float32")] * (2 * self.normalizes)

    def evaluate(self, node: Node, arrays: Arrays) -> list[np.ndarray]:
        sums = [x.astype("float64") @ y for x, y in zip(arrays[2::2], arrays[3::2])]
        sums += [arrays[2].astype("float64").mT @ arrays[-1]] if self.crosses else []
        statistics = []
        if self.normalizes:
            peaks = _peaks(arrays[-1])
            totals = np.exp(arrays[-1] - peaks).sum(2, keepdims=True)
            statistics = [peaks, shares := np.where(totals == 0, 0, 1 / totals)]
            sums = [x * shares for x in sums]
        return [x.reshape(-1, self.heads, *x.shape[1:]).swapaxes(1, 2) for x in sums] + statistics
