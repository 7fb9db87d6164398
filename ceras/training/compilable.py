"""`compile`, and the methods that say what one step does."""

from __future__ import annotations

import warnings
from dataclasses import replace
from functools import cached_property
from typing import Any

from ceras import ops, optimizers
from ceras.common import configs, dtypes
from ceras.common.cache import BoundedCache
from ceras.common.settings import settings
from ceras.common.tracking import holds_trackables, unique
from ceras.data import unpack_x_y_sample_weight
from ceras.data.opening import require_count
from ceras.layers import Layer
from ceras.layers.base.calling import parameters_of
from ceras.metrics import Mean, Metric
from ceras.random.seed_generator import global_generator, resume
from ceras.session import GradientTape, Tensor
from ceras.training.compiled_loss import CompiledLoss, count_rows
from ceras.training.compiled_metrics import CompiledMetrics
from ceras.training.internals import TrainingState
from ceras.training.step import Step
from ceras.training.step_functions import BatchesFunction, StepSlot


def _training_flag(method: Any, training: bool) -> dict[str, bool]:
    """As in Keras 3, a model whose `call` does not name `training` never runs in training mode."""
    return {"training": training} if "training" in parameters_of(method) else {}


class Compilable(Layer):
    _untracked = ("_loss_tracker",)

    train_function = StepSlot()
    test_function = StepSlot()
    predict_function = StepSlot()

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._training_state = TrainingState()
        self.compiled = self.run_eagerly = False
        self.jit_compile = True
        self.steps_per_execution = 1
        self.optimizer = None
        self.loss: Any = vars(self).get("loss")
        self._loss_tracker: Any = None

    @cached_property
    def _training_state(self) -> TrainingState:
        return TrainingState()

    def compile(
        self,
        optimizer: Any = "rmsprop",
        loss: Any = None,
        loss_weights: Any = None,
        metrics: Any = None,
        weighted_metrics: Any = None,
        run_eagerly: bool = False,
        steps_per_execution: int = 1,
        jit_compile: bool | str = "auto",
        auto_scale_loss: bool = True,
    ) -> None:
        """Sets how the model is trained and scored. A loss or metrics left out stay as they were.

        Args:
            optimizer: An optimizer or its name.
            loss: A loss, a function of `(y_true, y_pred)` or a name. For several outputs, also a
                list, or a dict by output name.
            loss_weights: Each loss's factor in the total, as a list or a dict.
            metrics: A list of metrics, functions or names. For several outputs, a list of such
                lists, or a dict. `"accuracy"` picks the kind that suits the targets.
            weighted_metrics: Like `metrics`, for those that use sample and class weights.
            run_eagerly: Whether Python runs for every batch, so that a step can print values.
            steps_per_execution: How many batches pass between the callbacks' batch hooks.
            jit_compile: Kept in the config. Steps are compiled unless `run_eagerly` is set.
            auto_scale_loss: Whether a `mixed_float16` model gets a `LossScaleOptimizer`.
        """
        require_count("steps_per_execution", steps_per_execution)
        earlier = self._training_state.compile_arguments
        if loss is None:
            loss, loss_weights = earlier.get("loss"), loss_weights or earlier.get("loss_weights")
        if metrics is None and weighted_metrics is None:
            metrics, weighted_metrics = earlier.get("metrics"), earlier.get("weighted_metrics")
        names = getattr(self, "output_names", None)
        compiled_loss = None if loss is None else CompiledLoss(loss, loss_weights, names)
        has_metrics = metrics is not None or weighted_metrics is not None
        compiled_metrics = CompiledMetrics(metrics, weighted_metrics, names)
        self.optimizer = optimizer = optimizers.get(optimizer)
        needs_scaling = auto_scale_loss and self.dtype_policy.name == "mixed_float16"
        if needs_scaling and optimizer and not isinstance(optimizer, optimizers.LossScaleOptimizer):
            self.optimizer = optimizers.LossScaleOptimizer(optimizer, name="loss_scale_optimizer")
        keeps_own = self.loss is not self._training_state.given_loss and holds_trackables(self.loss)
        if loss is not None and not keeps_own:
            self.loss = self._training_state.given_loss = loss
        self._training_state.compiled_loss = compiled_loss
        self._training_state.compiled_metrics = compiled_metrics if has_metrics else None
        self._loss_tracker = Mean(name="loss")
        self.run_eagerly, self.steps_per_execution = run_eagerly, steps_per_execution
        self.jit_compile = bool(jit_compile) and not run_eagerly
        self.compiled = True
        self._training_state.compile_arguments = {
            "optimizer": optimizer,
            "loss": loss,
            "loss_weights": loss_weights,
            "metrics": metrics,
            "weighted_metrics": weighted_metrics,
            "run_eagerly": run_eagerly,
            "steps_per_execution": steps_per_execution,
            "jit_compile": self.jit_compile,
        }

    def get_compile_config(self) -> dict[str, Any]:
        """The arguments of `compile`, in JSON's types."""
        return configs.serialize(self._training_state.compile_arguments)

    def compile_from_config(self, config: dict[str, Any]) -> None:
        """The inverse of `get_compile_config`."""
        if type(self).compile is not Compilable.compile:
            warnings.warn(
                f"{type(self).__name__} has its own `compile`, so it was not compiled from the "
                "config. Call `compile`, or define `compile_from_config` too.",
                stacklevel=2,
            )
            return
        try:
            self.compile(**configs.deserialize(config))
        except (LookupError, TypeError, ValueError) as error:
            warnings.warn(
                f"Model {self.name!r} can predict, but needs `compile` before it can train: its "
                f"optimizer, loss and metrics were not restored. {error}",
                stacklevel=2,
            )
            return
        if self.optimizer is not None and self.built:
            self.optimizer.build(self.trainable_variables)

    @property
    def optimizer(self) -> Any:
        return self._optimizer

    @optimizer.setter
    def optimizer(self, value: Any) -> None:
        self._optimizer = value
        self._training_state.forget_steps()

    def _compiled_step(self, method: str) -> Step:
        if method == "train_step" and self._training_state.resumed_global_seed is not None:
            resume(global_generator(), self._training_state.resumed_global_seed)
            self._training_state.resumed_global_seed = None
        if method not in self._training_state.steps:
            getattr(self, f"make_{method.removesuffix('_step')}_function")()
            self._make_step(method, force=False)  # An override may have made none.
        return self._training_state.steps[method]

    def _make_step(self, method: str, force: bool) -> None:
        if force or method not in self._training_state.steps:
            self._training_state.steps[method] = Step(self, method)
            self._training_state.output_specs = BoundedCache(8)

    def make_train_function(self, force: bool = False) -> BatchesFunction:
        """Fills and returns `train_function`, which runs `train_step` on an iterator of batches.

        A compiled step keeps the Python values that it first saw. After changing one, such as a
        dropout rate, pass `force=True` or set `train_function` to None. `fit` uses any other
        function that is assigned to it.

        Args:
            force: Whether to replace the function that the model already has.
        """
        self._make_step("train_step", force)
        return self.train_function

    def make_test_function(self, force: bool = False) -> BatchesFunction:
        """Like `make_train_function`, for `test_function` and `evaluate`."""
        self._make_step("test_step", force)
        return self.test_function

    def make_predict_function(self, force: bool = False) -> BatchesFunction:
        """Like `make_train_function`, for `predict_function`, which takes a list of batches."""
        self._make_step("predict_step", force)
        return self.predict_function

    def _untracked_now(self) -> tuple[str, ...]:
        is_given = vars(self).get("loss") is self._training_state.given_loss
        return (*self._untracked, "loss") if is_given else self._untracked

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {
            "_training_state": replace(self._training_state, steps={}, device=None)
        }

    def _is_custom(self, *methods: str) -> bool:
        own = (getattr(getattr(self, name), "__func__", None) for name in methods)
        return any(found is not getattr(Compilable, name) for found, name in zip(own, methods))

    @property
    def metrics(self) -> list[Metric]:
        """The metrics that are logged, and reset before each epoch and each evaluation."""
        found = [self._loss_tracker, self._training_state.compiled_metrics]
        found += (
            self._training_state.compiled_loss.metrics if self._training_state.compiled_loss else []
        )
        for layer in self._flatten_layers():
            if layer is self or not isinstance(layer, Compilable):
                found += layer._tracked(Metric)
        return unique(metric for metric in found if metric is not None)

    @property
    def metrics_names(self) -> list[str]:
        return [metric.name for metric in self.metrics]

    def reset_metrics(self) -> None:
        for metric in self.metrics:
            metric.reset_state()

    def get_metrics_result(self) -> dict[str, Any]:
        """The value of each metric, by its name in the logs."""
        logs: dict[str, Any] = {}
        for metric in self.metrics:
            result = metric.result()
            logs |= result if isinstance(result, dict) else {metric.name: result}
        return logs

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Tensor:
        """The loss given to `compile`, plus everything in `losses`."""
        total = (
            self._training_state.compiled_loss(y, y_pred, sample_weight)
            if self._training_state.compiled_loss
            else None
        )
        for extra in self.losses:
            dtype = dtypes.promote(extra.dtype, settings.floatx)
            extra = ops.sum(ops.cast(extra, dtype))
            total = extra if total is None else total + extra
        if total is None:
            raise ValueError(
                "There is no loss to compute. Pass `loss` to `compile`, call `add_loss` in a "
                "layer, or override `compute_loss`."
            )
        return total

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        """Updates the metrics given to `compile`, and returns the logs."""
        if self._training_state.compiled_metrics is not None:
            self._training_state.compiled_metrics.update_state(y, y_pred, sample_weight)
        return self.get_metrics_result()

    def _forward_pass(self, x: Any, training: bool) -> Any:
        return self(x, **_training_flag(self.call, training))

    def _tracked_loss(self, x: Any, y: Any, y_pred: Any, weight: Any, training: bool) -> Tensor:
        if count_rows(x) == 0:
            raise ValueError("A batch is empty. Give each batch at least one sample.")
        loss = self.compute_loss(
            x, y, y_pred, weight, **_training_flag(self.compute_loss, training)
        )
        self._loss_tracker.update_state(loss, sample_weight=count_rows(x))
        return loss

    def train_step(self, data: Any) -> dict[str, Any]:
        """Updates the weights and metrics from one batch, and returns a dict of logs.

        An override takes gradients with `ceras.GradientTape` or `ceras.grad`. It is compiled like
        this one, so its Python code runs once for each shape of batch.
        """
        x, y, sample_weight = unpack_x_y_sample_weight(data)
        if self.optimizer is None:
            raise ValueError("The model has no optimizer to train with. Pass one to `compile`.")
        with GradientTape() as tape:
            y_pred = self._forward_pass(x, True)
            loss = self.optimizer.scale_loss(self._tracked_loss(x, y, y_pred, sample_weight, True))
        weights = self.trainable_weights
        gradients = tape.gradient(loss, weights)
        # Metrics come first, so that targets which they refuse leave the weights as they were.
        logs = self.compute_metrics(x, y, y_pred, sample_weight=sample_weight)
        if weights:
            self.optimizer.apply(gradients, weights)
        else:
            warnings.warn("The model has no trainable weights, so it cannot learn.", stacklevel=2)
        return logs

    def test_step(self, data: Any) -> dict[str, Any]:
        """Updates the metrics from one batch, and returns a dict of logs."""
        x, y, sample_weight = unpack_x_y_sample_weight(data)
        y_pred = self._forward_pass(x, False)
        self._tracked_loss(x, y, y_pred, sample_weight, False)
        return self.compute_metrics(x, y, y_pred, sample_weight=sample_weight)

    def predict_step(self, data: Any) -> Any:
        """The outputs for one batch."""
        return self._forward_pass(unpack_x_y_sample_weight(data)[0], False)
