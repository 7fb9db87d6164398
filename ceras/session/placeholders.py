"""The leaves of expressions that `Session.run` computes."""

from ceras.common import dtypes
from ceras.common.naming import auto_name
from ceras.common.types import DTypeLike, ShapeLike
from ceras.graph.origin import current_origin
from ceras.session.scopes import context
from ceras.session.symbolic import SymbolicTensor
from ceras.session.tensor import Tensor, convert_to_tensor
from ceras.session.tensor_base import TensorLike
from ceras.session.variable import Variable


class ExpressionVariable(Variable):
    """Ops on it give expressions, which read its value anew at each `run`."""

    @property
    def __is_recorded__(self) -> bool:
        return context.scope is None


def placeholder(
    shape: ShapeLike, dtype: DTypeLike | None = None, name: str | None = None
) -> SymbolicTensor:
    """Stands for the array that `session.bind` will give it. A size of None takes any."""
    name = auto_name("placeholder") if name is None else name
    return SymbolicTensor(shape, dtypes.standardize_dtype(dtype), name)


def variable(
    array: TensorLike,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    trainable: bool = True,
) -> Variable:
    """A variable for expressions: `session.run(w * 2)` uses the value that `w` has by then."""
    made = ExpressionVariable(array, dtype=dtype, trainable=trainable, name=name)
    made.path = "/".join([*current_origin().scope, made.name])
    return made


def constant(array: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """A copy of `array`, for use in expressions."""
    return convert_to_tensor(array, dtype)
