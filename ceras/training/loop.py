"""One epoch of steps, with the callbacks' batch hooks, and what it leaves behind."""

from __future__ import annotations

import functools
import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ceras.callbacks import Callback, CallbackList
from ceras.callbacks.callback_list import has_own_batch_hooks, hears_each_batch
from ceras.callbacks.logs import read_logs
from ceras.common import dtypes, tree
from ceras.common.interrupts import interrupts
from ceras.common.ranks import WHOLE, Share, job
from ceras.common.types import Nested
from ceras.data.arrays import Rows
from ceras.data.sharding import Shard
from ceras.data.source import Source
from ceras.session import Tensor
from ceras.training.compiled_steps import compiled_step, take_step
from ceras.training.internals import is_overridden
from ceras.training.step import Step, flat_logs

if TYPE_CHECKING:
    from ceras.models import Model


Callbacks: TypeAlias = Callback | Sequence[Callback] | None

_MOST_UNREAD_BYTES = 1 << 27
_PAGE = 4096
"""What a buffer costs however small it is."""
_LONGEST_BURST, _MOST_JOINED = 0.005, 64
"""In seconds, and in steps."""
_STOP_FLAGS = {"train": "stop_training", "test": "stop_evaluating", "predict": "stop_predicting"}


def agreed_flag(model: Model, name: str) -> bool:
    """Sets a flag such as `stop_training` on all ranks if it is set on any."""
    setattr(model, name, any(job.ranks.gather(getattr(model, name), "decide whether to stop")))
    return getattr(model, name)


class _Bursts:
    """Joins equal batches that no hook comes between, so that Python prepares their launches once.

    Results do not depend on how many are joined, so the clock may decide.
    """

    def __init__(self, model: Model, mode: str, is_heard: bool) -> None:
        self._model, self._mode, self._is_heard = model, mode, is_heard
        self._calls, self._began = 1, -_LONGEST_BURST

    def joined(self, batch: Nested, later: Iterator[Nested], done: int) -> Nested:
        if type(batch) is not Rows or self._mode == "predict":
            return batch
        if not self._is_heard:
            last, self._began = self._began, time.perf_counter()
            wanted = self._calls * 2 if self._began - last < _LONGEST_BURST else self._calls // 2
            self._calls = min(max(wanted, 1), _MOST_JOINED)
        spacing = self._model.steps_per_execution
        more = min(spacing * self._calls - done % spacing - 1, batch.followers)
        if not more or compiled_step(self._model, f"{self._mode}_step").is_eager:
            return batch
        return batch._replace(times=1 + len([*itertools.islice(later, more)]))


def run_epoch(
    model: Model, mode: str, step: Callable[[Any], Any], source: Source, callbacks: CallbackList
) -> Any:
    """The logs of the last step, unread; or None if the source gave no batch."""
    begin = getattr(callbacks, f"on_{mode}_batch_begin")
    end = getattr(callbacks, f"on_{mode}_batch_end")
    stop_flag, spacing = _STOP_FLAGS[mode], model.steps_per_execution
    logs, done = None, 0
    # Asking the other ranks costs time in every step, so it takes a hook that could set the flag.
    may_stop = has_own_batch_hooks(callbacks, mode) or getattr(model, stop_flag)
    asks = any(job.ranks.gather(may_stop, "begin an epoch"))
    bursts = _Bursts(model, mode, hears_each_batch(callbacks, mode))
    with closing(source.epoch()) as batches, interrupts.between_steps():
        for batch in batches:
            if done % spacing == 0:
                begin(done)
            logs = step(batch := bursts.joined(batch, batches, done))
            done += batch.times if type(batch) is Rows else 1
            if done % spacing == 0:
                end(done - 1, logs)
                if agreed_flag(model, stop_flag) if asks else getattr(model, stop_flag):
                    break
    if done % spacing:
        end(done - 1, logs)
    return logs


def callback_list(
    model: Model,
    callbacks: Callbacks,
    verbose: int | str,
    source: Source,
    epochs: int = 1,
    **options: bool,
) -> CallbackList:
    if isinstance(callbacks, CallbackList):
        return callbacks
    return CallbackList(
        callbacks,
        add_progbar=verbose != 0,
        model=model,
        verbose=verbose,
        epochs=epochs,
        steps=source.steps_per_epoch,
        **options,
    )


def evaluate_source(model: Model, source: Source, callbacks: CallbackList) -> dict[str, Any]:
    source.restart()
    model.stop_evaluating = False
    callbacks.on_test_begin()
    model.reset_metrics()
    step = functools.partial(take_step, model, "test_step", None)
    last = run_epoch(model, "test", step, source, callbacks)
    logs = {} if last is None else epoch_logs(model, last, "test_step")
    callbacks.on_test_end(logs)
    return logs


def epoch_logs(model: Model, last: dict[str, Any], method: str) -> dict[str, Any]:
    # A custom step may log one batch's value under the name of a metric that has the mean.
    if is_overridden(model, method):
        results = flat_logs(model.get_metrics_result())
        last = results if results.keys() == last.keys() else last
    logs = read_logs(compiled_step(model, method).read(last))
    # Callbacks must decide alike, even on a log that a custom step has made by itself.
    return job.ranks.broadcast(logs, "end an epoch")


def _joined(*parts: Any) -> Any:
    if parts[0] is None:
        return None
    if np.ndim(parts[0]) == 0:
        return np.stack(parts)
    if len(shapes := {part.shape[1:] for part in parts}) > 1:
        raise ValueError(
            f"The predictions cannot be joined, because their shapes vary: {sorted(shapes)}. Pad "
            "the batches to one size, or call `predict_on_batch` on each."
        )
    return np.concatenate(parts) if len(parts) > 1 else parts[0]


def _whole_batch(share: Share, outputs: Sequence[Nested]) -> Nested:
    """From each rank's outputs for its part."""
    counts = [count for count in share.counts if count]

    def join(*parts: Any) -> Any:
        if parts[0] is None or np.ndim(parts[0]):
            return _joined(*parts)
        return np.average(parts, weights=counts).astype(np.asarray(parts[0]).dtype)

    return tree.map_structure(join, *itertools.compress(outputs, share.counts))


class Predictions:
    """Runs the model's present step and keeps its results, reading them many batches at a time."""

    def __init__(self, step: Callable[[], Step]) -> None:
        self._step = step
        self._read: list[Any] = []
        self._unread: list[Any] = []
        self._unread_bytes = 0
        self._shares: list[Share] = []

    def __call__(self, batch: Nested) -> dict[str, Any]:
        if self._unread_bytes > _MOST_UNREAD_BYTES:
            self._catch_up()
        outputs = self._step()(batch)
        self._unread.append(outputs)
        self._shares.append(batch.share if type(batch) is Shard else WHOLE)
        self._unread_bytes += sum(
            max(x.size * dtypes.itemsize(x.dtype), _PAGE)
            for x in tree.flatten(outputs)
            if isinstance(x, Tensor)
        )
        return {"outputs": outputs}

    def _catch_up(self) -> None:
        self._read += self._step().read(self._unread)
        self._unread, self._unread_bytes = [], 0

    def joined(self) -> Any:
        self._catch_up()
        batches = self._read
        if job.ranks.size > 1:
            everyone = job.ranks.gather(batches, "join the predictions")
            batches = [*map(_whole_batch, self._shares, zip(*everyone))]
        return tree.map_structure(_joined, *batches)
