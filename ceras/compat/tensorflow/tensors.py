"""Making tensors, and the methods that TensorFlow's have."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ceras import ops
from ceras.common import dtypes
from ceras.compat.tensorflow.dtypes import DTYPES
from ceras.compat.tensorflow.namespace import serve, served
from ceras.compat.tensorflow.shapes import TensorShape, known_as
from ceras.data import TensorSpec
from ceras.data.dataset.elements import HostTensor, as_leaf
from ceras.graph.shapes import as_shape
from ceras.layers.base import calling
from ceras.session import SymbolicTensor, Tensor, Variable
from ceras.session.tensor_base import TensorBase


def on_host(value: Any) -> HostTensor:
    """What a dataset would make of it. Text lives only in this form."""
    return as_leaf(value).view(HostTensor)


def is_text(value: Any) -> bool:
    while isinstance(value, (list, tuple)) and value:
        value = value[0]
    if isinstance(value, TensorBase) or not hasattr(value, "__array__"):
        return isinstance(value, (str, bytes))
    return dtypes.is_text(np.asarray(value))


def as_tensor(value: Any) -> Any:
    """Something with a shape and a dtype."""
    return value if isinstance(value, TensorBase) else convert_to_tensor(value)


@served("tf")
def convert_to_tensor(value: Any, dtype: Any = None, dtype_hint: Any = None) -> Any:
    if is_text(value) or (dtype == "string" and np.size(value) == 0):
        if dtype is not None and dtype != "string":
            raise TypeError(f"Text cannot become {dtype}. Use `tf.strings.to_number`.")
        return on_host(value)
    if dtype == "string":
        raise TypeError("Numbers cannot become text. Use `tf.strings.as_string`.")
    if dtype is None and dtype_hint is not None and not hasattr(value, "dtype"):
        fits = "float" in str(dtype_hint) or np.asarray(value).dtype.kind != "f"
        dtype = dtype_hint if fits else None
    return ops.convert_to_tensor(value, dtype)


@served("tf")
def constant(value: Any, dtype: Any = None, shape: Any = None) -> Any:
    tensor = convert_to_tensor(value, dtype)
    if shape is None:
        return tensor
    if tensor.size != 1:
        return tensor.reshape(as_shape(shape))
    if isinstance(tensor, HostTensor):
        return on_host(np.broadcast_to(tensor.reshape(()), as_shape(shape)))
    return ops.broadcast_to(tensor.reshape(()), shape)


@served("tf")
def ensure_shape(x: Any, shape: Any) -> Any:
    if not TensorShape(x.shape).is_compatible_with(shape):
        raise ValueError(
            f"A tensor of shape {x.shape} was declared to have shape {TensorShape(shape)}. Resize "
            "or reshape it, or declare None for a size that varies."
        )
    return x


def kind_of(*classes: type) -> type:
    """A metaclass, for a class of TensorFlow whose instances are those of `classes`."""
    return type("Kind", (type,), {"__instancecheck__": lambda _, x: isinstance(x, classes)})


def _changed_property(owner: Any, name: str, change: Callable[[Any], Any]) -> None:
    original = getattr(owner, name)
    setattr(owner, name, property(lambda x: change(original.__get__(x)), original.__set__))


def _with_scalars(as_array: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def numpy(tensor: Tensor) -> Any:
        """The values, as a new NumPy array or a NumPy scalar."""
        return as_array(tensor)[()]

    return numpy


def _set_shape(spec: TensorSpec, shape: Any) -> None:
    vars(spec)["shape"] = shape


@functools.cache
def add_tensorflow_methods() -> None:
    owner: Any
    for owner in (Tensor, Variable, SymbolicTensor):
        _changed_property(owner, "dtype", DTYPES.__getitem__)
    for owner in (Tensor, Variable, SymbolicTensor, HostTensor):
        _changed_property(owner, "shape", known_as)
        owner.get_shape = lambda x: x.shape
        owner.set_shape = lambda x, shape: (ensure_shape(x, shape), None)[1]
    for owner, name, method in (
        (Tensor, "numpy", _with_scalars(Tensor.numpy)),
        (TensorSpec, "shape", property(lambda spec: TensorShape(vars(spec)["shape"]), _set_shape)),
        (Variable, "read_value", lambda variable: variable.value),
        # `build` and `compute_output_shape` get their arguments from this.
        (calling, "public_shape", TensorShape),
    ):
        setattr(owner, name, method)


serve(
    "tf",
    __version__="2.12.0",
    newaxis=None,
    Tensor=kind_of(Tensor, HostTensor)("Tensor", (), {}),
    TensorSpec=TensorSpec,
    is_tensor=lambda x: isinstance(x, (TensorBase, HostTensor)),
    identity=lambda input: on_host(input) if is_text(input) else ops.copy(input),
)
serve("tf.version", VERSION="2.12.0")
serve(
    "tf tf.dtypes",
    cast=lambda x, dtype: convert_to_tensor(x, dtype),
    saturate_cast=lambda value, dtype: ops.saturate_cast(value, dtype),
)
