"""The session's methods for expressions without a `Model`."""

from __future__ import annotations

import gc
from typing import TYPE_CHECKING, Any

from ceras.common import tree
from ceras.common.weak import WeakKeys, WeakValues
from ceras.graph.shapes import as_shape, shapes_differ

if TYPE_CHECKING:
    from ceras.session import SymbolicTensor, Tensor, Variable


def _above() -> Any:
    """Tensors need the session, so the session finds them late."""
    import ceras.session.recording

    return ceras.session


def _files() -> Any:
    from ceras import saving

    return saving.variables


class DirectUse:
    def __init__(self) -> None:
        self._bound: WeakKeys[SymbolicTensor, Tensor] = WeakKeys()
        self._remembered: WeakValues[int, Variable] = WeakValues()

    def bind(self, placeholder: SymbolicTensor, array: Any) -> None:
        """Gives a placeholder a copy of `array`, for every `run` until it is bound again."""
        if not _above().recording.is_placeholder(placeholder):
            raise TypeError(
                f"Only a placeholder can be bound, but got {type(placeholder).__name__}. Make one "
                "with `ceras.placeholder`; a variable takes a value with `assign`."
            )
        tensor = _above().convert_to_tensor(array, placeholder.dtype)
        if shapes_differ(tensor.shape, as_shape(placeholder.shape)):
            raise ValueError(
                f"The placeholder {placeholder.name!r} has shape {placeholder.shape}, but the "
                f"array has shape {tensor.shape}. Reshape it, or use None for a size that varies."
            )
        self._bound[placeholder] = tensor

    def rebind(self, placeholder: SymbolicTensor, array: Any) -> None:
        """Replaces a placeholder's array, as `bind` does."""
        self.bind(placeholder, array)

    def _value_of(self, placeholder: SymbolicTensor) -> Tensor:
        if (tensor := self._bound.get(placeholder)) is None:
            raise ValueError(
                f"The placeholder {placeholder.name!r} of shape {placeholder.shape} has no value. "
                "Call `session.bind(placeholder, array)` before `run`."
            )
        return tensor

    def run(self, expressions: Any, training: bool | None = None) -> Any:
        """The NumPy values of one expression, or of several in a list, tuple or dict.

        They are one compiled plan, and their variables are remembered.

        Args:
            expressions: What ops and layers made of placeholders, variables and constants. One
                from `optimizer.minimize` takes a step, after the others are computed.
            training: What layers are called with. By default, whether an optimizer steps.
        """
        above, leaves = _above(), tree.flatten(expressions)
        if any(isinstance(x, above.SymbolicTensor) for x in leaves):
            recording = above.recording.recording_of(leaves)
            leaves = recording.compiled([*map(self._value_of, recording.placeholders)], training)
            self.remember(*recording.variables)
        else:
            self.tap(expressions)
        tensors = [*map(above.convert_to_tensor, leaves)]
        return tree.pack_sequence_as(expressions, above.tensor.to_numpy(tensors))

    def remember(self, *variables: Variable) -> None:
        """Includes variables in `save` and `restore`, for as long as they live."""
        for variable in variables:
            if not isinstance(variable, _above().Variable):
                raise TypeError(
                    f"Only a variable can be remembered, but got {type(variable).__name__}. For "
                    "the variables of an expression, use `tap`."
                )
            self._remembered[variable._cell.identity] = variable

    def tap(self, expressions: Any) -> None:
        """Remembers all variables of the expressions, without running them."""
        self.remember(*_above().recording.Recording(tree.flatten(expressions)).variables)

    def _variables(self, action: str) -> list[Variable]:
        gc.collect()  # Dropped expressions hold their variables in cycles.
        if not self._remembered:
            raise ValueError(
                f"The session remembers no variable to {action}. Call `session.tap(expression)`."
            )
        return [variable for _, variable in sorted(self._remembered.items())]

    def save(self, path: Any) -> None:
        """Writes all remembered variables to a path or a binary file, compressed and atomically."""
        _files().save_variables(self._variables("save"), path)

    def restore(self, path: Any) -> None:
        """Gives all remembered variables, or none, the values that `save` wrote.

        They are matched by name. If some names are not in the file, but the number of variables
        and their shapes agree, they are matched in the order of their creation.
        """
        _files().restore_variables(self._variables("restore"), path)

    serialize, deserialize = save, restore
