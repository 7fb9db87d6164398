"""How a work-group's threads share a tile of scores, and multiply. Each family has a subclass."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar, NamedTuple

from ceras.graph.node import Node
from ceras.kernels.emitter import Emitter
from ceras.kernels.group import Group
from ceras.kernels.index import Index, Position
from ceras.kernels.source import Source
from ceras.kernels.sweeps.primitives import Scores, Sweep, Tile
from ceras.kernels.target import Target


class Load(NamedTuple):
    """What a tile is chosen for. Named sizes have their typical values."""

    dtype: str
    batch: int
    rows: int
    depths: tuple[int, ...]
    """Of each product that gives scores."""
    widths: tuple[int, ...]
    """Of each result."""
    streams: tuple[int, ...]
    """The depth or width of each operand that has a row for each column."""


def scores_in(nodes: list[Node]) -> list[Node]:
    return [node for node in nodes if node.is_a(Scores)]


def streamed(scores: list[Node], products: list[tuple[Node, Node]]) -> list[Node]:
    return [*dict.fromkeys([*(x.inputs[1] for x in scores), *(values for _, values in products)])]


class Unit(ABC):
    """A thread's scores and sums are arrays of columns, each with `own_rows` registers."""

    threads: ClassVar[int] = 128
    unrolls: ClassVar[bool] = True
    """Whether the arrays must stay in registers."""
    lanes = 1
    """How many neighbouring rows a register holds."""
    own_rows: int
    own_columns: int

    def __init__(self, source: Source, group: Group, tile: Tile, batch: Index, top: Index) -> None:
        self.source, self.group, self.tile, self.batch, self.top = source, group, tile, batch, top
        inputs = group.members[0].inputs
        _, self.rows, self.columns = inputs[2].shape
        self.scores = scores_in(group.nodes)
        self.streams = streamed(self.scores, Sweep.products(inputs))
        self.begin()

    @staticmethod
    @abstractmethod
    def tile_for(target: Target, load: Load) -> Tile | None:
        """None if the results are too wide to be held at once."""

    @abstractmethod
    def begin(self) -> None:
        """Loads what stays the same for all columns."""

    @abstractmethod
    def row(self, own: Index) -> Index:
        """That of a register's first lane. It may lie beyond the last."""

    @abstractmethod
    def column(self, own: Index) -> Index:
        """Within the tile."""

    @abstractmethod
    def own_width(self, width: int) -> tuple[int, int]:
        """How many of a result's columns a thread holds, and how many in a run are neighbours."""

    @abstractmethod
    def place(self, own: Index, width: int) -> Index:
        """Which of a result's columns that is. It may lie beyond the last."""

    @abstractmethod
    def score(self, scores: Node, left: Index, array: str) -> None:
        """Fills `array`, which holds zeros if the unit `unrolls`."""

    @abstractmethod
    def accumulate(self, weights: str, values: Node, left: Index, sums: str) -> None: ...

    @abstractmethod
    def share(self, array: str, combined: str) -> None:
        """Gives all threads that hold a row its total. `combined` formats two parts into one."""

    @contextmanager
    def blocks(self, count: int, first: str, stop: str) -> Iterator[Index]:
        """The loop over tiles. It gives each one's first column."""
        with self.source.loop(count, first, stop, unroll=False) as block:
            yield block * self.tile.columns

    def element(self, operand: Node, row: Index, along: Index, width: int = 1) -> str:
        """Of the last row, if there is no such row."""
        row, emitter = self.source.clamped(row, operand.shape[1]), self.emitter(width)
        at = [self.batch, row, along + emitter.lane]
        return emitter.full(operand, Position(operand.shape, at))

    def emitter(self, width: int = 1) -> Emitter:
        return Emitter(self.source, self.group, width)

    def cell(self, array: str, row: Index | int, column: Index) -> str:
        return f"{array}[{self.source.text(column * self.own_rows + row)}]"
