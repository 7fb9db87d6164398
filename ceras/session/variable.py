"""State that training changes."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ceras.common import configs, dtypes, registry
from ceras.common.hooks import hooks, supplied_members
from ceras.common.naming import auto_name, path_to
from ceras.common.tracking import Trackable
from ceras.common.types import DTypeLike, ShapeLike
from ceras.common.weak import WeakValues
from ceras.common.wording import brief
from ceras.graph import casts
from ceras.graph.node import Node
from ceras.graph.shapes import UNKNOWN, Shape, as_shape, shapes_differ
from ceras.graph.sizes import pinned
from ceras.session.engine import engine
from ceras.session.scopes import Freezable, changed_context, context, outside_traces
from ceras.session.storage import FEWEST_POSTPONED, Cell, PostponedValue, Value, is_lazy
from ceras.session.tensor import Tensor, as_node
from ceras.session.tensor_base import TensorBase, TensorLike
from ceras.session.tensor_shape import TensorShape

_AGGREGATIONS = (None, "none", "mean", "sum", "only_first_replica")
_SYNCHRONIZATIONS = (None, "none", "on_read", "on_write", "auto")

variables: WeakValues[int, Variable] = WeakValues()
"""Every variable, by the identity of its cell."""


cell_of: Callable[[Variable], Cell] = operator.attrgetter("_cell")


def _can_wait(initializer: object, shape: Shape) -> bool:
    is_maker = callable(initializer) or isinstance(initializer, (str, Tensor))
    return is_maker and UNKNOWN not in shape and math.prod(shape) >= FEWEST_POSTPONED


def _computed(node: Node) -> np.ndarray:
    with outside_traces():
        return engine.evaluate([node], any_size=True)[0].on_host()


def _function_of_a_weight(role: str, doc: str) -> property:
    """A property that is checked as it is set, since its first call comes much later."""

    def assign(variable: Variable, identifier: object) -> None:
        # Scripts write `uses_l2 and L2()`, so False means none too.
        vars(variable)[role] = configs.resolve_callable(identifier or None, f"{role}s", f"a {role}")

    return property(lambda variable: vars(variable).get(role), assign, doc=doc)


@supplied_members("read_value")
class Variable(TensorBase[Tensor], Freezable, Trackable):
    """A tensor whose value can be replaced, such as a weight of a layer.

    Args:
        initializer: The first value; or an initializer or its name, which needs `shape`.
        shape: The shape, when `initializer` is not a value.
        dtype: By default, the value's dtype or `floatx`.
        trainable: Whether gradient tapes watch it and `fit` updates it.
        autocast: Whether a layer reads it in the layer's compute dtype.
        aggregation: How the replicas of a distributed run combine it: `"none"`, `"mean"`, `"sum"`
            or `"only_first_replica"`.
        synchronization: When they do: `"auto"`, `"none"`, `"on_read"` or `"on_write"`.
        name: A name without `/`.

    Example:
        >>> total = ceras.Variable([1.0, 2.0])
        >>> print(total.assign_add([10.0, 10.0]))
        [11. 12.]
    """

    regularizer = _function_of_a_weight(
        "regularizer", "What gives its penalty in a layer's `losses`. Set a callable or a name."
    )
    constraint = _function_of_a_weight(
        "constraint", "What an optimizer applies to it after an update. Set a callable or a name."
    )
    overwrite_with_gradient = False

    def __init__(
        self,
        initializer: TensorLike | str | Callable[..., Any],
        shape: ShapeLike | None = None,
        dtype: DTypeLike | None = None,
        trainable: bool = True,
        autocast: bool = True,
        aggregation: str | None = "none",
        synchronization: str | None = "auto",
        name: str | None = None,
    ) -> None:
        self.name = name or auto_name("variable")
        if not isinstance(self.name, str) or "/" in self.name:
            raise ValueError(
                f"A variable's name must be a string without '/', but got {brief(name)}."
            )
        self.path = path_to(self.name)
        if aggregation not in _AGGREGATIONS or synchronization not in _SYNCHRONIZATIONS:
            raise ValueError(
                f"`aggregation` must be one of {_AGGREGATIONS} and `synchronization` one of "
                f"{_SYNCHRONIZATIONS}, but got {brief(aggregation)} and {brief(synchronization)}."
            )
        self.aggregation, self.synchronization = aggregation or "none", synchronization or "none"
        self._autocast = autocast
        self._is_learnable = bool(trainable)
        """Whether unfreezing its layer makes it trainable."""
        if isinstance(initializer, Tensor) and shape is None:
            shape, dtype = initializer.shape, dtype or initializer.dtype
        shape = None if shape is None else tuple(map(pinned, as_shape(shape)))
        if context.on_postponed and shape is not None and _can_wait(initializer, shape):
            dtype = dtypes.standardize_dtype(dtype)
            make = functools.partial(self._first_value, initializer, shape, dtype)
            self._cell = Cell(PostponedValue(shape, dtype, lambda: make().on_host()))
            context.on_postponed(self)
        else:
            self._cell = Cell(self._first_value(initializer, shape, dtype))
        self._set_trainable(bool(trainable))
        variables[self._cell.identity] = self

    def _first_value(
        self,
        initializer: TensorLike | str | Callable[..., Any],
        shape: Shape | None,
        dtype: DTypeLike | None,
    ) -> Value:
        with outside_traces():
            node = self._first_node(initializer, shape, dtype)
        is_unmade = is_lazy(node) or type(node.payload) is PostponedValue
        if hooks.expects_pretrained and is_unmade and node.size >= FEWEST_POSTPONED:
            return PostponedValue(node.shape, node.dtype, functools.partial(_computed, node))
        return Value(node.shape, node.dtype, _computed(node))

    def _first_node(self, initializer: Any, shape: Shape | None, dtype: DTypeLike | None) -> Node:
        if isinstance(initializer, str):
            initializer = registry.lookup(initializer, "initializers")
        if callable(initializer):
            if shape is None or UNKNOWN in shape:
                raise ValueError(
                    f"The variable {self.name!r} needs a shape with every size known, but got "
                    f"{shape}. Give the input's size on that axis."
                )
            dtype = dtypes.standardize_dtype(dtype)
            initialize = initializer() if isinstance(initializer, type) else initializer
            initializer = initialize(shape, dtype=dtype)
        node = as_node(initializer, dtype)
        if shape is not None and shapes_differ(shape, node.shape):
            raise ValueError(
                f"The variable {self.name!r} has shape {shape}, but its first value has shape "
                f"{node.shape}. Make them agree."
            )
        return node

    def _set_trainable(self, value: bool) -> None:
        self._trainable = self._cell.trainable = value

    @property
    def shape(self) -> Shape:
        """The size of each axis, as a tuple. No assignment can change it."""
        return TensorShape(self._cell.shape)

    @property
    def dtype(self) -> str:
        """The name of its dtype.

        With `autocast`, a float variable has the compute dtype of the layer that is being called.
        """
        stored = self._cell.dtype
        dtype = (self._autocast and dtypes.is_float(stored) and context.compute_dtype) or stored
        return hooks.wrap_dtype(dtype) if hooks.wrap_dtype else dtype

    def __node__(self) -> Node:
        return casts.cast(engine.read(self._cell), self.dtype)

    @property
    def value(self) -> Tensor:
        """The present value, which later assignments leave unchanged."""
        return Tensor(self.__node__())

    def numpy(self) -> np.ndarray:
        """The present value, as a new NumPy array."""
        return self.value.numpy()

    def assign(self, value: TensorLike) -> Tensor:
        """Gives the variable a new `value` of the same shape, and returns that value."""
        node = as_node(value, self._cell.dtype)
        if shapes_differ(node.shape, self.shape):
            raise ValueError(
                f"Cannot assign a value of shape {node.shape} to the variable {self.path!r} of "
                f"shape {self.shape}. The shapes must be equal."
            )
        engine.write(self._cell, node)
        return self.value

    def assign_add(self, value: TensorLike) -> Tensor:
        """Adds `value` to the variable, and returns its new value."""
        with changed_context(compute_dtype=None):
            return self.assign(self.value + value)

    def assign_sub(self, value: TensorLike) -> Tensor:
        """Subtracts `value` from the variable, and returns its new value."""
        with changed_context(compute_dtype=None):
            return self.assign(self.value - value)

    def __repr__(self) -> str:
        value = "" if context.scope else f", value={self.numpy()}"
        return f"<Variable path={self.path}, shape={self.shape}, dtype={self.dtype}{value}>"

    def __getstate__(self) -> dict[str, Any]:
        engine.compute([])
        return vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        variables.setdefault(self._cell.identity, self)
