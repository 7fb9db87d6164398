"""What the rest of ceras may know of a model's training beyond its public interface.

These are functions, because a user's subclass may take any attribute name that Keras leaves free.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from ceras.common.cache import BoundedCache
from ceras.common.types import Nested
from ceras.random import SeedGenerator

if TYPE_CHECKING:
    from ceras.metrics import Mean
    from ceras.models import Model
    from ceras.runtime.device import Device
    from ceras.training.compiled_loss import CompiledLoss
    from ceras.training.compiled_metrics import CompiledMetrics
    from ceras.training.step import Step


@dataclass(eq=False)
class TrainingState:
    """What `compile`, `to` and `fit` leave in a model. None of it counts among its weights."""

    compile_arguments: dict[str, Any] = field(default_factory=dict)
    given_loss: object = None
    """What `compile` has put in `loss`. Unlike a layer that the user put there, it stays fixed."""
    compiled_loss: CompiledLoss | None = None
    compiled_metrics: CompiledMetrics | None = None
    steps: dict[str, Step] = field(default_factory=dict)
    """By the name of the method that they run."""
    output_specs: BoundedCache[Nested] = field(default_factory=lambda: BoundedCache(8))
    """The symbolic outputs for the shapes of input that have been checked."""
    device: Device | None = None
    """Where `to` has put the model."""
    shuffling: SeedGenerator | None = None
    resumed_global_seed: np.ndarray | None = None
    """From a file. It waits for training, so that loading leaves the process's own draws alone."""

    def forget_steps(self) -> None:
        """Makes the next step be traced anew."""
        self.steps, self.output_specs = {}, BoundedCache(8)

    def next_shuffle_seed(self) -> np.ndarray:
        if self.shuffling is None:
            self.shuffling = SeedGenerator(name="shuffling")
        return self.shuffling.next().numpy()


def training_state(model: Model) -> TrainingState:
    return model._training_state


def is_overridden(model: Model, method: str) -> bool:
    """Whether the model, or its class, has a method of its own in place of `Trainer`'s."""
    return model._is_custom(method)


def loss_tracker(model: Model) -> Mean:
    """The metric that a compiled model logs as `loss`."""
    return model._loss_tracker


def resume_at_epoch(model: Model, epoch: int) -> None:
    """For `on_train_begin`: makes the `fit` that is under way skip the epochs before that one."""
    model._initial_epoch = epoch


def logs_in_order(model: Model, logs: dict[str, Any]) -> Any:
    """The logs that bear a metric's own name, in the order of `metrics`; then the others.

    A lone one comes without a list.
    """
    values = list(logs.values())
    if len(values) == 1:
        return values[0]
    compiled = training_state(model).compiled_metrics
    names = [
        inner.name
        for metric in model.metrics
        for inner in (compiled.metrics if metric is compiled else [metric])
    ]
    return [logs[x] for x in names if x in logs] + [logs[x] for x in logs if x not in names]
