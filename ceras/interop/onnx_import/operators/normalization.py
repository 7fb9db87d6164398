"""Normalisation. Statistics are computed in 32 bits, whatever `stash_type` asks for."""

from collections.abc import Iterable

from ceras import ops
from ceras.graph import composites
from ceras.graph.shapes import normalize_axis, with_size
from ceras.interop.onnx_import.operators.layout import Layout
from ceras.interop.onnx_import.operators.reductions import widened
from ceras.interop.onnx_import.operators.table import Context, operator
from ceras.session import Tensor, as_node


def _standardized(x: Tensor, axes: Iterable[int], epsilon: float) -> list[Tensor]:
    """With the mean and the variance."""
    return [*map(Tensor, composites.standardize(as_node(x), tuple(axes), epsilon))]


def _scaled(y: Tensor, scale: Tensor, bias: Tensor, dtype: str, axis: int = 1) -> Tensor:
    shape = with_size((1,) * y.ndim, axis, y.shape[axis])
    return ops.cast(y * ops.reshape(scale, shape) + ops.reshape(bias, shape), dtype)


@operator("BatchNormalization", has_effects=True)
def batch_normalization(
    x: Tensor,
    scale: Tensor,
    bias: Tensor,
    mean: Tensor,
    variance: Tensor,
    /,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    spatial: int = 1,
    training_mode: int = 0,
    context: Context,
) -> tuple[Tensor, ...]:
    """The call's `training` takes the place of `training_mode`. A frozen scale freezes it all."""
    if not spatial:
        raise ValueError("`spatial=0` is not supported. Export the model with opset 9 or later.")
    scale_variable, _, *averages = context.variables[1:]
    layout = Layout.of(x)
    x, (axis,) = layout.enter(x), layout.axes(1)
    is_frozen = context.is_frozen or (scale_variable is not None and not scale_variable.trainable)
    if is_frozen or not context.training:
        y = ops.batch_normalization(x, mean, variance, axis, bias, scale, epsilon)
        return layout.leave(y), mean, variance, mean, variance
    y, *moments = _standardized(x, [other for other in range(x.ndim) if other != axis], epsilon)
    moments = [ops.ravel(moment) for moment in moments]
    moved = []
    for old, moment, variable in zip((mean, variance), moments, averages):
        new = widened(old) * momentum + ops.stop_gradient(moment) * (1 - momentum)
        if variable is not None:
            variable.assign(new)
        moved.append(ops.cast(new, old.dtype))
    return layout.leave(_scaled(y, scale, bias, x.dtype, axis)), *moved, *moments


@operator("InstanceNormalization")
def instance_normalization(
    x: Tensor, scale: Tensor, bias: Tensor, /, *, epsilon: float = 1e-5
) -> Tensor:
    layout = Layout.of(x)
    y = _standardized(layout.enter(x), layout.axes(range(2, x.ndim)), epsilon)[0]
    return layout.leave(_scaled(y, scale, bias, x.dtype, *layout.axes(1)))


@operator("GroupNormalization")
def group_normalization(
    x: Tensor,
    scale: Tensor,
    bias: Tensor,
    /,
    *,
    num_groups: int,
    epsilon: float = 1e-5,
    stash_type: int = 1,
    context: Context,
) -> Tensor:
    groups = ops.reshape(x, (x.shape[0], num_groups, x.shape[1] // num_groups, *x.shape[2:]))
    y = _standardized(groups, range(2, groups.ndim), epsilon)[0]
    if context.opset < 21:  # Until then, a group had one scale.
        return ops.reshape(_scaled(y, scale, bias, x.dtype), x.shape)
    return _scaled(ops.reshape(y, x.shape), scale, bias, x.dtype)


@operator("LayerNormalization")
def layer_normalization(
    x: Tensor,
    scale: Tensor,
    bias: Tensor | None = None,
    /,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> tuple[Tensor, ...]:
    y, mean, variance = _standardized(x, range(normalize_axis(axis, x.ndim), x.ndim), epsilon)
    y = y * scale if bias is None else y * scale + bias
    return ops.cast(y, x.dtype), mean, ops.rsqrt(variance + epsilon)


@operator("RMSNormalization")
def rms_normalization(
    x: Tensor, scale: Tensor, /, *, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> Tensor:
    axes = tuple(range(normalize_axis(axis, x.ndim), x.ndim))
    return ops.cast(ops.rms_normalization(x, None, axes, epsilon) * scale, scale.dtype)


@operator("MeanVarianceNormalization")
def mean_variance_normalization(
    x: Tensor, /, *, axes: Iterable[int] = (0, 2, 3), epsilon: float = 1e-9
) -> Tensor:
    mean, variance = ops.moments(widened(x), tuple(axes) or None, keepdims=True)
    return ops.cast((x - mean) / (ops.sqrt(variance) + epsilon), x.dtype)


@operator("LpNormalization")
def lp_normalization(x: Tensor, /, *, axis: int = -1, p: int = 2) -> Tensor:
    norm = ops.sum(ops.abs(widened(x)) ** p, axis, keepdims=True) ** (1 / p)
    return ops.cast(ops.divide_no_nan(x, norm), x.dtype)


@operator("LRN")
def local_response_normalization(
    x: Tensor, /, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0
) -> Tensor:
    squares = ops.moveaxis(ops.square(widened(x)), 1, -1)
    padded = ops.pad(squares, [(0, 0)] * (x.ndim - 1) + [((size - 1) // 2, size // 2)])
    means = ops.moveaxis(ops.mean(ops.extract_sequences(padded, size, 1), -1), -1, 1)
    return ops.cast(x / (bias + alpha * means) ** beta, x.dtype)
