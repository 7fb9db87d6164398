"""Which device a model is on, and what fits there."""

from __future__ import annotations

import copy as copying
import functools
from collections.abc import Callable
from typing import Any, Self, TypeVar, cast

import numpy as np

from ceras.common import dtypes, tree
from ceras.common.ranks import job
from ceras.data.arrays import bytes_kept_on_device
from ceras.data.batches import (
    as_rows,
    as_tensors,
    count_samples,
    dense,
    pack_x_y_sample_weight,
    take_rows,
)
from ceras.data.opening import is_stream, require_count
from ceras.layers.base.calling import as_symbolic
from ceras.runtime.device import OutOfMemoryError
from ceras.runtime.selection import find_device
from ceras.session import SymbolicTensor
from ceras.session.engine import engine
from ceras.session.scopes import changed_context, context
from ceras.session.symbolic import trace_shapes
from ceras.session.variable import cell_of
from ceras.training.compilable import Compilable
from ceras.training.memory import MemoryEstimate, StepMemory, even_batch_size

Method = TypeVar("Method", bound=Callable[..., Any])


def on_own_device(method: Method) -> Method:
    @functools.wraps(method)
    def placed(model: Placeable, *args: Any, **kwargs: Any) -> Any:
        with changed_context(device=model._training_state.device or context.device):
            return method(model, *args, **kwargs)

    return cast(Method, placed)


def _blank(x: SymbolicTensor) -> np.ndarray:
    if None in x.shape[1:]:
        raise ValueError(
            f"The input {x.name!r} of shape {x.shape} has sizes that vary. Pass `x`: a few samples."
        )
    return np.zeros((1, *x.shape[1:]), str if x.dtype == "string" else dtypes.numpy_dtype(x.dtype))


class Placeable(Compilable):
    def to(self, device: Any, copy: bool = False) -> Self:
        """Moves the model to a device, where it stays whatever the default device is.

        Args:
            device: As for `ceras.set_device`.
            copy: Whether to move and return a copy, with its optimizer, and leave this one.
        """
        home = find_device(device)
        model = copying.deepcopy(self) if copy else self
        with engine.exclusive():
            engine.compute([])
            for variable in model.variables:
                cell_of(variable).move(home)
        model._training_state.device = home
        return model

    def _require_compiled(self, method: str) -> None:
        if not self.compiled:
            raise ValueError(
                f"You must call `compile` before `{method}`, to give the model a loss: for "
                "example, `model.compile(optimizer='adam', loss='mse')`."
            )

    def _step_memory(self, method: str, *parts: Any) -> StepMemory:
        step = self._compiled_step(method)
        sample = take_rows(pack_x_y_sample_weight(*map(as_rows, parts)), slice(2))
        return step.memory(as_tensors(step.preparation()(sample)))

    def _memory_for(self, asker: str, training: bool, x: Any, y: Any) -> StepMemory:
        if x is None:
            if getattr(self, "_call_network", None) is None:
                raise ValueError(
                    f"`{asker}` needs the shape of the input. Pass `x`: a few samples."
                )
            x = tree.map_structure(_blank, self.input)
        if not training:
            return self._step_memory("predict_step", x)
        self._require_compiled(asker)
        if y is None and self._training_state.compiled_loss is not None:
            rows = take_rows(as_rows(x), slice(2))
            y_pred = as_symbolic(trace_shapes(self, tree.map_structure(batch_stand_in, rows)))
            y = self._training_state.compiled_loss.blank_targets(y_pred)
        return self._step_memory("train_step", x, y)

    @on_own_device
    def estimate_memory(
        self, batch_size: int, training: bool = True, x: Any = None, y: Any = None
    ) -> MemoryEstimate:
        """The bytes of a step's `weights`, `gradients`, `optimizer`, `activations` and `total`.

        They come from the step's plan, with nothing allocated. Arrays that `fit` keeps on the
        device are not counted.

        Args:
            batch_size: The number of samples in the step.
            training: Whether it is a step of `fit`, or of `predict`.
            x: A few samples, for a model whose `Input` does not give all sizes.
            y: Their targets, if the loss does not imply their shape.
        """
        require_count("batch_size", batch_size)
        return self._memory_for("estimate_memory", training, x, y).estimate(batch_size)

    @on_own_device
    def max_batch_size(self, training: bool = True, x: Any = None, y: Any = None) -> int:
        """The largest batch that the free memory holds. See `estimate_memory` for the arguments."""
        return _at_least_one(self._memory_for("max_batch_size", training, x, y).largest_batch())

    def _chosen_batch_size(self, batch_size: Any, method: str, *parts: Any) -> Any:
        """For `"auto"`: the fewest batches that fit, as even as they can be."""
        if not isinstance(batch_size, str) or batch_size != "auto":
            return batch_size
        if is_stream(parts[0]):
            raise ValueError(
                "`batch_size='auto'` needs arrays, but the data comes in batches already. Leave it "
                "out, and make batches of `model.max_batch_size()` or less."
            )
        arrays = pack_x_y_sample_weight(*map(as_rows, parts))
        memory, samples = self._step_memory(method, *parts), count_samples(arrays)
        memory.reserved = bytes_kept_on_device(arrays) or 0
        fitting = job.ranks.gather(memory.largest_batch(samples, samples), "choose a batch size")
        return even_batch_size(samples, _at_least_one(min(fitting)) * len(fitting))


def batch_stand_in(array: Any, batch_size: int | None = None) -> SymbolicTensor | None:
    if array is None:
        return None
    is_text = isinstance(array, np.ndarray) and dtypes.is_text(array)
    dtype = "string" if is_text else dtypes.to_host_array(dense(array[:0]))[1]
    return SymbolicTensor((batch_size or array.shape[0], *array.shape[1:]), dtype, "")


def _at_least_one(batch_size: int) -> int:
    if not batch_size:
        raise OutOfMemoryError("Out of memory: not even one sample fits.", "Use a smaller model.")
    return batch_size
