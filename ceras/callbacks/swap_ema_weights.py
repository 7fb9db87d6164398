"""Evaluating with the moving averages of the weights."""

from ceras.callbacks.callback import Callback, Logs
from ceras.optimizers.internals import moving_averages, trained_variables
from ceras.session import Tensor, Variable


class SwapEMAWeights(Callback):
    """Puts the optimizer's moving averages in the model while it evaluates or predicts.

    Args:
        swap_on_epoch: Whether they are also in the model at the end of each epoch, for the
            callbacks that are listed after this one.
    """

    def __init__(self, swap_on_epoch: bool = False) -> None:
        self.swap_on_epoch = swap_on_epoch
        self._set_aside: list[tuple[Variable, Tensor]] = []

    def _swap_in(self) -> None:
        if self._set_aside:
            return
        optimizer = self.model.optimizer
        if not (pairs := optimizer and moving_averages(optimizer, trained_variables(optimizer))):
            raise ValueError(
                "SwapEMAWeights found no moving averages. Train the model with an optimizer that "
                "has `use_ema=True`."
            )
        for variable, average in pairs:
            self._set_aside.append((variable, variable.value))
            variable.assign(average)

    def _swap_out(self) -> None:
        while self._set_aside:
            variable, value = self._set_aside.pop()
            variable.assign(value)

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        self._swap_out()

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        if self.swap_on_epoch:
            self._swap_in()

    def on_train_end(self, logs: Logs = None) -> None:
        # `fit` has left the averages in the model for good.
        self._set_aside.clear()

    def on_test_begin(self, logs: Logs = None) -> None:
        self._swap_in()

    def on_test_end(self, logs: Logs = None) -> None:
        self._swap_out()

    on_predict_begin, on_predict_end = on_test_begin, on_test_end
