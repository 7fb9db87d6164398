"""The recorded calls behind expressions, and their replay as one compiled function."""

from collections.abc import Callable, Sequence
from typing import Any

from ceras.common import tree
from ceras.common.types import Nested
from ceras.session.function import Function
from ceras.session.symbolic import Call, SymbolicTensor, call_of, replay_all
from ceras.session.tensor import convert_to_tensor
from ceras.session.variable import Variable


def is_placeholder(x: Any) -> bool:
    """`Input` gives one too."""
    return isinstance(x, SymbolicTensor) and (not (call := call_of(x)) or call.makes_a_placeholder)


class Recording:
    """All that some expressions are made of. It holds no values."""

    def __init__(self, outputs: Sequence[Any]) -> None:
        self.outputs = list(outputs)
        placeholders: dict[SymbolicTensor, None] = {}
        calls: set[Call] = set()
        waiting = [x for x in outputs if isinstance(x, SymbolicTensor)]
        while waiting:
            if is_placeholder(x := waiting.pop()):
                placeholders[x] = None
            elif (call := call_of(x)) and call not in calls:
                calls.add(call)
                waiting += call.inputs
        self.placeholders = list(placeholders)
        # Updates come last, so that all outputs see the same weights.
        self.calls = sorted(calls, key=lambda call: (call.updates_weights, call.serial))
        self.compiled = Function(self.replay)

    @property
    def variables(self) -> list[Variable]:
        """Those that ops are given, and those of layers and optimizers."""
        found = list(self.outputs)
        for call in self.calls:
            found += tree.flatten((call.args, call.kwargs))
            found += getattr(call.operation, "variables", ())
        return list({id(x): x for x in found if isinstance(x, Variable)}.values())

    def replay(self, inputs: Sequence[Any], training: bool | None = None) -> list[Any]:
        """The outputs for a tensor for each placeholder. Layers train if an optimizer steps."""
        if training is None:
            training = any(call.updates_weights for call in self.calls)

        def make_call(call: Call, value_of: Callable[[SymbolicTensor], Any]) -> Nested:
            is_told = call.is_of_a_layer and call.kwargs.get("training") is None
            return call.replay(value_of, **{"training": training} if is_told else {})

        plain = [x if isinstance(x, SymbolicTensor) else convert_to_tensor(x) for x in self.outputs]
        values = replay_all(self.calls, dict(zip(self.placeholders, inputs)), make_call)
        return [values[x] if isinstance(x, SymbolicTensor) else x for x in plain]


def recording_of(outputs: Sequence[Any]) -> Recording:
    """The same one for the same expressions, for as long as the newest of them lives."""
    made = [call for x in outputs if isinstance(x, SymbolicTensor) and (call := call_of(x))]
    if not made:
        return Recording(outputs)
    newest = max(made, key=lambda call: call.serial)
    return newest.recordings.get(tuple(map(id, outputs)), lambda: Recording(outputs))
