"""`fit`, `evaluate`, `predict` and their forms for one batch."""

from __future__ import annotations

import functools
import numbers
from collections.abc import Container
from contextlib import ExitStack
from typing import Any

from ceras.callbacks import CallbackList
from ceras.callbacks.logs import read_logs
from ceras.common import tree
from ceras.common.ranks import Share, job
from ceras.data import pack_x_y_sample_weight, unpack_x_y_sample_weight
from ceras.data.arrays import ArraySource, split_off_validation
from ceras.data.batches import as_arrays, as_tensors, count_samples, take_rows
from ceras.data.opening import is_stream, open_source, require_count
from ceras.data.sharding import Shard
from ceras.data.source import Source
from ceras.layers.base.calling import as_symbolic
from ceras.session.symbolic import trace_shapes
from ceras.training.class_weights import class_weight_table
from ceras.training.internals import logs_in_order
from ceras.training.loop import Predictions, agreed_flag, run_epoch
from ceras.training.placeable import Placeable, batch_stand_in, on_own_device
from ceras.training.profile import Profile, profile_of
from ceras.training.replicas import agree_on_model
from ceras.training.step import flat_logs


def _validated_epochs(frequency: Any, epochs: int) -> Container[int]:
    if isinstance(frequency, Container) and not isinstance(frequency, str):
        return frequency
    require_count("validation_freq", frequency)
    return range(frequency, epochs + 1, frequency)


class Trainer(Placeable):
    history: Any = None
    stop_training = stop_evaluating = stop_predicting = False
    _initial_epoch: int | None = None
    """Where a callback that has restored a backup wants `fit` to go on."""

    @on_own_device
    def fit(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | str | None = None,
        epochs: int = 1,
        verbose: int | str = "auto",
        callbacks: Any = None,
        validation_split: float = 0.0,
        validation_data: Any = None,
        shuffle: bool | str = True,
        class_weight: Any = None,
        sample_weight: Any = None,
        initial_epoch: int = 0,
        steps_per_epoch: int | None = None,
        validation_steps: int | None = None,
        validation_batch_size: int | str | None = None,
        validation_freq: Any = 1,
    ) -> Any:
        """Trains the model, and returns a `History` of each epoch's logs.

        Args:
            x: An array, a list or dict of them, or a `DataFrame`, whose columns go to the inputs
                that bear their names. Or a generator, a `PyDataset` or any other iterable of
                batches `(x, y)` or `(x, y, sample_weight)`.
            y: The targets, when `x` holds arrays. Columns go to the outputs of their names.
            batch_size: For arrays; 32 by default. `"auto"` takes the fewest batches that fit in
                the device's memory, and spreads the samples evenly over them.
            epochs: The number of the epoch to stop after.
            verbose: 0 for silence, 1 for a progress bar, 2 for a line an epoch.
            callbacks: A list of callbacks.
            validation_split: The fraction of the arrays, from their end, to validate on.
            validation_data: A tuple like a batch, or an iterable of batches, to validate on.
            shuffle: Whether each epoch reorders the samples of arrays, or the batches of a
                `PyDataset`. `"batch"` reorders samples only within each batch.
            class_weight: A dict from a class to the weight of its samples in the loss.
            sample_weight: The weight of each sample, or of each of its time steps.
            initial_epoch: How many epochs have been done before.
            steps_per_epoch: How many batches make an epoch; by default, all.
            validation_steps: How many batches to validate on; by default, all.
            validation_batch_size: By default, `batch_size`.
            validation_freq: Validate every so many epochs, or after those listed, from 1.
        """
        self._require_compiled("fit")
        require_count("epochs", epochs, 0)
        require_count("initial_epoch", initial_epoch, 0)
        validated = _validated_epochs(validation_freq, epochs)
        if validation_split and validation_data is None:
            if is_stream(x) or not isinstance(validation_split, numbers.Real):
                raise ValueError(
                    "`validation_split` must be a fraction, and works only on arrays. Pass "
                    "`validation_data` instead."
                )
            parts = split_off_validation(self._by_column(x, y, sample_weight), validation_split)
            (x, y, sample_weight), validation_data = parts
        class_weights = class_weight_table(class_weight)
        with ExitStack() as stack:
            data: Any = x, y, sample_weight
            source = self._open(
                "train_step", data, batch_size, steps_per_epoch, shuffle, class_weights
            )
            self._check_arrays(stack.enter_context(source), "train_step")
            if validation_data is not None:
                data = (validation_data,) if is_stream(validation_data) else validation_data
                size = validation_batch_size or batch_size
                validation = self._open(
                    "test_step", unpack_x_y_sample_weight(data), size, validation_steps
                )
                self._check_arrays(stack.enter_context(validation), "test_step")
            callbacks = self._callback_list(callbacks, verbose, source, epochs, add_history=True)
            stack.enter_context(callbacks)
            self.stop_training, self._initial_epoch, logs = False, None, None
            callbacks.on_train_begin()
            self._start_as_first_rank(initial_epoch)
            for epoch in range(self._initial_epoch or 0, epochs):
                self.reset_metrics()
                callbacks.on_epoch_begin(epoch)
                step = functools.partial(self._take_step, "train_step", class_weights)
                if (last := run_epoch(self, "train", step, source, callbacks)) is None:
                    break
                logs = self._epoch_logs(last, "train_step")
                if validation_data is not None and epoch + 1 in validated:
                    scores = self._evaluate_source(validation, callbacks)
                    logs |= {f"val_{name}": value for name, value in scores.items()}
                callbacks.on_epoch_end(epoch, logs)
                if agreed_flag(self, "stop_training"):
                    break
        if self.optimizer is not None and self.optimizer.built and logs is not None:
            self.optimizer.finalize_variable_values(self.trainable_weights)
        callbacks.on_train_end(logs)
        job.ranks.gather(None, "end `fit`")  # Any rank may now read what rank 0 has written.
        return self.history

    def _take_step(self, method: str, class_weights: Any, batch: Any) -> Any:
        """Looks the step up each time, because a callback may have replaced it."""
        return self._compiled_step(method)(batch, class_weights)

    def _start_as_first_rank(self, initial_epoch: int) -> None:
        """It alone restores backups."""
        start = self._initial_epoch or initial_epoch, self._training_state.resumed_global_seed
        self._initial_epoch, self._training_state.resumed_global_seed = job.ranks.broadcast(
            start, "begin `fit`"
        )
        agree_on_model(self)

    @on_own_device
    def evaluate(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | str | None = None,
        verbose: int | str = "auto",
        sample_weight: Any = None,
        steps: int | None = None,
        callbacks: Any = None,
        return_dict: bool = False,
    ) -> Any:
        """The loss and the metrics on the data, as a number, a list or, if asked for, a dict.

        The arguments are those of `fit`. `steps` limits the number of batches.
        """
        self._require_compiled("evaluate")
        with self._open("test_step", (x, y, sample_weight), batch_size, steps) as source:
            self._check_arrays(source, "test_step")
            agree_on_model(self)
            with self._callback_list(callbacks, verbose, source) as callbacks:
                logs = self._evaluate_source(source, callbacks)
        return logs if return_dict else logs_in_order(self, logs)  # type: ignore[arg-type]

    @on_own_device
    def predict(
        self,
        x: Any,
        batch_size: int | str | None = None,
        verbose: int | str = "auto",
        steps: int | None = None,
        callbacks: Any = None,
    ) -> Any:
        """The outputs for all samples, as NumPy arrays. The arguments are those of `evaluate`."""
        with (
            self._open("predict_step", (x, None, None), batch_size, steps) as source,
            self._callback_list(callbacks, verbose, source) as callbacks,
        ):
            self.stop_predicting = False
            agree_on_model(self)
            callbacks.on_predict_begin()
            predictions = Predictions(lambda: self._compiled_step("predict_step"))
            run_epoch(self, "predict", predictions, source, callbacks)
            outputs = predictions.joined()
        callbacks.on_predict_end()
        return outputs

    def train_on_batch(
        self,
        x: Any,
        y: Any = None,
        sample_weight: Any = None,
        class_weight: Any = None,
        return_dict: bool = False,
    ) -> Any:
        """Updates the weights once. Returns the batch's loss and metrics, as `evaluate` does."""
        self._require_compiled("train_on_batch")
        table = class_weight_table(class_weight)
        logs = read_logs(self._run_on_batch("train_step", (x, y, sample_weight), table, True))
        return logs if return_dict else logs_in_order(self, logs)  # type: ignore[arg-type]

    def test_on_batch(
        self, x: Any, y: Any = None, sample_weight: Any = None, return_dict: bool = False
    ) -> Any:
        """Like `train_on_batch`, with no update."""
        self._require_compiled("test_on_batch")
        logs = read_logs(self._run_on_batch("test_step", (x, y, sample_weight), None, True))
        return logs if return_dict else logs_in_order(self, logs)  # type: ignore[arg-type]

    def predict_on_batch(self, x: Any) -> Any:
        """The outputs for one batch, as NumPy arrays."""
        return self._run_on_batch("predict_step", (x,))

    @on_own_device
    def profile(self, x: Any, y: Any = None, sample_weight: Any = None) -> Profile:
        """Times each kernel of a training step on the batch `x`, `y`. No weight changes.

        Print the result for a table of time, FLOP/s and bytes/s, with each kernel's layers.
        """
        self._require_compiled("profile")
        if self.run_eagerly:
            raise ValueError("`profile` times the compiled step. Compile without `run_eagerly`.")
        return profile_of(lambda: self._run_on_batch("train_step", (x, y, sample_weight)))

    @on_own_device
    def _run_on_batch(
        self,
        method: str,
        parts: tuple[Any, ...],
        class_weights: Any = None,
        is_divided: bool = False,
    ) -> Any:
        arrays = pack_x_y_sample_weight(*map(as_arrays, self._by_column(*parts)))
        if method != "predict_step":
            self.reset_metrics()
            if not self._is_custom(method):
                count_samples(arrays)
        step = self._compiled_step(method)
        prepare = step.preparation(class_weights)
        if is_divided and job.ranks.size > 1:
            if not step.has_agreed:
                agree_on_model(self)
            share = Share.of(count_samples(arrays))
            batch = Shard(as_tensors(prepare(take_rows(arrays, share.rows))), share)
        else:
            batch = as_tensors(prepare(arrays))
        return step.read(step(batch, class_weights))

    def _by_column(self, x: Any, y: Any = None, sample_weight: Any = None) -> tuple[Any, Any, Any]:
        """A model that knows the names of its inputs and outputs splits tables into columns."""
        return x, y, sample_weight

    def _open(
        self,
        method: str,
        data: tuple[Any, Any, Any],
        batch_size: Any,
        steps: int | None,
        shuffle: bool | str = False,
        class_weights: Any = None,
    ) -> Source:
        data = self._by_column(*data)
        batch_size = self._chosen_batch_size(batch_size, method, *data)
        prepare = self._compiled_step(method).preparation(class_weights)
        return open_source(
            *data, batch_size, steps, shuffle, self._training_state.next_shuffle_seed, prepare
        )

    def _check_arrays(self, source: Source, method: str) -> None:
        """Builds the model, and refuses arrays that it cannot take before any weight changes."""
        if not isinstance(source, ArraySource) or self.run_eagerly or self._is_custom(method):
            return
        x, y, _ = unpack_x_y_sample_weight(source.arrays)
        x = tree.map_structure(lambda array: batch_stand_in(array, source.batch_size), x)
        key = tree.outline(x), *map(repr, tree.flatten(x))
        y_pred = self._training_state.output_specs.get(
            key, lambda: as_symbolic(trace_shapes(self, x))
        )
        if self._training_state.compiled_loss is not None and not self._is_custom("compute_loss"):
            self._training_state.compiled_loss.check_labels(y, y_pred)

    def _callback_list(
        self, callbacks: Any, verbose: Any, source: Source, epochs: int = 1, **options: bool
    ) -> CallbackList:
        if isinstance(callbacks, CallbackList):
            return callbacks
        return CallbackList(
            callbacks,
            add_progbar=verbose != 0,
            model=self,
            verbose=verbose,
            epochs=epochs,
            steps=source.steps_per_epoch,
            **options,
        )

    def _evaluate_source(self, source: Source, callbacks: CallbackList) -> dict[str, Any]:
        source.restart()
        self.stop_evaluating = False
        callbacks.on_test_begin()
        self.reset_metrics()
        step = functools.partial(self._take_step, "test_step", None)
        last = run_epoch(self, "test", step, source, callbacks)
        logs = {} if last is None else self._epoch_logs(last, "test_step")
        callbacks.on_test_end(logs)
        return logs

    def _epoch_logs(self, last: Any, method: str) -> dict[str, Any]:
        # A custom step may log one batch's value under the name of a metric that has the mean.
        if self._is_custom(method):
            results = flat_logs(self.get_metrics_result())
            last = results if results.keys() == last.keys() else last
        logs = read_logs(self._compiled_step(method).read(last))
        # Callbacks must decide alike, even on a log that a custom step has made by itself.
        return job.ranks.broadcast(logs, "end an epoch")
