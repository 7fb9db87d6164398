"""The processes of a data-parallel job, as the packages below `distribution` see them."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar, cast

Action = TypeVar("Action", bound=Callable[..., None])


class Ranks:
    """One process. With several, all must make the same calls in the same order.

    Each `purpose` completes "rank 1 wants to ...", in the error for ranks that do not.
    """

    rank, size = 0, 1
    shards_streams = True
    """Whether a stream gives whole batches, and not each rank's own part of them."""

    def sum(self, arrays: list[Any], purpose: str) -> list[Any]:
        return arrays

    def gather(self, value: object, purpose: str) -> list[Any]:
        """Every rank's value, on every rank."""
        return [value]

    def broadcast(self, value: object, purpose: str) -> Any:
        """Rank 0's value."""
        return value

    def scatter(self, values: Sequence[Any], purpose: str) -> Any:
        """This rank's item of rank 0's values."""
        return values[0]


class _Job:
    ranks = Ranks()


job = _Job()


@dataclass(frozen=True)
class Share:
    """How many samples of a batch each rank has, and which rank this is.

    A rank with none runs the step on a stand-in, so that it makes the same calls as the others.
    """

    counts: tuple[int, ...]
    rank: int

    @classmethod
    def of(cls, samples: int) -> Self:
        """This rank's share of an even split."""
        each, remainder = divmod(samples, size := job.ranks.size)
        return cls(tuple(each + (rank < remainder) for rank in range(size)), job.ranks.rank)

    @property
    def is_whole(self) -> bool:
        return len(self.counts) == 1

    @property
    def count(self) -> int:
        return self.counts[self.rank]

    @property
    def total(self) -> int:
        return sum(self.counts)

    @property
    def fraction(self) -> float:
        return self.count / self.total

    @property
    def rows(self) -> slice:
        """The rows of the batch that this rank runs on."""
        start = sum(self.counts[: self.rank])
        return slice(start, start + self.count) if self.count else slice(0, 1)


WHOLE = Share((1,), 0)
"""For work that involves no other rank."""


def on_first_rank(action: Action) -> Action:
    """Makes other ranks skip a function that prints or writes."""

    @functools.wraps(action)
    def skipping(*args: object, **kwargs: object) -> None:
        if job.ranks.rank == 0:
            action(*args, **kwargs)

    return cast(Action, skipping)
