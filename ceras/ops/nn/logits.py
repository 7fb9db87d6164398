"""The logits behind probabilities, which a cross-entropy takes in their place.

As in Keras on TensorFlow, the very tensor that a softmax or a sigmoid returns carries its logits,
and every cross-entropy uses them, whatever its kind, its axis and its `from_logits`. A tensor made
from that one, even by a cast, does not carry them.
"""

import warnings
from typing import TypeVar

from ceras.graph import composites
from ceras.graph.node import Node
from ceras.ops.nn.precision import float_node
from ceras.session import Tensor
from ceras.session.scopes import is_tracing

Result = TypeVar("Result")


def with_logits(probabilities: Node, logits: Node) -> Tensor:
    result = Tensor(probabilities)
    result._keras_logits = Tensor(logits)
    return result


def without_logits(probabilities: Tensor) -> Tensor:
    """The same values, which a cross-entropy takes as they are."""
    return probabilities if probabilities._keras_logits is None else Tensor(probabilities._read())


def as_in_tensorflow(result: Result, activation: str) -> Result:
    """What `tf.nn` returns shows its logits only in a trace, and only to its own kind of loss."""
    if isinstance(result, Tensor):
        result._logits_serve = activation
        if not is_tracing():
            result._keras_logits = None
    return result


def _carried(output: object, activation: str) -> Tensor | None:
    serves = isinstance(output, Tensor) and output._logits_serve in (None, activation)
    return getattr(output, "_keras_logits", None) if serves else None


def warn_unless_logits(output: object, activation: str, axis: int = -1) -> None:
    """For an `output` that came with `from_logits=True`."""
    is_activated = _carried(output, activation) is not None or (
        isinstance(output, Tensor) and composites.logits_of(output._read(), activation, axis)
    )
    if is_activated:
        warnings.warn(
            "A cross-entropy received `from_logits=True`, but its predictions were produced by a "
            "Softmax or Sigmoid activation, so they are not logits. Remove the activation, or "
            "`from_logits=True`.",
            stacklevel=2,
        )


def logits_for(output: object, from_logits: bool, activation: str, axis: int = -1) -> Node | None:
    """What the cross-entropy that belongs to `activation` takes as logits, if anything."""
    if from_logits:
        warn_unless_logits(output, activation, axis)
    if (carried := _carried(output, activation)) is not None:
        return float_node(carried)
    node = float_node(output)
    # Seeing through a cast gives the same loss, but one that stays exact where it saturates.
    return node if from_logits else composites.logits_of(node, activation, axis)
