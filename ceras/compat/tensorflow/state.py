"""`tf.Variable` and `tf.Module`."""

import enum
import functools
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self

from ceras import session
from ceras.common import tree
from ceras.common.naming import path_to, snake_case
from ceras.common.tracking import Trackable, unique
from ceras.compat.tensorflow.namespace import serve, served
from ceras.compat.tensorflow.tensors import kind_of
from ceras.layers.base.state import LayerState


@served("tf")
class VariableAggregation(enum.StrEnum):
    NONE = "none"
    SUM = "sum"
    MEAN = "mean"
    ONLY_FIRST_REPLICA = "only_first_replica"


def _new_variable(
    cls: type,
    initial_value: Any = None,
    trainable: bool | None = None,
    *,
    name: str | None = None,
    dtype: Any = None,
    constraint: Any = None,
    aggregation: str = "none",
    shape: Any = None,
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


def parts_of(owner: Any) -> Iterator[tuple[str, Any]]:
    """What an object's attributes hold, in the order of their names, each with its path."""
    for name, value in sorted(vars(owner).items()):
        for place, leaf in enumerate(tree.flatten(value)):
            yield f"{name}/{place}" if tree.is_nested(value) else name, leaf


@functools.cache
def _let_layers_train_modules() -> None:
    own_weights = LayerState._own_weights

    def with_modules(layer: LayerState) -> list[session.Variable]:
        return own_weights(layer) + [x for part in layer._tracked(Module) for x in part.variables]

    LayerState._own_weights = with_modules  # type: ignore[method-assign,assignment]


@served("tf")
class Module(Trackable):
    """Finds the variables in its attributes, in TensorFlow's order."""

    _name: str | None = None

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        _let_layers_train_modules()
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
    def with_name_scope(method: Any) -> Any:
        return method

    def _contents(self, seen: set[int]) -> Iterator[Any]:
        """Its own variables and parts, and then those of each part."""
        kinds = session.Variable, Module, LayerState
        own = unique(x for _, x in parts_of(self) if isinstance(x, kinds) and id(x) not in seen)
        seen.update(map(id, own))
        yield from own
        for part in own:
            if isinstance(part, Module):
                yield from part._contents(seen)
            elif isinstance(part, LayerState):
                yield from part.weights

    @property
    def variables(self) -> tuple[session.Variable, ...]:
        found = unique(self._contents({id(self)}))
        return tuple(x for x in found if isinstance(x, session.Variable))

    @property
    def trainable_variables(self) -> tuple[session.Variable, ...]:
        return tuple(x for x in self.variables if x.trainable)

    @property
    def non_trainable_variables(self) -> tuple[session.Variable, ...]:
        return tuple(x for x in self.variables if not x.trainable)

    @property
    def submodules(self) -> tuple[Any, ...]:
        return tuple(x for x in self._contents({id(self)}) if not isinstance(x, session.Variable))


serve("tf", name_scope=lambda name: nullcontext(name), init_scope=lambda: session.outside_traces())
