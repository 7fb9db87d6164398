"""Batches cut from arrays."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ceras.common import dtypes, tree
from ceras.common.ranks import Share, job
from ceras.common.types import Nested
from ceras.data.batches import Prepare, as_rows, as_tensors, count_samples, dense, take_rows
from ceras.data.sharding import Shard, compare_arrays
from ceras.data.source import Batches, Source
from ceras.data.stored import StoredRows
from ceras.graph.shapes import UNKNOWN
from ceras.session import Tensor, convert_to_tensor
from ceras.session.engine import engine
from ceras.session.tensor import borrow

_DEFAULT_BATCH_SIZE = 32
_SHARE_OF_MEMORY = 0.25
"""Training and validation data may each take this much. The rest is left to the model."""
_LARGEST_COPY_OF_A_FILE = 1 << 22


class Rows(NamedTuple):
    """A batch that the step gathers itself: rows `order[start : start + size]` of `tensors`."""

    tensors: Any
    order: Tensor | None
    start: int
    size: int
    calls: dict[int, Callable[[int], Any]]
    """The step, bound to these tensors for each size. One pass over the data shares it."""
    followers: int = 0
    """How many more of this size the pass has."""
    times: int = 1
    """How many batches it stands for, one after another."""


def _stays_in_its_file(array: object) -> bool:
    """A memory map goes to the device only if that needs no large copy on the host."""
    if isinstance(array, np.memmap) and array.nbytes > _LARGEST_COPY_OF_A_FILE:
        is_usable = array.dtype.kind in "biuf" and array.dtype.name not in dtypes.NARROWED
        return not (is_usable and array.dtype.isnative and array.flags.c_contiguous)
    return isinstance(array, StoredRows)


def bytes_kept_on_device(arrays: Nested) -> int | None:
    """None if the arrays are too large to stay there, or are read from a file as they are used."""
    device = engine.device
    leaves = [x for x in tree.flatten(arrays) if x is not None]
    if any(UNKNOWN in x.shape or _stays_in_its_file(x) for x in leaves):
        return None
    counts = [math.prod(x.shape) for x in leaves]
    widths = [dtypes.itemsize(dtypes.to_host_array(dense(x[:0]))[1]) for x in leaves]
    sizes = [count * width for count, width in zip(counts, widths)]
    fits = max(counts) < 2**31 and max(sizes) <= device.largest_buffer
    return sum(sizes) if fits and sum(sizes) <= device.memory * _SHARE_OF_MEMORY else None


def _on_device(array: Any) -> Tensor | None:
    if array is None:
        return None
    converted, dtype = dtypes.to_host_array(dense(array))
    return borrow(np.ascontiguousarray(converted), dtype)


def split_off_validation(data: tuple[Any, Any, Any], fraction: float) -> tuple[Any, Any]:
    """The first samples, for training, and the last `fraction` of them."""
    arrays = tuple(map(as_rows, data))
    count = count_samples(arrays)
    kept = math.floor(count * (1 - fraction))
    if not 0 < kept < count:
        raise ValueError(
            f"`validation_split={fraction}` leaves none of the {count} samples for training, or "
            "none for validation. Pass a fraction between 0 and 1, or more data."
        )
    return _part(arrays, slice(kept)), _part(arrays, slice(kept, None))


def _part(arrays: Nested, rows: slice) -> Any:
    return tree.map_structure(
        lambda x: x.part(rows) if isinstance(x, StoredRows) else take_rows(x, rows), arrays
    )


class ArraySource(Source):
    """Arrays stay on the device if they fit. Otherwise a thread cuts the batches on the host."""

    def __init__(
        self,
        arrays: Nested,
        batch_size: int | None,
        steps: int | None,
        draw_seed: Callable[[], Any] | None,
        within_batches: bool,
        prepare: Prepare,
    ) -> None:
        self._count = count_samples(arrays)
        default_size = math.ceil(self._count / steps) if steps else _DEFAULT_BATCH_SIZE
        self.batch_size = min(batch_size or default_size, self._count)
        self._starts = range(0, self._count, self.batch_size)
        self._within_batches = within_batches
        super().__init__(len(self._starts), steps, draw_seed if len(self._starts) > 1 else None)
        if job.ranks.size > 1:
            compare_arrays(arrays, self.batch_size, steps)
        self._tensors = None
        self.arrays = tree.map_structure(
            lambda x: x[: self.batch_size] if isinstance(x, StoredRows) else x, arrays
        )
        """For checks. Of one that is in a file, only the first batch."""
        self._prepare_batch: Prepare = prepare
        if not any(map(_stays_in_its_file, tree.flatten(arrays))):
            arrays, self._prepare_batch = prepare(arrays, self.batch_size), lambda batch: batch
        self._prepared = arrays
        if len(self._starts) == 1:
            self._tensors, self.lookahead = self._cut(slice(0, self._count)), 0
        elif bytes_kept_on_device(arrays) is not None:
            self._tensors, self.lookahead = tree.map_structure(_on_device, arrays), 0

    def _seed(self) -> Any:
        return job.ranks.broadcast(super()._seed(), "shuffle")

    def _cut(self, rows: slice, order: np.ndarray | None = None) -> Any:
        share = Share.of(rows.stop - rows.start)
        own = slice(rows.start + share.rows.start, rows.start + share.rows.stop)
        arrays = take_rows(self._prepared, own if order is None else order[own])
        batch = as_tensors(self._prepare_batch(arrays))
        return batch if share.is_whole else Shard(batch, share)

    def _order(self) -> np.ndarray | None:
        if self._random is None:
            return None
        order = self._random.permutation(self._count).astype("int32")
        if self._within_batches:
            return order[np.argsort(order // self.batch_size, kind="stable")]
        return order

    def _one_pass(self) -> Batches:
        order, size = self._order(), self.batch_size
        if len(self._starts) == 1:
            yield self._tensors
        elif self._tensors is None:
            for start in self._starts:
                yield self._cut(slice(start, min(start + size, self._count)), order)
        else:
            on_device = None if order is None else convert_to_tensor(order)
            calls: dict[int, Callable[[int], Any]] = {}
            for start in self._starts:
                left = self._count - start
                followers = max(left // size - 1, 0)
                rows = Rows(self._tensors, on_device, start, min(size, left), calls, followers)
                yield rows if job.ranks.size == 1 else Shard(rows, Share.of(rows.size))
