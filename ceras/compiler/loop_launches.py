"""What spares a GPU's loops their launches, and the host its wait at each turn."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

from ceras.compiler.plan import Branch, Launch, Repeat, SharedBuffer, Slot, Step, While
from ceras.graph.sizes import is_named, typical
from ceras.kernels.chain import MOST_STAGES, Turns, generate_chains
from ceras.kernels.kernel import group_size_for
from ceras.kernels.target import Target, ceil_div

_MOST_OPERATIONS, _MOST_BYTES = 1 << 23, 1 << 18
"""For each compute unit. A longer launch gains more from having the device's threads to itself."""
_MOST_TURNS = 128
_ROOM_TO_GROW = 16
"""Named sizes may come to be so many times the typical ones."""


@dataclass(eq=False)
class _Chain:
    launches: list[Launch] = field(default_factory=list)
    buffers: set[Hashable] = field(default_factory=set)
    group_size: int | None = None


def _is_short(target: Target, launch: Launch) -> bool:
    if launch.kernel.kind in ("attention", "loop") or launch.kernel.uses_warp_groups:
        return False
    operations, moved = typical(launch.operations), typical(launch.bytes_moved)
    return max(operations / _MOST_OPERATIONS, moved / _MOST_BYTES) <= target.compute_units


def _guarded(launch: Launch, condition: Slot) -> Launch:
    return replace(launch, kernel=launch.kernel.guarded(), slots=[condition, *launch.slots])


class LoopLaunches:
    def __init__(self, target: Target, scratch: Sequence[SharedBuffer]) -> None:
        self._target = target
        self._chains = target.has_tensor_cores and "chain" not in target.skipped
        self._stand_in: dict[Hashable, Hashable] = {}
        self._places = {number: place for place, x in enumerate(scratch) for number in x.slots}
        self._first_in: dict[int, Slot] = {}

    def improved(self, steps: Sequence[Step]) -> list[Step]:
        return [*steps] if self._target.is_cpu else [*map(self._improved, steps)]

    def _improved(self, step: Step) -> Step:
        if isinstance(step, Branch):
            return Branch(step.condition, *map(self.improved, (step.if_true, step.if_false)))
        if isinstance(step, Repeat):
            return self._repeat(step)
        if not isinstance(step, While):
            return step
        test, body = (self._in_chains(self._gathered(x)) for x in (step.test, step.body))
        launches = [_guarded(x, step.condition) for x in body if isinstance(x, Launch)]
        if len(launches) == len(body) and all(isinstance(x, Launch) for x in test):
            return While(test, step.condition, [*launches], runs_ahead=True)
        return While(test, step.condition, body)

    def _repeat(self, loop: Repeat) -> Repeat:
        body, (length, reverse, _) = self._gathered(loop.body), loop.steps
        if len(body) != 1 or not isinstance(chain := body[0], _Chain):
            return Repeat(loop.steps, self._in_chains(body))
        work = sum(typical(launch.operations) for launch in chain.launches) * _ROOM_TO_GROW
        count = max(min(self._target.longest_launch // max(work, 1), _MOST_TURNS), 1)
        if not is_named(length) and length:
            count = ceil_div(length, ceil_div(length, count))
        turns = Turns(count, length, reverse)
        return Repeat(loop.steps._replace(stride=count), self._in_chains(body, turns))

    def _shared(self, slot: Slot) -> Hashable:
        if slot.kind == "scratch":
            self._stand_in[slot] = self._first_in.setdefault(self._places[slot.number], slot)
        return self._stand_in.get(slot, slot)

    def _took(self, chain: _Chain, launch: Launch) -> bool:
        sizes = {group_size_for(self._target, x.members[0]) for x in launch.work.groups}
        sizes = {chain.group_size, *sizes} - {None}
        buffers = {*chain.buffers, *map(self._shared, launch.slots)}
        stages = sum(len(x.work.groups) for x in (*chain.launches, launch))
        if len(sizes) > 1 or len(buffers) > self._target.most_buffers or stages > MOST_STAGES:
            return False
        chain.launches.append(launch)
        chain.buffers, chain.group_size = buffers, next(iter(sizes), None)
        return True

    def _gathered(self, steps: Sequence[Step]) -> list[Step | _Chain]:
        found: list[Step | _Chain] = []
        for step in self.improved(steps):
            if not (self._chains and isinstance(step, Launch) and _is_short(self._target, step)):
                found.append(step)
            elif not (found and isinstance(found[-1], _Chain) and self._took(found[-1], step)):
                found.append(chain if self._took(chain := _Chain(), step) else step)
        return found

    def _in_chains(self, steps: list[Step | _Chain], turns: Turns | None = None) -> list[Step]:
        chains = [x for x in steps if isinstance(x, _Chain)]
        made = {x: x.launches[0] for x in chains if len(x.launches) == 1 and turns is None}
        for size in {x.group_size for x in chains if x not in made}:
            alike = [x for x in chains if x.group_size == size and x not in made]
            target = replace(self._target, group_size=size or self._target.group_size)
            groups = [[launch.work.groups for launch in x.launches] for x in alike]
            generated = generate_chains(target, groups, turns, self._stand_in)
            for chain, (kernel, slots) in zip(alike, generated):
                made[chain] = Launch.of_several(
                    kernel, slots, chain.launches, turns.stride if turns else 1
                )
        return [made[x] if isinstance(x, _Chain) else x for x in steps]
