"""The steps that a model has compiled, which are made when they are first needed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ceras.common.cache import BoundedCache
from ceras.common.types import Nested
from ceras.random.seed_generator import global_generator, resume
from ceras.session import Tensor
from ceras.training.internals import training_state
from ceras.training.step import Step

if TYPE_CHECKING:
    from ceras.models import Model


def require_compiled(model: Model, method: str) -> None:
    if not model.compiled:
        raise ValueError(
            f"You must call `compile` before `{method}`, to give the model a loss: for "
            "example, `model.compile(optimizer='adam', loss='mse')`."
        )


def make_step(model: Model, method: str, force: bool) -> None:
    state = training_state(model)
    if force or method not in state.steps:
        state.steps[method] = Step(model, method)
        state.output_specs = BoundedCache(8)


def compiled_step(model: Model, method: str) -> Step:
    """`method` is `"train_step"`, `"test_step"` or `"predict_step"`, here and in this package."""
    state = training_state(model)
    if method == "train_step" and state.resumed_global_seed is not None:
        resume(global_generator(), state.resumed_global_seed)
        state.resumed_global_seed = None
    if method not in state.steps:
        getattr(model, f"make_{method.removesuffix('_step')}_function")()
        make_step(model, method, force=False)  # An override may have made none.
    return state.steps[method]


def take_step(model: Model, method: str, class_weights: Tensor | None, batch: Nested) -> Nested:
    """Looks the step up each time, because a callback may have replaced it."""
    return compiled_step(model, method)(batch, class_weights)
