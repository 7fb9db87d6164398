"""The user's handle on a node, and conversions to it."""

from __future__ import annotations

from typing import Any

import numpy as np

from ceras.common import dtypes, tree
from ceras.graph import elementwise, views
from ceras.graph.node import Node, topological
from ceras.graph.shapes import UNKNOWN, Shape
from ceras.session.expression import NO_VALUE
from ceras.session.scopes import context
from ceras.session.session import get_default_session
from ceras.session.storage import Value, data_node
from ceras.session.tensor_like import TensorLike

_session = get_default_session()


class Tensor(TensorLike):
    """An array that never changes, and is computed when it is first read.

    `numpy()`, `float()`, `print` and `if` read it. Make one with `ops.convert_to_tensor`.
    """

    _value: Value | None = None
    """The result of a tensor whose node a gradient tape still needs."""
    _keras_mask: Any = None
    _keras_logits: Tensor | None = None
    """The input of the softmax or sigmoid that returned this tensor. See `ops.nn.logits`."""
    _logits_serve: str | None = None
    """If set, only the cross-entropy of that activation uses them."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._is_traced = context.scope is not None
        if not self._is_traced:
            _session._handles.setdefault(node.identity, self)
            if self._stored() is None:
                _session._lazy[id(self)] = self

    @property
    def shape(self) -> Shape:
        return self._node.shape

    @property
    def dtype(self) -> str:
        return self._node.dtype

    def _read(self) -> Node:
        # In a pending assignment, a tensor that escaped from a trace would fail every later read.
        if self._is_traced and context.scope is None and not self._has_value():
            raise TypeError(NO_VALUE)
        return self._node

    def _stored(self) -> Value | None:
        node = self._node.inputs[0] if self._node.op == "variable" else self._node
        return node.payload if node.op == "data" else self._value

    def _computed(self) -> Value:
        _session._compute([self])
        value = self._stored()
        assert value is not None
        return value

    def numpy(self) -> Any:
        """The values, as a new NumPy array."""
        return np.array(_session._to_host(self._computed()))

    def copy_to_host_async(self) -> None:
        """Starts computing the values and fetching them. A later `numpy()` only waits for that."""
        with _session._lock:
            self._computed().start_download()

    def item(self) -> Any:
        """The one value. While shapes are inferred, one made from an unknown size is unknown."""
        return UNKNOWN if _comes_from_unknown_sizes(self._node) else super().item()

    def tolist(self) -> Any:
        """The values as lists. While shapes are inferred, a tensor of sizes may give unknowns."""
        node = self._node
        if node.rank > 1 or not _comes_from_unknown_sizes(node):
            return super().tolist()
        if node.op == "concatenate":
            return [size for part in node.inputs for size in Tensor(part).tolist()]
        return [UNKNOWN] * len(self) if node.rank else UNKNOWN

    def _has_value(self) -> bool:
        return all(node.op != "parameter" for node in topological([self._node]))

    def __repr__(self) -> str:
        values = f", values={self}" if self._has_value() else ""
        return f"<Tensor shape={self.shape}, dtype={self.dtype}{values}>"

    def __str__(self) -> str:
        return str(self.numpy()) if self._has_value() else repr(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return convert_to_tensor, (self.numpy(), self.dtype)


def _comes_from_unknown_sizes(node: Node) -> bool:
    if context.scope is None:
        return False
    missing = [source for source in topological([node]) if source.op == "parameter"]
    return bool(missing) and all(source.attrs is UNKNOWN for source in missing)


def as_node(x: Any, dtype: Any = None) -> Node:
    """A tensor, a variable, a number, an array, or nested lists of those, as a node."""
    if isinstance(x, TensorLike):
        node = x._read()
    elif x is UNKNOWN:
        node = elementwise.constant(x, "int32")
    elif isinstance(x, (list, tuple)) and any(
        isinstance(leaf, TensorLike) or leaf is UNKNOWN for leaf in tree.flatten(x)
    ):
        rows = [as_node(item, dtype) for item in x]
        node = views.concatenate([views.reshape(row, (1, *row.shape)) for row in rows], 0)
    else:
        is_beside_wide = dtype is None and context.wide_dtypes
        array, name = dtypes.to_host_array(_with_all_digits(x) if is_beside_wide else x, dtype)
        return data_node(Value(array.shape, name, np.array(array, order="C")))
    return node if dtype is None else elementwise.cast(node, dtypes.standardize_dtype(dtype))


def _with_all_digits(data: Any) -> np.ndarray:
    """Data that meets a tensor of 64 bits must not be narrowed on its way there."""
    array = data if isinstance(data, dtypes.ExactArray) else np.asarray(data)
    is_kept = array.dtype.name == "float64" and "float64" in context.wide_dtypes
    return array.view(dtypes.ExactArray) if is_kept or dtypes.is_too_wide(array) else array


def as_ids(x: Any) -> Node:
    """Labels or ids as int32. Those beyond it stay out of range."""
    return elementwise.as_int32(as_node(x, None if isinstance(x, TensorLike) else "int32"))


def as_operand(x: Any) -> elementwise.Operand:
    """Like `as_node`, but a Python number stays one, and takes the other operand's dtype."""
    if isinstance(x, float):
        return float(x)
    return x if isinstance(x, int) or x is UNKNOWN else as_node(x)


def convert_to_tensor(x: Any, dtype: Any = None) -> Tensor:
    if isinstance(x, Tensor) and (dtype is None or dtypes.standardize_dtype(dtype) == x.dtype):
        return x
    return Tensor(as_node(x, dtype))


def borrow(array: np.ndarray, dtype: str) -> Tensor:
    """A tensor on the device that may share `array`, which must not change while it lives."""
    device = _session.device
    with _session._lock:
        buffer = device.borrow(array, dtype)
    return Tensor(data_node(Value(array.shape, dtype, None, device, buffer)))


def to_numpy(structure: Any) -> Any:
    """Reads all the tensors and variables of a nested structure with one plan."""
    tensors = tree.map_structure(
        lambda x: convert_to_tensor(x) if isinstance(x, TensorLike) else x, structure
    )
    _session._compute([x for x in tree.flatten(tensors) if isinstance(x, Tensor)])
    return tree.map_structure(lambda x: x.numpy() if isinstance(x, Tensor) else x, tensors)
