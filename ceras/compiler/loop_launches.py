"""What spares loops their launches, and the host its wait at each turn."""

from collections.abc import Sequence
from dataclasses import replace

from ceras.compiler.chains import Chain, Chains
from ceras.compiler.plan import Branch, Launch, Repeat, SharedBuffer, Slot, Step, While
from ceras.graph.sizes import is_named, typical
from ceras.kernels.chains.table import Turns
from ceras.kernels.target import Target, ceil_div

_MOST_TURNS = 128
_ROOM_TO_GROW = 16
"""Named sizes may come to be so many times the typical ones."""


def _guarded(launch: Launch, condition: Slot) -> Launch:
    return replace(launch, kernel=launch.kernel.guarded(), slots=[condition, *launch.slots])


class LoopLaunches:
    def __init__(self, target: Target, scratch: Sequence[SharedBuffer]) -> None:
        self._target, self._chains = target, Chains(target, scratch, in_loops=True)

    def improved(self, steps: Sequence[Step]) -> list[Step]:
        return [*map(self._improved, steps)]

    def _improved(self, step: Step) -> Step:
        if isinstance(step, Branch):
            return Branch(step.condition, *map(self.improved, (step.if_true, step.if_false)))
        if isinstance(step, Repeat) and not self._target.is_cpu:
            return self._repeat(step)
        if not isinstance(step, While):
            return step
        test, body = (self._chains.joined(self.improved(x)) for x in (step.test, step.body))
        launches = [_guarded(x, step.condition) for x in body if isinstance(x, Launch)]
        if len(launches) == len(body) and all(isinstance(x, Launch) for x in test):
            return While(test, step.condition, [*launches], runs_ahead=True)
        return While(test, step.condition, body)

    def _repeat(self, loop: Repeat) -> Repeat:
        body, (length, reverse, _) = self._chains.gathered(self.improved(loop.body)), loop.steps
        if len(body) != 1 or not isinstance(chain := body[0], Chain):
            return Repeat(loop.steps, self._chains.launched(body))
        work = sum(typical(launch.operations) for launch in chain.launches) * _ROOM_TO_GROW
        count = max(min(self._target.longest_launch // max(work, 1), _MOST_TURNS), 1)
        if not is_named(length) and length:
            count = ceil_div(length, ceil_div(length, count))
        turns = Turns(count, length, reverse)
        return Repeat(loop.steps._replace(stride=count), self._chains.launched(body, turns))
