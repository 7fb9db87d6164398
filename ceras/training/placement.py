"""Which device a model is on."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

from ceras.runtime.device import Device
from ceras.session.engine import engine
from ceras.session.scopes import changed_context, context
from ceras.session.variable import cell_of
from ceras.training.internals import training_state

if TYPE_CHECKING:
    from ceras.models import Model

Method = TypeVar("Method", bound=Callable[..., Any])


def move_model(model: Model, device: Device) -> None:
    """Puts its variables on the device, where its steps run from now on."""
    with engine.exclusive():
        engine.compute([])
        for variable in model.variables:
            cell_of(variable).move(device)
    training_state(model).device = device


def on_own_device(function: Method) -> Method:
    """Runs a function whose first argument is a model on the device that `to` gave the model."""

    @functools.wraps(function)
    def placed(model: Model, *args: Any, **kwargs: Any) -> Any:
        with changed_context(device=training_state(model).device or context.device):
            return function(model, *args, **kwargs)

    return cast(Method, placed)
