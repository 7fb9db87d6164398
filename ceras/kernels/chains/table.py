"""What the stages of a chain are. Its text has only their distinct functions."""

from collections.abc import Hashable
from typing import NamedTuple

from ceras.graph.sizes import minimum, typical
from ceras.kernels.source import Argument, Source, words_of
from ceras.kernels.target import ceil_div

DRAWN, LEFT, DONE, TABLE = 0, 1, 32, 64
"""Where the counters and the table lie among the kernel's sizes, in three lines of the cache."""


class Turns(NamedTuple):
    """A chain that is a loop's whole body takes `stride` of its `length` steps in a launch."""

    stride: int
    length: int
    reverse: bool


class Head(NamedTuple):
    """The table's first words. The stages' rows follow, then the numbers of their buffers."""

    words: int
    stages: int
    tickets: int
    turns: int
    length: int
    direction: int


class Row(NamedTuple):
    stop: int
    """Its last ticket in a turn, plus 1."""
    tickets: int
    needs: int
    """How many of the turn's tickets must be done first."""
    function: int
    work_groups: int
    buffers: int
    sizes: int
    """Where these two begin."""


def in_head(field: str) -> str:
    return f"table[{Head._fields.index(field)}]"


def in_row(field: str) -> str:
    return f"row[{Row._fields.index(field)}]"


class Stage(NamedTuple):
    source: Source
    function: str
    work_groups: int
    kind: str
    weights: dict[int, int]
    """The bytes of its large buffers that no stage writes, by their places among its own."""


def _shares(launch: list[Stage], tickets: int) -> list[int]:
    """The most for each stage. Maps are quick, and share what products and reductions leave."""
    is_map = [stage.kind == "map" for stage in launch]
    left = tickets - sum(typical(x.work_groups) for x, skips in zip(launch, is_map) if not skips)
    each = ceil_div(left if 2 * left > tickets else tickets, max(sum(is_map), 1))
    return [each if x else tickets for x in is_map]


def table_of(
    launches: list[list[Stage]],
    numbers: dict[Hashable, int],
    functions: list[str],
    most_tickets: int,
    turns: Turns,
) -> tuple[list[Argument], int]:
    """The kernel's sizes, and how many of them are the table. A word names four buffers."""
    stages = [stage for launch in launches for stage in launch]
    first_buffer = len(Head._fields) + len(stages) * len(Row._fields)
    words = first_buffer + sum(ceil_div(len(x.source.buffers), 4) for x in stages)
    rows: list[int] = []
    packed: list[int] = []
    sizes: list[Argument] = []
    stop = 0
    for launch in launches:
        needs = stop
        for (source, function, work_groups, *_), most in zip(launch, _shares(launch, most_tickets)):
            stop += (tickets := minimum(work_groups, most))
            at = first_buffer + len(packed), words + sum(words_of(dtype) for _, dtype in sizes)
            rows += Row(stop, tickets, needs, functions.index(function), work_groups, *at)
            own = bytes(numbers[buffer] for buffer in source.buffers)
            packed += [int.from_bytes(own[n : n + 4], "little") for n in range(0, len(own), 4)]
            sizes += source.sizes
    head = Head(words, len(stages), stop, turns.stride, turns.length, -1 if turns.reverse else 1)
    return [*((x, "int32") for x in (*[0] * TABLE, *head, *rows, *packed)), *sizes], words
