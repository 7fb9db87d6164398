"""Cross-entropies, and the peak signal-to-noise ratio.

Probabilities that come straight from `softmax` or `sigmoid` give way to their logits, so the loss
and its gradient stay exact when they saturate. Others are clipped away from 0 and 1.
"""

import math
from typing import Any

from ceras.common.settings import settings
from ceras.graph import composites, views
from ceras.graph.casts import cast
from ceras.graph.elementwise import add, apply, div, mul, neg, sub, where
from ceras.graph.node import Node
from ceras.graph.reductions import mean, reduce
from ceras.graph.shapes import normalize_axis, shapes_differ, with_size
from ceras.graph.views import iota
from ceras.ops.nn.activations import softplus_excess
from ceras.ops.nn.logits import logits_for
from ceras.ops.nn.precision import float_node, widened
from ceras.session import Tensor, as_ids, as_node, as_operand, operation
from ceras.session.engine import check_ids


def _pair(target: Any, output: Any, advice: str = "") -> tuple[Node, Node]:
    """The target in full precision, and the output as floats."""
    target, output = as_node(target), float_node(output)
    if shapes_differ(target.shape, output.shape):
        raise ValueError(
            f"The target has shape {target.shape} and the output {output.shape}, but they must "
            f"be equal.{advice}"
        )
    return cast(target, widened(output).dtype), output


def _clipped(probabilities: Node) -> Node:
    return apply("min", apply("max", probabilities, settings.epsilon), 1 - settings.epsilon)


def _shares(x: Node, axis: int) -> Node:
    return div(x, reduce("add", x, axis, keepdims=True))


@operation
def binary_crossentropy(target: Any, output: Any, from_logits: bool = False) -> Tensor:
    """`-target * log(output) - (1 - target) * log(1 - output)` for each element."""
    logits = logits_for(output, from_logits, "sigmoid")
    target, output = _pair(target, output)
    if logits is not None:
        logits = widened(logits)
        loss = add(sub(apply("max", logits, 0), mul(logits, target)), softplus_excess(logits))
    else:
        chance = _clipped(widened(output))
        if_false = mul(sub(target, 1), apply("log", sub(1, chance)))
        loss = sub(if_false, mul(target, apply("log", chance)))
    return Tensor(cast(loss, output.dtype))


@operation
def categorical_crossentropy(
    target: Any, output: Any, from_logits: bool = False, axis: int = -1
) -> Tensor:
    """`-sum(target * log(output))` over the class `axis`."""
    advice = " For integer labels, use `sparse_categorical_crossentropy`."
    logits = logits_for(output, from_logits, "softmax", axis)
    target, output = _pair(target, output, advice)
    if logits is not None:
        logs = composites.log_softmax(widened(logits), axis)
    else:
        logs = apply("log", _clipped(_shares(widened(output), axis)))
    return Tensor(cast(neg(reduce("add", mul(target, logs), axis)), output.dtype))


@operation
def sparse_categorical_crossentropy(
    target: Any, output: Any, from_logits: bool = False, axis: int = -1
) -> Tensor:
    """`-log(output)` at the class that `target` names. A label out of range is an error.

    `target` has the output's shape without the class `axis`, or with a size of 1 there.
    """
    logits = logits_for(output, from_logits, "softmax", axis)
    labels, output = as_ids(target), float_node(output)
    axis = normalize_axis(axis, output.rank)
    classes, wanted = output.shape[axis], output.shape[:axis] + output.shape[axis + 1 :]
    column = with_size(output.shape, axis, 1)
    if all(shapes_differ(labels.shape, shape) for shape in (wanted, column, (*wanted, 1))):
        raise ValueError(
            f"An output of shape {output.shape} needs labels of shape {wanted}, but got "
            f"{labels.shape}. For one-hot targets, use `categorical_crossentropy`."
        )
    advice = f"The output has {classes} classes: number the labels from 0, or add output units."
    check_ids(labels, classes, "The label", advice)
    is_label = apply("eq", iota(output.shape, axis), views.reshape(labels, column))
    if logits is not None:
        logs = composites.log_softmax(widened(logits), axis)
    else:
        # Unlike with one-hot targets, Keras on TensorFlow clips first.
        logs = apply("log", _shares(_clipped(widened(output)), axis))
    return Tensor(cast(neg(reduce("add", where(is_label, logs, 0), axis)), output.dtype))


@operation
def psnr(x1: Any, x2: Any, max_val: Any) -> Tensor:
    """The peak signal-to-noise ratio in decibels, over all elements, for a range of `max_val`."""
    first, second = _pair(x1, x2)
    error, peak = sub(first, second), as_operand(max_val)
    ratio = div(div(mean(mul(error, error)), peak), peak)
    return Tensor(cast(mul(apply("log", ratio), -10 / math.log(10)), second.dtype))
