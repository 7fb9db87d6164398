"""Tensors, variables, functions and gradients: when something is computed."""

from ceras.session import operators
from ceras.session.function import function
from ceras.session.scopes import is_tracing, outside_traces
from ceras.session.session import get_default_session
from ceras.session.symbolic import SymbolicTensor, operation
from ceras.session.tape import GradientTape, grad
from ceras.session.tensor import Tensor, as_ids, as_node, as_operand, convert_to_tensor
from ceras.session.tensor_base import TensorLike
from ceras.session.variable import Variable

__all__ = [
    "GradientTape",
    "SymbolicTensor",
    "Tensor",
    "TensorLike",
    "Variable",
    "as_ids",
    "as_node",
    "as_operand",
    "convert_to_tensor",
    "function",
    "get_default_session",
    "grad",
    "is_tracing",
    "operation",
    "operators",
    "outside_traces",
]
