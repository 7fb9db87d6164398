"""Splits a scan's batch into chunks, so that one work-group can take a chunk through all steps."""

import math
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from ceras.compiler.products import as_reduction, stored
from ceras.compiler.scans import OpenScan
from ceras.graph import views
from ceras.graph.elementwise import apply
from ceras.graph.indexing import Gather, take
from ceras.graph.joining import Concatenate
from ceras.graph.node import Kind, Node, in_creation_order
from ceras.graph.products import Matmul
from ceras.graph.reductions import Reduce
from ceras.graph.shapes import Shape, with_size
from ceras.graph.sizes import derived_size, is_multiple, is_named, reaches, typical
from ceras.graph.views import Broadcast, Pad, Permute, Reshape, Slice
from ceras.kernels.target import Target, ceil_div

# Beyond this work for each step of a compute unit, launching well-tiled kernels is faster.
_MOST_GPU_WORK = 3 << 16
_MOST_WORK_FOR_ONE_CORE = 1 << 19
_MOST_CPU_WORK = 1 << 23
_MOST_CPU_ROWS = 32
# For fewer rows, cores had better share out weights that outgrow their caches than each read all.
_FEWEST_CPU_ROWS = 8
_MOST_CACHED_WEIGHTS = 1 << 19
_ALONG_AXES = (Slice, Pad, Concatenate, Reduce, Broadcast)


class Chunks(NamedTuple):
    """Each takes `share` of every `whole` rows."""

    number: int
    whole: int
    share: int = 1

    def shape_of(self, shape: Shape) -> Shape:
        if self.number == 1:
            return shape
        return with_size(shape, lead := _lead(shape), shape[lead] // self.whole * self.share)


ONE_CHUNK = Chunks(1, 1)


def _fits_one_group(node: Node) -> bool:
    is_plain = node.kind in (Kind.INPUT, Kind.CONSTANT, Kind.MAP)
    return bool(node.size) and (
        is_plain or node.is_a(*_ALONG_AXES, Reshape, Permute, Matmul, Gather)
    )


def _lead(shape: Shape) -> int:
    """The first axis that is longer than 1."""
    return next((axis for axis, size in enumerate(shape) if size != 1), -1)


def _shared_inputs(node: Node) -> list[Node]:
    """The inputs that every chunk needs whole."""
    if node.is_a(Matmul, Gather) and node.shape[0] == 1:
        return [node.inputs[node.is_a(Matmul)]]
    return []


def _keeps_chunks_apart(node: Node, count: int, varying: set[Node]) -> bool:
    lead = _lead(node.shape)
    if lead < 0 or not is_multiple(node.shape[lead], count):
        return False
    if shared := _shared_inputs(node):
        return lead == 1 and varying.isdisjoint(shared)
    if isinstance(view := node.primitive, Permute):
        return view.axes[lead] == _lead(node.inputs[0].shape)
    if isinstance(view, (Slice, Pad)) and view.steps[lead] != 1:
        return False
    return not node.is_a(*_ALONG_AXES) or all(
        source.shape[: lead + 1] == node.shape[: lead + 1] for source in node.inputs
    )


def _work(node: Node) -> int:
    return node.size * node.inputs[0].shape[2] if node.is_a(Matmul) else node.size


def _chunk_count(compute_units: int, rows: int) -> int:
    least = max(min(compute_units, rows), ceil_div(rows, _MOST_CPU_ROWS))
    return next(count for count in range(least, rows + 1) if rows % count == 0)


def _chunk_rows(compute_units: int, rows: int) -> int:
    return rows // _chunk_count(compute_units, rows)


def _for_rows(target: Target, rows: int) -> Chunks:
    if not target.is_cpu:
        return Chunks(rows, rows)
    number = derived_size("chunks", rows, partial(_chunk_count, target.compute_units))
    if not is_named(rows):
        return Chunks(number, number)
    share = derived_size("chunk", rows, partial(_chunk_rows, target.compute_units))
    return Chunks(number, rows, share)


def choose_chunks(target: Target, scan: OpenScan) -> Chunks | None:
    """How work-groups should share the scan as one kernel. None means a launch for each step."""
    nodes, varying = in_creation_order(scan.outputs), scan.varying()
    buffers = len(scan.carries) + len(scan.sequences) + len(scan.captured) + len(scan.rows)
    if not nodes or not all(map(_fits_one_group, nodes)):
        return None
    if buffers + len(nodes) // 3 > target.most_buffers or "loop_kernels" in target.skipped:
        return None
    first = next(iter(scan.carries), nodes[-1]).shape
    chunks = _for_rows(target, first[_lead(first)] if first else 1)
    divides = all(
        x.shape and is_multiple(x.shape[_lead(x.shape)], chunks.whole) for x in scan.outputs
    )
    if not divides or not all(_keeps_chunks_apart(x, chunks.whole, varying) for x in varying):
        chunks = ONE_CHUNK
    work = sum(_work(x) for x in varying if x.kind in (Kind.PRODUCT, Kind.MAP))
    work = work // chunks.whole * chunks.share
    if target.is_cpu:
        weights = sum(typical(x.inputs[1].size) for x in varying if x.is_a(Matmul))
        rows = typical(work) // max(weights, 1)
        if chunks.number != 1 and weights > _MOST_CACHED_WEIGHTS and rows < _FEWEST_CPU_ROWS:
            return None
        most = _MOST_WORK_FOR_ONE_CORE if chunks.number == 1 else _MOST_CPU_WORK
        return chunks if typical(work) <= most else None
    if typical(work) * ceil_div(typical(chunks.number), target.compute_units) > _MOST_GPU_WORK:
        return None
    longest = target.longest_launch // target.compute_units
    return None if reaches(2 * work * scan.length, longest + 1) else chunks


def outputs_of_a_chunk(
    target: Target, scan: OpenScan, chunks: Chunks, given: dict[Node, Node], step: Node
) -> list[Node]:
    """The scan's outputs for one chunk. `given` holds that chunk of each carry and sequence."""
    varying, rebuilt = scan.varying(), dict(given)

    def chunk_of(node: Node) -> Node:
        shape = chunks.shape_of(node.shape)
        if node in varying or chunks.number == 1:
            return rebuilt.get(node, node)
        if node.is_a(Broadcast) and node.inputs[0].shape[_lead(node.shape) :][:1] in ((), (1,)):
            return views.broadcast(node.inputs[0], shape)
        rows = views.reshape(node, (chunks.number, math.prod(shape)))
        return views.reshape(take(rows, apply("mod", step, chunks.number), 0), shape)

    for node in in_creation_order(scan.outputs):
        if node in varying and node not in rebuilt:
            shared = _shared_inputs(node)
            inputs = [rebuilt.get(x, x) if x in shared else chunk_of(x) for x in node.inputs]
            if node.is_a(Matmul) and not target.is_cpu:
                a, b = inputs
                rebuilt[node] = as_reduction(a, stored(b) if b.is_a(Permute) else b)
            else:
                primitive: Any = node.primitive
                if "shape" in primitive.size_fields:
                    primitive = replace(primitive, shape=chunks.shape_of(node.shape))
                rebuilt[node] = primitive(*inputs)
            rebuilt[node].origin = node.origin
    return [chunk_of(node) for node in scan.outputs]
