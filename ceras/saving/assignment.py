"""Giving saved values to variables, all or nothing."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ceras.common import dtypes
from ceras.saving import hdf5, limits
from ceras.session import Tensor, Variable
from ceras.session.scopes import changed_context
from ceras.session.storage import Value, data_node
from ceras.session.variable import cell_of

Pairs = Sequence[tuple[Variable, Any]]


class Mismatch(ValueError):
    """The file was saved from another architecture."""

    def __init__(self, problem: str) -> None:
        self.problem = problem
        super().__init__(
            f"{problem} Build the model as it was when it was saved, or pass `skip_mismatch=True` "
            "to `load_weights` to load only the layers that fit."
        )


def check_shapes(pairs: Pairs) -> None:
    for variable, saved in pairs:
        if tuple(saved.shape or ()) != variable.shape:
            raise Mismatch(
                f"Shape mismatch: the weight {variable.path!r} has shape {variable.shape}, but "
                f"the file has {saved.shape}."
            )


def read_values(pairs: Pairs) -> list[tuple[Variable, Tensor]]:
    """Tensors that cannot fail to be assigned. They own the arrays read, so nothing is copied."""
    check_shapes(pairs)
    values = []
    for variable, saved in pairs:
        array = saved if isinstance(saved, np.ndarray) else hdf5.read_array(saved)
        array, dtype = dtypes.to_host_array(array, cell_of(variable).dtype)
        value = Value(array.shape, dtype, np.asarray(array, order="C"))
        values.append((variable, Tensor(data_node(value))))
    return values


def assign(values: Iterable[tuple[Variable, Tensor]]) -> None:
    for variable, value in values:
        variable.assign(value)


@contextmanager
def undone_on_error(owners: Iterable[Any]) -> Iterator[None]:
    """If the block fails, puts back these layers' or optimizers' attributes and variables."""
    attributes = [(owner, dict(vars(owner))) for owner in owners]
    values = [(x, x.value) for owner, _ in attributes for x in owner.variables]
    try:
        yield
    except BaseException:
        for owner, before in attributes:
            vars(owner).clear()
            vars(owner).update(before)
        assign(values)
        raise


@contextmanager
def postponed_initializers() -> Iterator[None]:
    """Large variables made in the block get memory at its end, and only if still unassigned.

    So a config is held to the limits, and to the shapes in its file, before it costs anything.
    """
    variables: list[Variable] = []
    total = 0

    def admit(variable: Variable) -> None:
        nonlocal total
        size = variable.size * dtypes.numpy_dtype(cell_of(variable).dtype).itemsize
        total += size
        what = f"The weight {variable.name!r} of shape {variable.shape}"
        limits.require_at_most(limits.MOST_ARRAY_BYTES, size, what)
        limits.require_at_most(limits.MOST_MODEL_BYTES, total, "The model's variables")
        variables.append(variable)

    with changed_context(on_postponed=admit):
        yield
    for variable in variables:
        if cell_of(variable).value.device is None:
            cell_of(variable).value.on_host()
