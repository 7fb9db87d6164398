"""A model's `train_step`, `test_step` or `predict_step`, compiled with its batch gathering."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ceras.common import tree
from ceras.common.hooks import hooks
from ceras.common.ranks import WHOLE, Share
from ceras.common.types import Nested
from ceras.data.arrays import Rows
from ceras.data.batches import Prepare, unpack_x_y_sample_weight
from ceras.data.sharding import Shard
from ceras.graph.elementwise import add
from ceras.graph.indexing import take
from ceras.graph.naming import Repeats
from ceras.graph.views import iota
from ceras.layers.base.calling import parameters_of
from ceras.layers.base.internals import flatten_layers, reads_on_host
from ceras.ops.collectives import sharing
from ceras.runtime.device import OutOfMemoryError
from ceras.session import Tensor, Variable, as_node, convert_to_tensor
from ceras.session.engine import engine
from ceras.session.function import Count, Function
from ceras.session.tensor import to_numpy
from ceras.session.variants import Role
from ceras.training.class_weights import with_class_weights
from ceras.training.compiled_loss import count_rows
from ceras.training.host_inputs import (
    HostInputs,
    holds_wide_integers,
    kept_on_host,
    with_float64_kept,
    with_host_data,
)
from ceras.training.internals import is_overridden
from ceras.training.memory import StepMemory
from ceras.training.replicas import agree_on_model, on_all_ranks

if TYPE_CHECKING:
    from ceras.models import Model


def flat_logs(logs: object) -> dict[str, Any]:
    """In the order of their names, with the entries of inner dicts in place of those."""
    if not isinstance(logs, dict):
        raise TypeError(
            f"A step must return a dict of logs, but got {type(logs).__name__}. End it with, say, "
            "`return {'loss': loss}`."
        )
    flat: dict[str, Any] = {}
    for name, value in sorted(logs.items()):
        flat |= flat_logs(value) if isinstance(value, dict) else {name: value}
    return flat


def training_flag(method: Callable[..., object], training: bool) -> dict[str, bool]:
    """As in Keras 3, a model whose `call` does not name `training` never runs in training mode."""
    return {"training": training} if "training" in parameters_of(method) else {}


def forward_pass(model: Model, x: Nested, training: bool) -> Nested:
    return model(x, **training_flag(model.call, training))


def _form_of(batch: Nested) -> tuple[object, ...]:
    """Equal for batches that differ only in their number of rows."""
    leaves = (
        (x.ndim, x.shape[1:], x.dtype) if isinstance(x, Tensor) else type(x)
        for x in tree.flatten(batch)
    )
    return tree.outline(batch), *leaves


class Step:
    """Calls `model.<method>` on a batch: a structure of tensors, `Rows`, or a `Shard` of these."""

    _is_eager = False

    def __init__(self, model: Model, method: str) -> None:
        self.model, self.method = model, method
        self._cursor = Variable(np.int32(0), trainable=False, name="cursor")
        self._host_inputs = HostInputs()
        self._has_host_layers = False
        self._dtypes: set[str] | None = None
        self.has_agreed = False
        """Whether the ranks have compared all the variables that the step makes."""
        self._position = 0
        """What the cursor holds on the device."""
        self._on_batch = Function(self._run, [Role.BATCH])
        self._on_rows = Function(self._gather_and_run, [Role.TABLE, Role.TABLE, Role.BATCH])
        self._lone_counts = Repeats()
        self._row_form: tuple[object, bool] | None = None
        """What the batches that it has gathered were like, and whether they had an order."""

    @property
    def is_eager(self) -> bool:
        return self._is_eager or self.model.run_eagerly

    def preparation(self, class_weights: Tensor | None = None) -> Prepare:
        """What must be done to arrays for layers that run on the host, or compute in 64 bits."""
        model = self.model
        if self._dtypes is None or not model.built:
            layers = flatten_layers(model)
            self._has_host_layers = any(reads_on_host(x) for x in layers)
            self._dtypes = {x.compute_dtype for x in layers}
        has_float64 = "float64" in self._dtypes
        has_long_integers = not self._dtypes.isdisjoint(("int64", "uint64"))

        def trial(data: Nested) -> Any:
            if is_overridden(model, self.method):
                return self._run(data, class_weights)
            x = unpack_x_y_sample_weight(data)[0]
            with sharing(WHOLE):
                return forward_pass(model, x, self.method == "train_step")

        def prepare(arrays: Nested, batch_size: int | None = None) -> Any:
            if has_float64:
                arrays = with_float64_kept(arrays)
            if not self._has_host_layers and not (
                has_long_integers and holds_wide_integers(arrays)
            ):
                return arrays
            if model.run_eagerly:
                return kept_on_host(arrays)
            return self._host_inputs.encoded(trial, arrays, batch_size)

        return prepare

    def _run(self, data: Nested, class_weights: Tensor | None, share: Share = WHOLE) -> Any:
        step = partial(self._call_model, data, class_weights)
        with sharing(share):
            if share.is_whole:
                return step()
            results = step() if self.method == "predict_step" else self._combined(step)
        if not self.has_agreed:
            agree_on_model(self.model)
            self.has_agreed = True
        return results

    def _combined(self, step: Callable[[], Any]) -> Any:
        logs = on_all_ranks(self.model, step)
        if not self.model.run_eagerly:
            return logs
        # The step has computed its logs, which no longer show the metrics that they came from.
        results = flat_logs(self.model.get_metrics_result())
        return to_numpy({name: results.get(name, value) for name, value in logs.items()})

    def _call_model(self, data: Nested, class_weights: Tensor | None) -> Any:
        data = with_host_data(data)
        if class_weights is not None:
            data = with_class_weights(data, class_weights)
        results = getattr(self.model, self.method)(data)
        if self.method == "predict_step":
            return results
        return flat_logs({} if results is None else results)

    def _gather_and_run(
        self,
        tensors: Nested,
        order: Tensor | None,
        size: int,
        class_weights: Tensor | None,
        share: Share,
    ) -> Any:
        own = slice(0, size) if share.is_whole else share.rows
        rows = add(as_node(self._cursor), iota((own.stop - own.start,)))
        if own.start:
            rows = add(rows, own.start)
        if order is not None:
            rows = take(as_node(order), rows, 0)
        data = tree.map_structure(
            lambda x: x if x is None else Tensor(take(as_node(x), rows, 0)), tensors
        )
        self._cursor.assign_add(size)
        return self._run(data, class_weights, share)

    def memory(self, batch: Nested) -> StepMemory:
        run = partial(self._run, class_weights=None)
        return StepMemory(self.model, run, batch, self.method == "train_step")

    def _advice(self, batch: Nested, share: Share) -> str:
        tensors = batch.tensors if type(batch) is Rows else batch
        size = batch.size if type(batch) is Rows else count_rows(batch)
        size = size if share.is_whole else share.total
        ranks = len(share.counts)
        smaller = (size - 1) // ranks
        if fitting := smaller and self.memory(tensors).largest_batch(smaller, smaller):
            return f"The batch has {size:,} samples. Use `batch_size={fitting * ranks}` or less."
        return "Not even one sample fits. Use a smaller model, or delete other models and tensors."

    def __call__(self, batch: Nested, class_weights: Tensor | None = None) -> Any:
        given = batch
        batch, share = given if type(given) is Shard else (given, WHOLE)
        try:
            # Threads share the cursor, and the layers that a trace runs through.
            with engine.exclusive():
                return self._take(batch, class_weights, share)
        except TypeError as error:
            if not (hooks.retry_step and hooks.retry_step(self.model, error)):
                raise
            return self(given, class_weights)
        except OutOfMemoryError as error:
            if self.model.run_eagerly:
                raise
            cause = error.args[0]
        # Outside the handler, whose traceback keeps the failed step's buffers alive.
        raise OutOfMemoryError(cause, self._advice(batch, share))

    def _take(self, batch: Nested, class_weights: Tensor | None, share: Share) -> Any:
        is_eager = self.is_eager
        is_lone = type(batch) is not Rows and share.is_whole and not is_eager
        if is_lone and self._row_form and not self._on_batch.has_traced:
            batch = self._as_rows(batch, *self._row_form)
        if type(batch) is Rows:
            tensors, order, start, size, calls, _, times = batch
            if start != self._position or start == 0:
                self._cursor.assign(np.int32(start))
            self._position = -1  # Unknown, should the step be interrupted.
            if is_eager:
                results = self._gather_and_run(tensors, order, size, class_weights, share)
            else:
                # A callback may give the model a new step in the middle of a pass.
                key: Any = self, size
                if key not in calls:
                    count = Count(size) if share.is_whole else size
                    calls[key] = self._on_rows.bind(tensors, order, count, class_weights, share)
                    self._row_form = _form_of(tensors), order is not None
                results = calls[key](times)
            self._position = start + size * times
        else:
            results = (self._run if is_eager else self._on_batch)(batch, class_weights, share)
        if is_eager:
            engine.flush()
        return results

    def _as_rows(self, batch: Nested, form: object, has_order: bool) -> Nested:
        """A lone batch takes the kernels that gather, until its like has come often."""
        if _form_of(batch) != form:
            return batch
        counts = {x.shape[0] for x in tree.flatten(batch) if x is not None}
        if len(counts) != 1 or not (count := counts.pop()):
            return batch
        self._lone_counts.note(count)
        if self._lone_counts.is_unbroken():
            return batch
        order = convert_to_tensor(np.arange(count, dtype="int32")) if has_order else None
        return Rows(batch, order, 0, count, {})

    def read(self, results: Nested) -> Any:
        """Waits for the device, and raises if a step has met an id that is out of range."""
        if not any(isinstance(x, Tensor) for x in tree.flatten(results)):
            self._cursor.numpy()
        return to_numpy(results)
