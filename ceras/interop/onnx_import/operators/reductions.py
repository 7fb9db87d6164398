"""Operators that combine the elements along axes."""

from collections.abc import Callable, Sequence

import numpy as np

from ceras import ops
from ceras.common import dtypes
from ceras.graph.composite import WithResult
from ceras.graph.composites import LogSoftmax
from ceras.graph.reductions import neutral_element
from ceras.graph.shapes import normalize_axis
from ceras.interop.onnx_import.operators.layout import Layout
from ceras.interop.onnx_import.operators.shaping import flatten
from ceras.interop.onnx_import.operators.table import Context, Static, enter_all, only, operator
from ceras.session import Tensor, as_node

Function = Callable[..., Tensor]


def widened(x: Tensor) -> Tensor:
    return ops.cast(x, "float32") if dtypes.is_float(x.dtype) else x


def _extreme(kind: str, function: Function) -> Function:
    def reduce(x: Tensor, axes: Sequence[int] | None, keepdims: bool) -> Tensor:
        return function(x, axes, keepdims, None if x.size else neutral_element(kind, x.dtype))

    return reduce


def _log_sum_exp(x: Tensor, axes: Sequence[int] | None, keepdims: bool) -> Tensor:
    return ops.logsumexp(x, axes, keepdims) if x.size else ops.log(ops.sum(x, axes, keepdims))


def _reduction(function: Function) -> Function:
    def reduce(
        x: Tensor, /, axes: Static = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0
    ) -> Tensor:
        chosen = () if axes is None else tuple(np.ravel(axes).tolist())
        over = chosen if chosen or noop_with_empty_axes else None
        layout = Layout.of(x)
        y = layout.leave(function(widened(layout.enter(x)), layout.axes(over), True))
        return ops.cast(y if keepdims else ops.squeeze(y, over), x.dtype)

    return reduce


_REDUCTIONS: dict[str, Function] = {
    "L1": lambda x, *how: ops.sum(ops.abs(x), *how),
    "L2": lambda x, *how: ops.sqrt(ops.sum(x * x, *how)),
    "LogSum": lambda x, *how: ops.log(ops.sum(x, *how)),
    "LogSumExp": _log_sum_exp,
    "Max": _extreme("max", ops.max),
    "Mean": ops.mean,
    "Min": _extreme("min", ops.min),
    "Prod": ops.prod,
    "Sum": ops.sum,
    "SumSquare": lambda x, *how: ops.sum(x * x, *how),
}


def _search(function: Function) -> Function:
    def search(
        x: Tensor, /, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0
    ) -> Tensor:
        if select_last_index:
            return x.shape[axis] - 1 - function(ops.flip(x, axis), axis, bool(keepdims))
        return function(x, axis, bool(keepdims))

    return search


def _running(function: Function, neutral: int) -> Function:
    def run(x: Tensor, axis: Static, /, *, exclusive: int = 0, reverse: int = 0) -> Tensor:
        line = normalize_axis(only(axis), x.ndim)
        flipped = [line] if reverse else []
        y = ops.flip(x, flipped)
        if exclusive:
            widths = [(int(other == line), 0) for other in range(x.ndim)]
            y = ops.pad(y, widths, constant_values=neutral)[(slice(None),) * line + (slice(-1),)]
        return ops.cast(ops.flip(function(y, line), flipped), x.dtype)

    return run


def _over_rows(function: Function) -> Function:
    def apply(x: Tensor, /, *, axis: int | None = None, context: Context) -> Tensor:
        if context.opset >= 13:
            return function(x, -1 if axis is None else axis)
        # Older opsets treat all axes from `axis` on as one.
        axis = 1 if axis is None else axis
        if axis in (-1, x.ndim - 1):
            return function(x, -1)
        return ops.reshape(function(flatten(x, axis=axis), -1), x.shape)

    return apply


def _log_softmax(x: Tensor, axis: int) -> Tensor:
    """Unlike `ops.log_softmax`, exact even for a class so likely that its logarithm is tiny."""
    wide = widened(x)
    shifted = wide - ops.max(wide, axis, keepdims=True)
    rest = ops.sum(ops.where(shifted == 0, 0, ops.exp(shifted)), axis, keepdims=True)
    ties = ops.sum(shifted == 0, axis, keepdims=True) - 1
    result, axes = as_node(shifted - ops.log1p(rest + ties)), (normalize_axis(axis, x.ndim),)
    return ops.cast(Tensor(WithResult(LogSoftmax(axes))(result, as_node(wide))), x.dtype)


def _hardmax(x: Tensor, axis: int) -> Tensor:
    return ops.one_hot(ops.argmax(x, axis), x.shape[axis], axis, x.dtype)


enter_all({f"Reduce{name}": _reduction(function) for name, function in _REDUCTIONS.items()})
enter_all(
    {
        "ArgMax": _search(ops.argmax),
        "ArgMin": _search(ops.argmin),
        "CumProd": _running(ops.cumprod, 1),
        "CumSum": _running(ops.cumsum, 0),
        "GlobalAveragePool": lambda x, /: _reduction(ops.mean)(x, range(2, x.ndim)),
        "GlobalMaxPool": lambda x, /: _reduction(ops.max)(x, range(2, x.ndim)),
        "Hardmax": _over_rows(_hardmax),
        "LogSoftmax": _over_rows(_log_softmax),
        "Softmax": _over_rows(ops.softmax),
    }
)


@operator("GlobalLpPool")
def global_norm(x: Tensor, /, *, p: int = 2) -> Tensor:
    total = ops.sum(ops.abs(widened(x)) ** p, tuple(range(2, x.ndim)), True)
    return ops.cast(total ** (1 / p), x.dtype)
