"""Which batches of a model fit on its device."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ceras.common import dtypes, tree
from ceras.common.ranks import job
from ceras.data import pack_x_y_sample_weight
from ceras.data.arrays import bytes_kept_on_device
from ceras.data.batches import as_rows, as_tensors, count_samples, dense, take_rows
from ceras.data.opening import is_stream
from ceras.layers.base.calling import as_symbolic
from ceras.layers.base.internals import network_of
from ceras.runtime.device import OutOfMemoryError
from ceras.session import SymbolicTensor
from ceras.session.symbolic import trace_shapes
from ceras.training.compiled_steps import compiled_step, require_compiled
from ceras.training.internals import training_state
from ceras.training.memory import StepMemory, even_batch_size

if TYPE_CHECKING:
    from ceras.models import Model


def _blank(x: SymbolicTensor) -> np.ndarray:
    if None in x.shape[1:]:
        raise ValueError(
            f"The input {x.name!r} of shape {x.shape} has sizes that vary. Pass `x`: a few samples."
        )
    return np.zeros((1, *x.shape[1:]), str if x.dtype == "string" else dtypes.numpy_dtype(x.dtype))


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


def _step_memory(model: Model, method: str, *parts: object) -> StepMemory:
    step = compiled_step(model, method)
    sample = take_rows(pack_x_y_sample_weight(*map(as_rows, parts)), slice(2))
    return step.memory(as_tensors(step.preparation()(sample)))


def memory_for(model: Model, asker: str, training: bool, x: object, y: object) -> StepMemory:
    """For a step of `fit` or of `predict`. Errors name the method `asker`."""
    if x is None:
        if network_of(model) is None:
            raise ValueError(f"`{asker}` needs the shape of the input. Pass `x`: a few samples.")
        x = tree.map_structure(_blank, model.input)
    if not training:
        return _step_memory(model, "predict_step", x)
    require_compiled(model, asker)
    if y is None and (loss := training_state(model).compiled_loss) is not None:
        rows = take_rows(as_rows(x), slice(2))
        y_pred = as_symbolic(trace_shapes(model, tree.map_structure(batch_stand_in, rows)))
        y = loss.blank_targets(y_pred)
    return _step_memory(model, "train_step", x, y)


def largest_batch_size(model: Model, training: bool, x: object, y: object) -> int:
    return _at_least_one(memory_for(model, "max_batch_size", training, x, y).largest_batch())


def chosen_batch_size(
    model: Model, batch_size: int | str | None, method: str, *parts: object
) -> Any:
    """For `"auto"`: the fewest batches that fit, as even as they can be."""
    if not isinstance(batch_size, str) or batch_size != "auto":
        return batch_size
    if is_stream(parts[0]):
        raise ValueError(
            "`batch_size='auto'` needs arrays, but the data comes in batches already. Leave it "
            "out, and make batches of `model.max_batch_size()` or less."
        )
    arrays = pack_x_y_sample_weight(*map(as_rows, parts))
    memory, samples = _step_memory(model, method, *parts), count_samples(arrays)
    memory.reserved = bytes_kept_on_device(arrays) or 0
    fitting = job.ranks.gather(memory.largest_batch(samples, samples), "choose a batch size")
    return even_batch_size(samples, _at_least_one(min(fitting)) * len(fitting))
