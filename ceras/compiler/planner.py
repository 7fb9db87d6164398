"""Runs the passes, and turns their result into steps on buffers."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ceras.common.dtypes import NARROWED
from ceras.compiler.fuse import Cluster, Clusters
from ceras.compiler.loops import Loop
from ceras.compiler.lower import lower
from ceras.compiler.memory import ChunkedScratch, Scratch, byte_size
from ceras.compiler.plan import (
    Branch,
    Copy,
    HostCall,
    Launch,
    Plan,
    Repeat,
    Slot,
    Step,
    While,
    Work,
)
from ceras.compiler.roots import choose_roots
from ceras.compiler.schedule import schedule
from ceras.graph.graph import Graph, parameter
from ceras.graph.node import Node, in_creation_order
from ceras.kernels.cost import count_bytes, count_operations
from ceras.kernels.group import Domain, Group
from ceras.kernels.kernel import Kernel, Known, generate, generate_loop
from ceras.kernels.target import Target, ceil_div


@contextmanager
def _without_collections() -> Iterator[None]:
    """The collector would walk all of a large graph again and again, and find nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collections()
def make_plan(target: Target, graph: Graph, updated: Sequence[int] = ()) -> Plan:
    """The graph's first outputs overwrite the parameters numbered in `updated`."""
    for dtype in sorted(target.missing_dtypes & {node.dtype for node in graph.nodes}):
        raise ValueError(
            f"This device has no {dtype}. Use {NARROWED[dtype]}, or `ceras.set_device('cpu')`."
        )
    graph = lower(target, graph)
    arguments = [Slot("parameter", n, byte_size(x)) for n, x in enumerate(graph.parameters)]
    results = [Slot("result", n, byte_size(x)) for n, x in enumerate(graph.outputs[len(updated) :])]
    scratch = Scratch(reuses="reuse_memory" not in target.skipped)
    destinations = [*(arguments[number] for number in updated), *results]
    steps = _Block(target, scratch, graph, arguments, destinations).steps
    return Plan(steps, tuple(updated), results, sorted(scratch.slots, key=lambda slot: -slot.size))


def _launch(target: Target, generated: tuple[Kernel, Any], work: Work) -> Launch:
    kernel, slots = generated
    nodes = [x for group in work.groups for x in group.nodes if x not in group.inputs]
    layers = tuple(dict.fromkeys(node.origin.layer for node in nodes if node.origin.layer))
    repeats = work.chunks * len(work.steps or [0])
    operations = repeats * sum(map(count_operations, work.groups))
    bytes_moved = repeats * sum(map(count_bytes, work.groups))
    pieces = 1 if target.is_cpu else ceil_div(operations, target.longest_launch)
    pieces = max(min(pieces, kernel.work_groups // target.compute_units), 1)
    return Launch(kernel, slots, layers, operations, bytes_moved, pieces, work)


class _Block:
    """The steps of one graph: the whole plan, a loop's body or a branch.

    Outputs from the one numbered `first_row` on go into the loop step's row of their slot.
    """

    def __init__(
        self,
        target: Target,
        scratch: Scratch,
        graph: Graph,
        arguments: Sequence[Slot],
        destinations: Sequence[Slot],
        first_row: int | None = None,
    ) -> None:
        self.target, self.scratch = target, scratch
        self._known: Known = {}
        self.slots: dict[Node, Any] = dict(zip(graph.parameters, arguments))
        held_in = {slot: node for node, slot in self.slots.items()}
        rows = range(len(destinations))[first_row:] if first_row is not None else ()
        writes = {
            Node("write_row" if number in rows else "write", (node,), node.shape, node.dtype): slot
            for number, (node, slot) in enumerate(zip(graph.outputs, destinations))
            if node.size and held_in.get(slot) is not node
        }
        overwritten = {write: held_in[slot] for write, slot in writes.items() if slot in held_in}
        # Writes in place come last, when all readers of the old values are known.
        nodes = sorted(in_creation_order(writes), key=overwritten.__contains__)
        roots = choose_roots(nodes, inlines="inline" not in target.skipped)
        self.clusters = Clusters(roots, overwritten, fuses="fuse" not in target.skipped)
        copies: list[Group] = []
        for write, slot in writes.items():
            if write in overwritten and not self.clusters.try_in_place(write):
                self.slots[write] = scratch.take(write)
                copy = Node("write", (write,), write.shape, write.dtype)
                copies.append(
                    Group(
                        Domain(write.size, 1, 1), [copy], {write: self.slots[write]}, {copy: slot}
                    )
                )
            else:
                self.slots[write] = slot
        self.steps = self._steps(schedule(target, self.clusters.all))
        self.steps += [self._step(copies[n : n + 8]) for n in range(0, len(copies), 8)]
        for write in (write for group in copies for write in group.inputs):
            scratch.release(self.slots[write])

    def _steps(self, launches: list[list[Cluster]]) -> list[Step]:
        last_use = {x: n for n, batch in enumerate(launches) for c in batch for x in c.inputs()}
        dying: dict[int, list[Node]] = {}
        steps: list[Step] = []
        for number, batch in enumerate(launches):
            for node in (node for cluster in batch for node in cluster.members if node in last_use):
                self.slots[node] = self.scratch.take(node)
                dying.setdefault(last_use[node], []).append(node)
            if batch[0].first.op == "host_call":
                steps.append(self._host_call(batch[0]))
            elif batch[0].first.dtype == "tuple":
                steps += self._control(batch[0])
            else:
                steps.append(self._step([*map(self._group, batch)]))
            for node in dying.pop(number, ()):
                self.scratch.release(self.slots[node])
        return steps

    def _group(self, cluster: Cluster) -> Group:
        inputs = {node: self.slots[node] for node in cluster.inputs()}
        outputs = {node: self.slots[node] for node in cluster.members if node in self.slots}
        return Group(cluster.domain, cluster.members, inputs, outputs)

    def _step(self, groups: list[Group]) -> Any:
        """In a loop kernel, the groups are a stage of that kernel."""
        if self.target.is_one_group:
            return groups
        return _launch(self.target, generate(self.target, groups, self._known), Work(groups))

    def _loop_kernel(self, loop: Loop, arguments: list[Slot], results: list[Slot]) -> Launch:
        target, scratch = self.target.one_group(), ChunkedScratch(self.scratch, loop.chunks)
        stages: Any = _Block(target, scratch, loop.body, arguments, results, loop.carries).steps
        sizes: Any = {slot: x.size for slot, x in zip(results[: loop.carries], loop.body.outputs)}
        sizes |= scratch.chunk_sizes
        for slot in scratch.chunk_sizes:
            self.scratch.release(slot)
        work = Work([x for stage in stages for x in stage], loop.steps, loop.chunks, sizes)
        return _launch(target, generate_loop(target, stages, loop.steps, loop.chunks, sizes), work)

    def _slot_of(self, node: Node) -> Slot:
        while node not in self.slots:
            node = node.inputs[0]  # Only reshapes lie between control flow and its buffers.
        return self.slots[node]

    def _host_call(self, cluster: Cluster) -> HostCall:
        node, *items = cluster.members
        return HostCall(
            node.attrs,
            tuple((x.shape, x.dtype) for x in node.inputs),
            tuple(map(self._slot_of, node.inputs)),
            {item.attrs: self.slots[item] for item in items},
        )

    def _control(self, cluster: Cluster) -> list[Step]:
        node, *items = cluster.members
        arguments = [*map(self._slot_of, node.inputs)]
        body = node.attrs.body if node.op == "loop" else node.attrs[1]
        taken = {item.attrs: self.slots[item] for item in items}
        copies = max(node.attrs.chunks, 1) if node.op == "loop" else 1
        rows = (
            {n: len(node.attrs.steps) for n in range(node.attrs.carries, len(body.outputs))}
            if node.op == "loop"
            else {}
        )
        unread = {
            n: self.scratch.take(x, copies * rows.get(n, 1))
            for n, x in enumerate(body.outputs)
            if n not in taken
        }
        results = [(taken | unread)[number] for number in range(len(body.outputs))]

        def block(
            graph: Graph, destinations: list[Slot], first_row: int | None = None
        ) -> list[Step]:
            return _Block(
                self.target, self.scratch, graph, arguments, destinations, first_row
            ).steps

        steps: list[Step]
        if node.op == "cond":
            condition = arguments.pop()
            steps = [Branch(condition, *(block(branch, results) for branch in node.attrs))]
        else:
            carries = node.attrs.carries if node.op == "loop" else len(results)
            steps = [
                Copy(arguments[n], results[n], byte_size(node.inputs[n])) for n in range(carries)
            ]
            arguments[:carries] = results[:carries]
            if node.op == "loop" and node.attrs.chunks:
                steps.append(self._loop_kernel(node.attrs, arguments, results))
            elif node.op == "loop":
                steps.append(Repeat(node.attrs.steps, block(body, results, carries)))
            else:
                flag = unread[-1] = self.scratch.take(parameter((), "bool"))
                steps.append(While(block(node.attrs[0], [flag]), flag, block(body, results)))
        for slot in unread.values():
            self.scratch.release(slot)
        return steps
