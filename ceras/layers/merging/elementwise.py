"""Merging element by element."""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from ceras import ops
from ceras.graph.reductions import neutral_element
from ceras.layers.merging.base import Merge
from ceras.session import Tensor, TensorLike


def _aligned(inputs: list[Tensor]) -> list[Tensor]:
    """Gives all the same rank. New axes go after the batch, so that samples stay paired."""
    rank = max(x.ndim for x in inputs)
    return [
        x if x.ndim == rank else ops.reshape(x, x.shape[:1] + (1,) * (rank - x.ndim) + x.shape[1:])
        for x in inputs
    ]


def _fold_unmasked(
    inputs: list[Tensor],
    combine: Callable[[Tensor, Tensor], Tensor],
    kind: str,
    fallback: TensorLike,
) -> Tensor:
    """Combines the values that are not masked. Where all are, the result is `fallback`."""
    values, masks = [], []
    for x in _aligned(inputs):
        if x._keras_mask is not None:
            masks.append(x._keras_mask[..., None])
            x = ops.where(masks[-1], x, neutral_element(kind, x.dtype))
        values.append(x)
    result = reduce(combine, values)
    if len(masks) < len(inputs):
        return result
    return ops.where(reduce(ops.logical_or, masks), result, fallback)


class Add(Merge):
    """The sum of a list of tensors, whose shapes broadcast."""

    def _merge(self, inputs: list[Tensor]) -> Tensor:
        return reduce(operator.add, _aligned(inputs))


class Average(Merge):
    """The mean of a list of tensors, whose shapes broadcast."""

    def _merge(self, inputs: list[Tensor]) -> Tensor:
        return reduce(operator.add, _aligned(inputs)) / len(inputs)


class Subtract(Merge):
    """The first of two tensors minus the second."""

    _input_count = 2

    def _merge(self, inputs: list[Tensor]) -> Tensor:
        return reduce(operator.sub, _aligned(inputs))


class Multiply(Merge):
    """The product of a list of tensors, whose shapes broadcast. Masked values are left out."""

    def _merge(self, inputs: list[Tensor]) -> Tensor:
        return _fold_unmasked(inputs, ops.multiply, "mul", 0)


class Maximum(Merge):
    """The largest of a list of tensors, element by element. Masked values are left out."""

    def _merge(self, inputs: list[Tensor]) -> Tensor:
        return _fold_unmasked(inputs, ops.maximum, "max", inputs[0])


class Minimum(Merge):
    """The smallest of a list of tensors, element by element. Masked values are left out."""

    def _merge(self, inputs: list[Tensor]) -> Tensor:
        return _fold_unmasked(inputs, ops.minimum, "min", inputs[0])


def add(inputs: Sequence[TensorLike], **kwargs: Any) -> Any:
    """`Add(**kwargs)(inputs)`."""
    return Add(**kwargs)(inputs)


def average(inputs: Sequence[TensorLike], **kwargs: Any) -> Any:
    """`Average(**kwargs)(inputs)`."""
    return Average(**kwargs)(inputs)


def subtract(inputs: Sequence[TensorLike], **kwargs: Any) -> Any:
    """`Subtract(**kwargs)(inputs)`."""
    return Subtract(**kwargs)(inputs)


def multiply(inputs: Sequence[TensorLike], **kwargs: Any) -> Any:
    """`Multiply(**kwargs)(inputs)`."""
    return Multiply(**kwargs)(inputs)


def maximum(inputs: Sequence[TensorLike], **kwargs: Any) -> Any:
    """`Maximum(**kwargs)(inputs)`."""
    return Maximum(**kwargs)(inputs)


def minimum(inputs: Sequence[TensorLike], **kwargs: Any) -> Any:
    """`Minimum(**kwargs)(inputs)`."""
    return Minimum(**kwargs)(inputs)
