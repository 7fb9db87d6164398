"""Each operator of DLPrimitives as layers and ops."""

import math
from collections.abc import Callable
from typing import Any

from ceras import layers, ops
from ceras.interop.dlprimitives import images
from ceras.interop.dlprimitives.layers import Parameter, UnbiasedBatchNormalization
from ceras.interop.dlprimitives.wiring import Flow, Step
from ceras.session import Tensor

_MERGES = {"sum": layers.Add, "prod": layers.Multiply, "max": layers.Maximum}
_PARAMETER_DTYPES = {"float": "float32", "float32": "float32", "int": "int32", "int32": "int32"}


def _flattened(x: Flow, name: str) -> Flow:
    # With "channels_first", the layer would move the channels before it flattens.
    return x.laid_out(False).then(layers.Flatten("channels_last", name=name))


def _inner_product(step: Step) -> Flow:
    x = step.input()
    x = x if len(x.shape) == 2 else _flattened(x, step.part("flatten"))
    step.check_size("inputs", x.shape[1])
    options = images.product_options(step, x.shape[1])
    return step.weighted(x, layers.Dense, step.options.integer("outputs"), **options)


def _batch_norm(step: Step) -> Flow:
    x, options = step.input(), step.options
    axis = x.axis(1)
    step.check_size("features", x.shape[1])
    if not 0 <= (momentum := options.number("momentum", 0.1)) <= 1:
        raise ValueError(f"`momentum` is {momentum}. Give a number from 0 to 1.")
    is_affine, is_fixed = (
        "gamma" in step.operator.parameters,
        options.flag("use_global_stats", False),
    )
    return step.weighted(
        x,
        UnbiasedBatchNormalization,
        *(axis, 1 - momentum, options.number("eps", 1e-5), is_affine, is_affine),
        use_global_stats=is_fixed if is_fixed or step.operator.is_frozen else None,
    )


def _parameter(step: Step) -> Flow:
    step.exactly(0)
    shape = step.options.integers("shape", least=1)
    dtype = _PARAMETER_DTYPES[step.options.choice("dtype", _PARAMETER_DTYPES, "float")]
    is_learned = step.options.flag("is_trainable", True) and dtype == "float32"
    return step.weighted(step.wiring.anchor, Parameter, shape, dtype, is_learned)


def _activation(step: Step) -> Flow:
    return step.input().then(layers.Activation(step.activation(), name=step.name))


def _threshold(step: Step) -> Flow:
    threshold = step.options.number("threshold", 0)
    return step.input().then(lambda x: ops.cast(ops.greater(x, threshold), x.dtype))


def _hardtanh(step: Step) -> Flow:
    low, high = step.options.number("min_val", -1), step.options.number("max_val", 1)
    if low > high:
        raise ValueError(f"`min_val` is {low} and `max_val` is {high}. Make the first the smaller.")
    return step.input().then(lambda x: ops.clip(x, low, high))


def _softmax(step: Step) -> Flow:
    x = step.input(2, 3)
    if step.options.flag("log", False):
        return x.then(lambda x: ops.log_softmax(x, 1))
    return x.then(layers.Softmax(1, name=step.name))


def _in_one_layout(flows: list[Flow]) -> list[Flow]:
    is_last = any(x.is_last for x in flows) and all(len(x.shape) == 4 for x in flows)
    return [x.laid_out(is_last) for x in flows]


def _operand(x: Flow, factor: float, rank: int) -> Flow:
    """Merging layers broadcast from the front, and DLPrimitives from the back."""
    while len(x.shape) < rank:
        x = x.then(lambda x: ops.expand_dims(x, 0))
    return x if factor == 1 else x.then(lambda x: ops.multiply(x, factor))


def _elementwise(step: Step) -> Flow:
    flows, options = step.exactly(2), step.options
    rank = max(len(x.shape) for x in flows)
    first, second = _in_one_layout(
        [_operand(x, options.number(key, 1), rank) for x, key in zip(flows, ("coef1", "coef2"))]
    )
    if any(a != b and 1 not in (a, b) for a, b in zip(first.shape, second.shape)):
        raise ValueError("Shape mismatch: on each axis, the sizes must be equal or one must be 1.")
    y = first.merged(_MERGES[options.choice("operation", _MERGES, "sum")](name=step.name), second)
    activation = step.activation()
    return y.then(layers.Activation(activation, name=step.part(activation))) if activation else y


def _concat(step: Step) -> Flow:
    first, *others = _in_one_layout(step.inputs or step.exactly(1))
    dim = step.options.integer("dim", 1, least=0)
    if len({(len(x.shape), x.shape[:dim], x.shape[dim + 1 :]) for x in step.inputs}) > 1:
        raise ValueError(f"Shape mismatch: the sizes must be equal on every axis but {dim}.")
    return first.merged(layers.Concatenate(first.axis(dim), name=step.name), *others)


def _slice(step: Step) -> Flow:
    x, options = step.input(), step.options
    axis = x.axis(dim := options.integer("dim", 1, least=0))
    begin, end = options.integer("begin", 0, least=0), options.integer("end", -1, least=-1)
    if not begin < (x.shape[dim] if end == -1 else end) <= x.shape[dim]:
        raise ValueError(
            f"Shape mismatch: `begin` is {begin} and `end` is {end}. Give a range within the "
            f"{x.shape[dim]} entries of axis {dim}."
        )
    return x.then(lambda x: x[(*(slice(None),) * axis, slice(begin, None if end == -1 else end))])


def _reshaped(step: Step, shape: list[int]) -> Flow:
    x = step.input().laid_out(False)
    if shape[0] == x.shape[0]:
        return x.then(layers.Reshape(shape[1:], name=step.name))
    return x.then(lambda x: ops.reshape(x, (-1, *shape[1:])))


def _reshape(step: Step) -> Flow:
    old, dims = step.input().shape, step.options.integers("dims", least=-1)
    shape = [old[n] if size == 0 and n < len(old) else size for n, size in enumerate(dims)]
    if shape.count(-1) == 1 and 0 not in shape:
        shape[shape.index(-1)] = math.prod(old) // -math.prod(shape)
    if min(shape) < 1 or math.prod(shape) != math.prod(old):
        raise ValueError(
            f"Shape mismatch: the `dims` {dims} do not hold {math.prod(old)} numbers. Correct "
            "them: 0 keeps a size, and one -1 stands for the rest."
        )
    return _reshaped(step, shape)


def _squeeze(step: Step) -> Flow:
    x, dims = step.input().laid_out(False), step.options.integers("dims", [])
    axes = set(map(x.axis, dims))
    if step.options.flag("all", False):
        if dims:
            raise ValueError("Give either `all` or `dims`.")
        axes = {axis for axis, size in enumerate(x.shape) if size == 1}
    if any(x.shape[axis] != 1 for axis in axes):
        raise ValueError(f"Shape mismatch: the `dims` are {dims}. List only axes of size 1.")
    return _reshaped(step, [size for axis, size in enumerate(x.shape) if axis not in axes] or [1])


def _reduction(step: Step) -> Flow:
    x, options = step.input().laid_out(False), step.options
    method = options.choice("method", ("sum", "sumsq", "abssum", "mean"), "sum")
    scale, keeps = options.number("output_scale", 1), options.flag("keep_dim", True)
    if "dims" in options and "start_axis" in options:
        raise ValueError("Give either `dims` or `start_axis`.")
    start = x.axis(options.integer("start_axis", 0, least=-len(x.shape)))
    axes = sorted(set(map(x.axis, options.integers("dims", range(start, len(x.shape))))))

    def reduce(x: Tensor) -> Any:
        x = ops.square(x) if method == "sumsq" else ops.abs(x) if method == "abssum" else x
        y = (ops.mean if method == "mean" else ops.sum)(x, axes, keeps)
        y = y if scale == 1 else ops.multiply(y, scale)
        return y if y.ndim else ops.reshape(y, (1,))

    return x.then(reduce)


def _reduced(losses: Flow, how: str) -> Flow:
    total = ops.mean if how == "mean" else ops.sum
    return losses if how == "none" else losses.then(lambda x: ops.reshape(total(x), (1,)))


def _reduced_by_option(step: Step, losses: Flow) -> Flow:
    return _reduced(losses, step.options.choice("reduce", ("none", "sum", "mean"), "mean"))


def _scores_and_labels(step: Step) -> tuple[Flow, Flow]:
    scores, labels = (x.laid_out(False) for x in step.exactly(2))
    if len(scores.shape) != 2 or not scores.shape[0] == labels.shape[0] == math.prod(labels.shape):
        raise ValueError(
            "Shape mismatch: it takes scores of shape (batch, classes), then a label for each row."
        )
    return scores, labels.then(lambda x: ops.reshape(ops.cast(x, "int32"), (-1,)))


def _softmax_with_loss(step: Step) -> Flow:
    scores, labels = _scores_and_labels(step)
    losses = labels.then(lambda y, x: ops.sparse_categorical_crossentropy(y, x, True), scores)
    return _reduced(losses, "mean")


def _nll_loss(step: Step) -> Flow:
    scores, labels = _scores_and_labels(step)
    chosen = labels.then(lambda x: ops.one_hot(x, scores.shape[1], dtype="bool"))
    losses = chosen.then(lambda mask, x: ops.sum(ops.where(mask, ops.negative(x), 0), 1), scores)
    return _reduced_by_option(step, losses)


def _mse_loss(step: Step) -> Flow:
    first, second = _in_one_layout(step.exactly(2))
    if first.shape != second.shape:
        raise ValueError("Shape mismatch: give it two tensors of one shape.")
    errors = first.then(lambda a, b: ops.square(ops.subtract(a, b)), second)
    return _reduced_by_option(step, errors)


OPERATORS: dict[str, Callable[[Step], Flow]] = {
    "Abs": lambda step: step.input().then(ops.abs),
    "Activation": _activation,
    "BatchNorm": _batch_norm,
    "Concat": _concat,
    "Convolution2D": images.convolution,
    "Elementwise": _elementwise,
    "Flatten": lambda step: _flattened(step.input(), step.name),
    "GlobalPooling": images.global_pooling,
    "Hardtanh": _hardtanh,
    "InnerProduct": _inner_product,
    "Interpolation": images.interpolation,
    "MSELoss": _mse_loss,
    "NLLLoss": _nll_loss,
    "Parameter": _parameter,
    "Pooling2D": images.pooling,
    "Reduction": _reduction,
    "Reshape": _reshape,
    "Slice": _slice,
    "Softmax": _softmax,
    "SoftmaxWithLoss": _softmax_with_loss,
    "Squeeze": _squeeze,
    "Threshold": _threshold,
    "TransposedConvolution2D": images.transposed_convolution,
}
