"""`tf.Variable` and `tf.Module`."""

import enum
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self

from ceras import session
from ceras.common import tree
from ceras.common.hooks import Function, hooks
from ceras.common.naming import path_to, snake_case
from ceras.common.tracking import Trackable, Tracker, tracked, unique
from ceras.common.types import DTypeLike, ShapeLike
from ceras.compat.tensorflow.namespace import kind_of, serve, served
from ceras.layers import Layer
from ceras.session import TensorLike


@served("tf")
class VariableAggregation(enum.StrEnum):
    NONE = "none"
    SUM = "sum"
    MEAN = "mean"
    ONLY_FIRST_REPLICA = "only_first_replica"


def _new_variable(
    cls: type,
    initial_value: TensorLike | Callable[[], TensorLike] | None = None,
    trainable: bool | None = None,
    *,
    name: str | None = None,
    dtype: DTypeLike | None = None,
    constraint: Function | None = None,
    aggregation: str = "none",
    shape: ShapeLike | None = None,
) -> session.Variable:
    value = initial_value() if callable(initial_value) else initial_value
    if value is None:
        raise ValueError("A variable needs a first value. Give `initial_value`.")
    variable = session.Variable(
        value,
        shape,
        dtype,
        trainable in (None, True),
        autocast=False,
        aggregation=aggregation,
        name=name and name.rpartition("/")[2],
    )
    variable.path, variable.constraint = path_to(name or variable.name), constraint
    return variable


# It makes ceras's own variables, so that the weights of layers are instances too.
serve("tf", Variable=kind_of(session.Variable)("Variable", (), {"__new__": _new_variable}))


def parts_of(owner: object) -> Iterator[tuple[str, Any]]:
    """What an object's attributes hold, in the order of their names, each with its path."""
    for name, value in sorted(vars(owner).items()):
        for place, leaf in enumerate(tree.flatten(value)):
            yield f"{name}/{place}" if tree.is_nested(value) else name, leaf


def _variables_of_modules(layer: Tracker) -> list[session.Variable]:
    return [x for module in tracked(layer, Module) for x in module.variables]


@served("tf")
class Module(Trackable):
    """Finds the variables in its attributes, in TensorFlow's order."""

    _name: str | None = None

    def __new__(cls, *args: object, **kwargs: object) -> Self:
        hooks.held_weights = _variables_of_modules  # Only now, as layers are slower with it.
        return super().__new__(cls)

    def __init__(self, name: str | None = None) -> None:
        self._name = name

    @property
    def name(self) -> str:
        return self._name or snake_case(type(self).__name__)

    @property
    def name_scope(self) -> AbstractContextManager[str]:
        return nullcontext(self.name)

    @staticmethod
    def with_name_scope(method: Function) -> Any:
        return method

    @property
    def variables(self) -> tuple[session.Variable, ...]:
        found = unique(_contents(self, {id(self)}))
        return tuple(x for x in found if isinstance(x, session.Variable))

    @property
    def trainable_variables(self) -> tuple[session.Variable, ...]:
        return tuple(x for x in self.variables if x.trainable)

    @property
    def non_trainable_variables(self) -> tuple[session.Variable, ...]:
        return tuple(x for x in self.variables if not x.trainable)

    @property
    def submodules(self) -> tuple[Any, ...]:
        return tuple(x for x in _contents(self, {id(self)}) if not isinstance(x, session.Variable))


def _contents(module: Module, seen: set[int]) -> Iterator[Any]:
    """Its own variables and parts, and then those of each part."""
    kinds = session.Variable, Module, Layer
    own = unique(x for _, x in parts_of(module) if isinstance(x, kinds) and id(x) not in seen)
    seen.update(map(id, own))
    yield from own
    for part in own:
        if isinstance(part, Module):
            yield from _contents(part, seen)
        elif isinstance(part, Layer):
            yield from part.weights


serve("tf", name_scope=lambda name: nullcontext(name), init_scope=lambda: session.outside_traces())
