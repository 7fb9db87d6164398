"""Which of an optimizer's variables each array that Keras 2 saved belongs to."""

from __future__ import annotations

from typing import Any

import numpy as np

from ceras import optimizers
from ceras.optimizers import internals
from ceras.session import Variable

_BY_KIND = (optimizers.Adam, optimizers.Adamax, optimizers.Nadam, optimizers.Adadelta)
"""These once listed one kind of state for all weights and then the next. Now they alternate."""
_PADDED = (optimizers.Adam, optimizers.SGD)
"""These saved the state of `amsgrad` and of `momentum` even when it was off."""


def as_keras_2_listed(
    optimizer: optimizers.Optimizer,
    arrays: list[Any],
    alternates: bool,
    sort_keys: dict[Variable, str],
) -> tuple[list[Variable], list[Any]]:
    """The variables of a built optimizer that were saved, and the arrays that are of use.

    Args:
        optimizer: The optimizer. Keras 2 kept its learning rate in the config alone.
        arrays: The saved arrays, in the order of the file.
        alternates: Whether it is one of the optimizers that came with Keras 2.11.
        sort_keys: The names of the model's weights, if the release sorted them by name.
    """
    optimizer = getattr(optimizer, "inner_optimizer", optimizer)
    product = (
        internals.momentum_product(optimizer) if isinstance(optimizer, optimizers.Nadam) else None
    )
    counter = internals.step_counter(optimizer)
    scalars = {id(x) for x in (counter, internals.stored_learning_rate(optimizer), product)}
    slots = [x for x in optimizer.variables if id(x) not in scalars]
    if not alternates and type(optimizer) in _BY_KIND:
        slots = internals.state_by_kind(optimizer)
    weights = internals.trained_variables(optimizer)
    if sort_keys and weights:
        order = sorted(range(len(weights)), key=lambda place: sort_keys.get(weights[place], ""))
        slots = [slots[start + x] for start in range(0, len(slots), len(weights)) for x in order]
    extra = len(arrays) - len(slots)
    if extra == 0:
        return slots, arrays
    if extra > 0 and isinstance(optimizer, optimizers.Nadam) and arrays[0].shape == ():
        kept = [arrays[0], _momentum_product(optimizer.beta_1, arrays[0]), *arrays[extra:]]
        return [counter, internals.momentum_product(optimizer), *slots], kept
    if extra == 1 + len(weights) and isinstance(optimizer, _PADDED):
        arrays = arrays[: 1 + len(slots)]
    return [counter, *slots], arrays


def _momentum_product(beta_1: float, iterations: np.ndarray) -> np.ndarray:
    """Keras 2 saved none, or that of another schedule. Long runs bring it to zero."""
    steps = np.arange(1, min(int(iterations[()]), 100_000) + 1)
    return np.asarray(np.prod(beta_1 * (1 - 0.5 * 0.96**steps)))
