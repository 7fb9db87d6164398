"""From the groups of some launches to a chain's kernel and its buffers."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from ceras.common.dtypes import itemsize
from ceras.graph.node import Kind, Node
from ceras.graph.sizes import is_named, typical
from ceras.kernels import ptx
from ceras.kernels.chains.table import Stage, Turns, table_of
from ceras.kernels.chains.texts import cpu_kernel, gpu_kernel
from ceras.kernels.group import Group
from ceras.kernels.kernel import Generated, Kernel, Known, as_function, written_once
from ceras.kernels.target import Target

MOST_STAGES = 128
_LEAST_ASKED_FOR = 1 << 17
"""In bytes."""


def _is_weight(node: Node, group: Group) -> bool:
    """Whether it is large, and a product reads all of it."""
    if is_named(node.size) or group.members[0].kind not in (Kind.PRODUCT, Kind.REDUCTION):
        return False
    is_looked_up = any(x.kind is Kind.LOOKUP for x in group.nodes)
    is_whole = node.size <= typical(group.domain.size) and not is_looked_up
    return is_whole and node.size * itemsize(node.dtype) >= _LEAST_ASKED_FOR


def generate_chains(
    target: Target,
    chains: Sequence[Sequence[Sequence[Group]]],
    turns: Turns | None,
    stand_in: dict[Hashable, Hashable],
    crowding: int,
) -> list[Generated]:
    """For each chain of launches its kernel and its buffers. All have one text.

    `stand_in` gives one buffer for all that share their memory. A chain gets `crowding` times
    the threads that its stages are written for.
    """
    target = replace(target, is_chained=True)
    known: Known = {}
    groups = (group for chain in chains for launch in chain for group in launch)
    changed = {buffer for group in groups for buffer in group.outputs.values()}

    def stage_of(group: Group) -> Stage:
        source, kind, work_groups = written_once(target, group, known)
        places = {buffer: place for place, buffer in enumerate(source.buffers)}
        weights = {
            places[buffer]: x.size * itemsize(x.dtype)
            for x, buffer in group.inputs.items()
            if turns is None and buffer not in changed and _is_weight(x, group)
        }
        return Stage(source, as_function(source), work_groups, kind, weights)

    written = [[[*map(stage_of, launch)] for launch in chain] for chain in chains]
    functions = {x.function: x for chain in written for launch in chain for x in launch}
    work_groups = crowding * target.busy_threads // target.group_size
    tables, buffers = [], []
    for chain in written:
        own = [buffer for launch in chain for stage in launch for buffer in stage.source.buffers]
        buffers.append(distinct := [*dict.fromkeys(stand_in.get(x, x) for x in own)])
        numbers = {x: distinct.index(stand_in.get(x, x)) for x in own}
        tables.append(
            table_of(chain, numbers, [*functions], work_groups, turns or Turns(1, 1, False))
        )
    pointers, words = max(map(len, buffers)), max(count for _, count in tables)
    uses_step = turns is not None or any(x.source.uses_step for x in functions.values())
    called = {
        name: x for y in functions.values() for name, x in y.source.formulas.functions.items()
    }
    if target.is_cpu:
        text, work_groups = cpu_kernel([*functions.values()], pointers), target.compute_units
    else:
        text = gpu_kernel([*functions.values()], pointers, words, target.group_size, uses_step)
        called |= {name: ptx.FUNCTIONS[name] for name in ("acquired", "release_one", "ask_for")}
    launch = work_groups, target.group_size, uses_step
    return [
        (
            Kernel("chain", text, called, *launch, sizes, False),
            own + own[:1] * (pointers - len(own)),
        )
        for (sizes, _), own in zip(tables, buffers)
    ]
