"""The session: the device in use, and expressions without a `Model`."""

import gc
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ceras.common import tree
from ceras.common.types import Nested, PathLike
from ceras.common.weak import WeakKeys, WeakValues
from ceras.graph.shapes import as_shape, shapes_differ
from ceras.runtime.device import Device
from ceras.session.engine import engine
from ceras.session.recording import Recording, is_placeholder, recording_of
from ceras.session.symbolic import SymbolicTensor
from ceras.session.tensor import Tensor, convert_to_tensor, to_numpy
from ceras.session.tensor_base import TensorLike
from ceras.session.variable import Variable, cell_of

bound_arrays: WeakKeys[SymbolicTensor, Tensor] = WeakKeys()


@dataclass
class VariableFiles:
    """How a list of variables goes to a file and back. `saving` supplies both."""

    save: Callable[[Sequence[Variable], Any], None] | None = None
    restore: Callable[[Sequence[Variable], Any], None] | None = None


variable_files = VariableFiles()


class Session:
    """Decides when and where tensors are computed. Scripts need not name the default one."""

    def __init__(self) -> None:
        self._remembered: WeakValues[int, Variable] = WeakValues()

    @property
    def device(self) -> Device:
        """The device in use, with its `name` and `kind`. It is chosen when first needed."""
        return engine.device

    def flush(self) -> None:
        """Runs all pending assignments on the device, as one plan. In a trace, does nothing."""
        engine.flush()

    def bind(self, placeholder: SymbolicTensor, array: TensorLike) -> None:
        """Gives a placeholder a copy of `array`, for every `run` until it is bound again."""
        if not is_placeholder(placeholder):
            raise TypeError(
                f"Only a placeholder can be bound, but got {type(placeholder).__name__}. Make one "
                "with `ceras.placeholder`; a variable takes a value with `assign`."
            )
        tensor = convert_to_tensor(array, placeholder.dtype)
        if shapes_differ(tensor.shape, as_shape(placeholder.shape)):
            raise ValueError(
                f"The placeholder {placeholder.name!r} has shape {placeholder.shape}, but the "
                f"array has shape {tensor.shape}. Reshape it, or use None for a size that varies."
            )
        bound_arrays[placeholder] = tensor

    def rebind(self, placeholder: SymbolicTensor, array: TensorLike) -> None:
        """Replaces a placeholder's array, as `bind` does."""
        self.bind(placeholder, array)

    def _value_of(self, placeholder: SymbolicTensor) -> Tensor:
        if (tensor := bound_arrays.get(placeholder)) is None:
            raise ValueError(
                f"The placeholder {placeholder.name!r} of shape {placeholder.shape} has no value. "
                "Call `session.bind(placeholder, array)` before `run`."
            )
        return tensor

    def run(self, expressions: Nested, training: bool | None = None) -> Any:
        """The NumPy values of one expression, or of several in a list, tuple or dict.

        They are one compiled plan, and their variables are remembered.

        Args:
            expressions: What ops and layers made of placeholders, variables and constants. One
                from `optimizer.minimize` takes a step, after the others are computed.
            training: What layers are called with. By default, whether an optimizer steps.
        """
        leaves = tree.flatten(expressions)
        if any(isinstance(x, SymbolicTensor) for x in leaves):
            recording = recording_of(leaves)
            leaves = recording.compiled([*map(self._value_of, recording.placeholders)], training)
            self.remember(*recording.variables)
        else:
            self.tap(expressions)
        tensors = [*map(convert_to_tensor, leaves)]
        return tree.pack_sequence_as(expressions, to_numpy(tensors))

    def remember(self, *variables: Variable) -> None:
        """Includes variables in `save` and `restore`, for as long as they live."""
        for variable in variables:
            if not isinstance(variable, Variable):
                raise TypeError(
                    f"Only a variable can be remembered, but got {type(variable).__name__}. For "
                    "the variables of an expression, use `tap`."
                )
            self._remembered[cell_of(variable).identity] = variable

    def tap(self, expressions: Nested) -> None:
        """Remembers all variables of the expressions, without running them."""
        self.remember(*Recording(tree.flatten(expressions)).variables)

    def _variables(self, action: str) -> list[Variable]:
        gc.collect()  # Dropped expressions hold their variables in cycles.
        if not self._remembered:
            raise ValueError(
                f"The session remembers no variable to {action}. Call `session.tap(expression)`."
            )
        return [variable for _, variable in sorted(self._remembered.items())]

    def save(self, path: PathLike) -> None:
        """Writes all remembered variables to a path or a binary file, compressed and atomically."""
        assert variable_files.save is not None
        variable_files.save(self._variables("save"), path)

    def restore(self, path: PathLike) -> None:
        """Gives all remembered variables, or none, the values that `save` wrote.

        They are matched by name. If some names are not in the file, but the number of variables
        and their shapes agree, they are matched in the order of their creation.
        """
        assert variable_files.restore is not None
        variable_files.restore(self._variables("restore"), path)

    serialize, deserialize = save, restore


_default = Session()


def get_default_session() -> Session:
    """The one session of this process."""
    return _default
