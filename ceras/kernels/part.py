"""A group's share of a launch, and how independent items are spread over work-items."""

import math
from collections.abc import Callable
from typing import NamedTuple

from ceras.graph.sizes import is_named, known_multiple, typical
from ceras.kernels.group import Group
from ceras.kernels.index import Index
from ceras.kernels.source import Source
from ceras.kernels.target import Target, ceil_div

Body = Callable[[Source, Index], None]

# Less work than this is not worth handing to another core.
_LEAST_SHARE = 4096


class Part(NamedTuple):
    work_groups: int
    write: Body
    """Writes the code of the work-group with the given number."""


def each_item(target: Target, items: int, work: int, body: Body) -> Part:
    """Runs `body` for each item. A CPU takes long runs of items, and a GPU one for each thread."""
    if target.is_cpu:
        most = 1 if target.is_one_group else 4 * target.busy_threads
        shares = max(min(typical(work) // _LEAST_SHARE, most), 1)
        run = ceil_div(items, shares)

        def write_run(source: Source, group: Index) -> None:
            start, stop = source.text(group * run), source.text(group * run + run)
            stop = f"min({stop}, {source.number(items)})"
            with source.loop(items, start, stop, unroll=False) as item:
                body(source, item)

        return Part(shares if is_named(run) else ceil_div(items, run), write_run)

    def write_thread(source: Source, group: Index) -> None:
        number = f"{source.text(group * target.group_size)} + thread"
        with source.only_if(f"{number} < {source.number(items)}"):
            body(source, source.let_index(number, items))

    return Part(ceil_div(items, target.group_size), write_thread)


def vector_width(target: Target, group: Group, extent: int) -> int:
    """The widest vector that tiles `extent`."""
    if any(node.dtype == "float64" for node in group.nodes):
        return 1
    # Vectors must not leave a GPU's threads idle.
    is_sparse = not target.is_cpu and typical(group.domain.size) < 2 * target.busy_threads
    return 1 if is_sparse else math.gcd(target.vector_width, known_multiple(extent))
