"""Scans as loops that update their state in place."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ceras.compiler.chunks import ONE_CHUNK, choose_chunks, outputs_of_a_chunk
from ceras.compiler.scans import ScanRewriter
from ceras.compiler.split_carries import SplitCarries
from ceras.graph import views
from ceras.graph.control import Control, Scan
from ceras.graph.graph import ClosedGraph
from ceras.graph.indexing import take
from ceras.graph.leaves import parameter, parameter_like
from ceras.graph.node import Kind, Node, Type, topological
from ceras.graph.results import results_of
from ceras.kernels.primitives import LoopStep, Write, WriteRow
from ceras.kernels.target import Target, ceil_div


@dataclass(frozen=True)
class Loop(Control):
    """Its inputs, and the body's parameters, are the carries and then what the body only reads.

    The body returns the new carries, and then this step's row of each stack. Its results are the
    last carries and the stacks.

    With `chunks`, the loop is one kernel of that many work-groups. Each runs the body on its own
    part of the carries, and its `LoopStep` counts `step * chunks + chunk`.
    """

    body: ClosedGraph
    carries: int
    length: int
    reverse: bool
    chunks: int | None
    types: tuple[Type, ...]
    mirrored: tuple[bool, ...] = ()
    """For two loops in one: which results have their rows from the other end."""

    def results(self, inputs: Sequence[Node]) -> list[Type]:
        return list(self.types)

    def write(self, number: int) -> Write:
        """How a step stores one of the body's outputs."""
        if number < self.carries:
            return Write()
        return WriteRow(self.length - 1 if self.mirrored and self.mirrored[number] else None)


def lower_scan(
    target: Target,
    primitive: Scan,
    node: Node,
    used: set[int],
    has_twin: bool,
    lower: Callable[[Target, ClosedGraph], ClosedGraph],
) -> dict[int, Node]:
    """The scan's results whose numbers are `used`, from a loop with a lowered body."""
    rewriter = ScanRewriter(primitive, node, used)
    scan, step = rewriter.scan, LoopStep()()
    chosen = choose_chunks(target, scan)
    chunks = chosen or ONE_CHUNK
    given = {x: parameter(chunks.shape_of(x.shape), x.dtype) for x in scan.carries}
    parameters = list(given.values())
    for row in scan.sequences:
        shape = chunks.shape_of(row.shape)
        parameters.append(parameter((scan.length * chunks.number, math.prod(shape)), row.dtype))
        given[row] = views.reshape(take(parameters[-1], step, 0), shape)
    parameters += scan.captured
    if chosen:
        outputs = outputs_of_a_chunk(target, scan, chunks, given, step)
    else:
        outputs = ClosedGraph(list(given), scan.outputs).apply(list(given.values()))
    units = ceil_div(target.compute_units, 2 if has_twin and not target.is_cpu else 1)
    body = lower(
        target.one_group() if chosen else replace(target, is_in_loop=True, compute_units=units),
        ClosedGraph(parameters, outputs),
    )
    split = SplitCarries(body, len(scan.carries))
    arguments = split.arguments([*(scan.carries | scan.sequences | scan.captured).values()])
    types = [(x.shape, x.dtype) for x in arguments[: split.count]]
    types += [((scan.length, *x.shape), x.dtype) for x in scan.rows]
    count = chunks.number if chosen else None
    loop = Loop(split.body, split.count, scan.length, scan.reverse, count, tuple(types))
    return rewriter.results(split.results(results_of(_with_invariants_hoisted(loop, arguments))))


def _with_invariants_hoisted(loop: Loop, arguments: list[Node]) -> Node:
    """What the body stores, and is the same in every step, is computed once before the loop."""
    body = loop.body
    varying = set(body.parameters[: loop.carries])
    for node in body.nodes:
        if node.is_a(LoopStep) or not varying.isdisjoint(node.inputs):
            varying.add(node)

    def is_hoisted(node: Node) -> bool:
        return node not in varying and node.kind in (Kind.STORE, Kind.PRODUCT, Kind.REDUCTION)

    hoisted = [*filter(is_hoisted, topological(body.outputs, lambda node: not is_hoisted(node)))]
    rebuilt = {node: parameter_like(node) for node in hoisted}
    parameters = [*body.parameters, *rebuilt.values()]
    for node in body.nodes:
        if node not in rebuilt:
            rebuilt[node] = node.with_inputs([rebuilt[source] for source in node.inputs])
    inner = ClosedGraph(parameters, [rebuilt[node] for node in body.outputs])
    values = ClosedGraph(body.parameters, hoisted).apply(arguments)
    return replace(loop, body=inner)(*arguments, *values)
