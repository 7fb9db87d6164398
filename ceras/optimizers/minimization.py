"""An optimizer's step as an expression."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ceras.optimizers.internals import ensure_built
from ceras.session import SymbolicTensor, Tensor, Variable, grad
from ceras.session.recording import Recording
from ceras.session.symbolic import Call
from ceras.session.variable import cell_of

if TYPE_CHECKING:
    from ceras.optimizers.optimizer import Optimizer


class _Step:
    _updates_weights = True
    name = "minimize"

    def __init__(self, optimizer: Optimizer, trained: list[Variable]) -> None:
        self._optimizer, self._trained = optimizer, trained

    @property
    def variables(self) -> list[Variable]:
        return self._optimizer.variables

    def __call__(self, loss: Tensor) -> Tensor:
        self._optimizer.apply(grad(self._optimizer.scale_loss(loss), self._trained), self._trained)
        return loss


def minimization(optimizer: Optimizer, loss: object, variables: Sequence[Variable] | None) -> Any:
    if not isinstance(loss, SymbolicTensor):
        raise TypeError(
            f"`minimize` takes an expression, but got {type(loss).__name__}. Build the loss from "
            "`ceras.placeholder` and `ceras.variable`; or pass gradients to `apply`."
        )
    if variables is None:
        variables = [x for x in Recording([loss]).variables if x.trainable]
    if not (trained := sorted(variables, key=lambda x: cell_of(x).identity)):
        raise ValueError("The loss has no trainable variable. Make one with `ceras.variable`.")
    ensure_built(optimizer, trained)
    return Call(_Step(optimizer, trained), (loss,), {}, loss).outputs
