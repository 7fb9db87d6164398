"""`lr`, `decay` and the other spellings of Keras 2's optimizers."""

from typing import Any

from ceras import ops, optimizers
from ceras.common import configs
from ceras.common.settings import settings
from ceras.compat.keras2.patching import around, export, patch, warn
from ceras.optimizers import Optimizer
from ceras.optimizers.schedules import InverseTimeDecay

_CLASSES = ("SGD", "RMSprop", "Adagrad", "Adadelta", "Adam", "Adamax", "Nadam", "Ftrl")
_SAVED_DECAY = "keras_2_decay"
"""The name of the schedule that stands for `decay=` in a config."""


def _construct(original: Any, optimizer: Any, /, *args: Any, **kwargs: Any) -> None:
    if kwargs.get("epsilon", ...) is None:
        warn("epsilon=None", "Remove it.")
        kwargs["epsilon"] = settings.epsilon
    if isinstance(optimizer, optimizers.Nadam):
        _construct_nadam(original, optimizer, *args, **kwargs)
        return
    if "decay" in kwargs:
        warn("decay=", "Pass `learning_rate=schedules.InverseTimeDecay(rate, 1, decay)`.")
    decay, rate = kwargs.pop("decay", 0), kwargs.get("learning_rate")
    if isinstance(rate, InverseTimeDecay) and rate.name == _SAVED_DECAY:
        kwargs["learning_rate"], decay = rate.initial_learning_rate, rate.decay_rate
    original(optimizer, *args, **kwargs)
    if decay:
        _set_decay(optimizer, decay)


def _construct_nadam(original: Any, optimizer: Any, /, *args: Any, **kwargs: Any) -> None:
    schedule_decay = kwargs.pop("schedule_decay", None)
    original(optimizer, *args, **kwargs)
    if schedule_decay is not None:
        warn("schedule_decay=", "Remove it. A saved file does not keep it.")
        optimizer.schedule_decay = schedule_decay


def _warmed_beta(original: Any, optimizer: Any, dtype: str, steps_ahead: int) -> Any:
    if optimizer.schedule_decay is None:
        return original(optimizer, dtype, steps_ahead)
    steps = optimizer._step_number(dtype) + steps_ahead
    coldness = 0.96 ** (optimizer.schedule_decay * steps)
    return ops.cast(optimizer.beta_1 * (1 - 0.5 * coldness), dtype)


def _set_decay(optimizer: Any, decay: float) -> None:
    rate = optimizer._learning_rate
    if decay < 0 or callable(rate):
        raise ValueError(
            f"`decay` must be 0 or more, and needs a number as the learning rate, but got "
            f"{decay!r} and {rate!r}. With a schedule, remove `decay`."
        )
    optimizer.decay = float(decay)
    # The rate stays a variable that callbacks can set, but is saved as a schedule, which has none.
    optimizer._added = [x for x in optimizer._added if x is not rate]
    optimizer._untracked = (*optimizer._untracked, "_learning_rate")
    optimizer._decays = True


def _update(original: Any, optimizer: Any, pairs: Any) -> None:
    rate = optimizer._learning_rate
    if optimizer._decays:
        steps = ops.cast(optimizer.iterations, "float32")
        vars(optimizer)["_learning_rate"] = optimizer.learning_rate / (1 + optimizer.decay * steps)
    try:
        original(optimizer, pairs)
    finally:
        vars(optimizer)["_learning_rate"] = rate


def _get_config(original: Any, optimizer: Any) -> dict[str, Any]:
    config = original(optimizer)
    if optimizer._decays and isinstance(config.get("learning_rate"), float):
        schedule = InverseTimeDecay(config["learning_rate"], 1, optimizer.decay, name=_SAVED_DECAY)
        config["learning_rate"] = configs.serialize(schedule)
    return config


def _get_lr(optimizer: Optimizer) -> Any:
    warn("optimizer.lr", "Write `optimizer.learning_rate`.")
    return optimizer.learning_rate


def _set_lr(optimizer: Optimizer, value: Any) -> None:
    warn("optimizer.lr", "Write `optimizer.learning_rate`.")
    optimizer.learning_rate = value


def install() -> None:
    classes = {name: getattr(optimizers, name) for name in _CLASSES}
    for cls in classes.values():
        around(cls, "__init__")(_construct)
    patch(optimizers.Nadam, schedule_decay=None)
    around(optimizers.Nadam, "_warmed_beta")(_warmed_beta)
    around(Optimizer, "_update")(_update)
    around(Optimizer, "get_config")(_get_config)
    patch(Optimizer, lr=property(_get_lr, _set_lr), decay=0.0, _decays=False)
    export(optimizers, **{name.lower(): cls for name, cls in classes.items()})
