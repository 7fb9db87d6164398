"""What the rest of ceras may know of an optimizer beyond its public interface.

These are functions, because a user's subclass may take any attribute name that Keras leaves free.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from ceras.common.configs import is_built_in

if TYPE_CHECKING:
    from ceras.optimizers.adam import Nadam
    from ceras.optimizers.gradients import Pairs
    from ceras.optimizers.optimizer import LearningRate, Optimizer
    from ceras.session import Variable


def ensure_built(optimizer: Optimizer, variables: list[Variable]) -> None:
    """Builds it for the variables, or checks that it has been built for them."""
    optimizer._ensure_built(variables)


def take_step(optimizer: Optimizer, pairs: Pairs) -> None:
    """The part of `apply` that follows the checks and the averaging over ranks."""
    optimizer._step(pairs)


def trained_variables(optimizer: Optimizer) -> list[Variable]:
    """Those that it was built for."""
    return optimizer._trainable_variables


def moving_averages(
    optimizer: Optimizer, variables: Sequence[Variable]
) -> list[tuple[Variable, Variable]]:
    """Each of the variables that has a moving average, with that average."""
    return optimizer._averaged(variables)


def has_final_values(optimizer: Optimizer) -> bool:
    """Whether `finalize_variable_values` may change a variable. A user's subclass always may."""
    if not optimizer.built:
        return False
    is_users = not is_built_in(type(optimizer))
    return is_users or bool(moving_averages(optimizer, trained_variables(optimizer)))


def step_counter(optimizer: Optimizer) -> Variable:
    """Unlike `iterations`, it counts the steps that only accumulate gradients too."""
    return optimizer._iterations


def stored_learning_rate(optimizer: Optimizer) -> Variable | LearningRate:
    """The variable that holds the rate, or the schedule or function that computes it."""
    return optimizer._learning_rate


def has_weight_decay_exclusions(optimizer: Optimizer) -> bool:
    return bool(optimizer._undecayed_names or optimizer._undecayed_variables)


def uses_weight_decay(optimizer: Optimizer, variable: Variable) -> bool:
    return optimizer._use_weight_decay(variable)


def add_weight_decay_exclusions(optimizer: Optimizer, variables: Iterable[Variable]) -> None:
    """Unlike `exclude_from_weight_decay`, this works once it is built, and keeps the others."""
    optimizer._undecayed_variables |= set(variables)


def leave_rate_out_of_variables(optimizer: Optimizer) -> None:
    """The rate can still be assigned, but `variables` is as if a schedule computed it."""
    optimizer._added = [x for x in optimizer._added if x is not optimizer._learning_rate]
    optimizer._untracked = (*optimizer._untracked, "_learning_rate")


def momentum_product(optimizer: Nadam) -> Variable:
    """That of the momenta of all steps so far. The optimizer must be built."""
    return optimizer._u_product


def state_by_kind(optimizer: Optimizer) -> list[Variable]:
    """For Adam, its kin and Adadelta: one kind of state for all variables, and then the next."""
    kinds = "_momentums", "_velocities", "_velocity_hats", "_gradient_squares", "_step_squares"
    return [x for kind in kinds for x in getattr(optimizer, kind, ())]
