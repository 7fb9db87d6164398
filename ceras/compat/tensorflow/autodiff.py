"""`tf.GradientTape` and `tf.custom_gradient`."""

import enum
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from ceras import ops, session
from ceras.common import tree
from ceras.common.hooks import Function
from ceras.common.types import Nested
from ceras.compat.tensorflow.namespace import served
from ceras.session import Tensor


@served("tf")
class UnconnectedGradients(enum.StrEnum):
    NONE = "none"
    ZERO = "zero"


@served("tf tf.autodiff")
class GradientTape(session.GradientTape):
    @contextmanager
    def stop_recording(self) -> Iterator[None]:
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()

    def reset(self) -> None:
        with self.stop_recording():
            self._recorded.clear()
            self._watched.clear()

    def _rows(
        self, target: Tensor, sources: Nested, seeds: Iterable[Tensor], unconnected: str
    ) -> list[Any]:
        """For each source, its gradients for all upstream gradients, stacked."""
        persistent, self._persistent = self._persistent, True
        try:
            rows = [tree.flatten(self.gradient(target, sources, x, unconnected)) for x in seeds]
        finally:
            self._persistent = persistent
        if not persistent:
            self._spend()
        return [None if column[0] is None else ops.stack(column) for column in zip(*rows)]

    def jacobian(self, target: Tensor, sources: Nested, unconnected_gradients: str = "none") -> Any:
        """It takes one gradient for each element of `target`."""
        seeds = ops.eye(target.size).reshape(-1, *target.shape)
        found = self._rows(target, sources, seeds, unconnected_gradients)
        shaped = [x if x is None else x.reshape((*target.shape, *x.shape[1:])) for x in found]
        return tree.pack_sequence_as(sources, shaped)

    def batch_jacobian(
        self, target: Tensor, source: Tensor | session.Variable, unconnected_gradients: str = "none"
    ) -> Any:
        units = ops.eye(target.size // len(target)).reshape(-1, *target.shape[1:])
        seeds = (ops.broadcast_to(unit, target.shape) for unit in units)
        (rows,) = self._rows(target, source, seeds, unconnected_gradients)
        if rows is None:
            return None
        return ops.moveaxis(rows, 0, 1).reshape((*target.shape, *source.shape[1:]))


@served("tf")
def custom_gradient(f: Function | None = None) -> Callable[..., Any]:
    if f is None:
        return custom_gradient

    def with_one_upstream(*args: object, **kwargs: object) -> Any:
        result, rule = f(*args, **kwargs)
        return result, (lambda upstream: rule(*upstream)) if tree.is_nested(result) else rule

    return ops.custom_gradient(with_one_upstream)
