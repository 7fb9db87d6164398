"""Operators that draw from the layer's seed generator. A `seed` picks another stream of it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ceras import ops, random
from ceras.interop.onnx_import.operators.table import DTYPES, Context, Like, Static, only, operator
from ceras.session import Tensor


def _seed(context: Context, seed: float | None) -> Any:
    if seed is None:
        return context.seed
    # The file's seed stands in for the generator's own, and the generator's counter moves on.
    own = np.float32(seed).view(np.uint32)
    return ops.stack([ops.convert_to_tensor(own, "uint32"), context.seed.next()[1]])


@operator("Dropout", draws=True)
def dropout(
    x: Tensor,
    /,
    ratio: Static = None,
    training_mode: Like = None,
    *,
    seed: int | None = None,
    context: Context,
) -> tuple[Tensor, Tensor]:
    """The call's `training` takes the place of `training_mode`."""
    if not context.training:
        return x, ops.ones(x.shape, "bool")
    rate = 0.5 if ratio is None else only(ratio)
    factors = random.dropout(ops.ones_like(x), rate, seed=_seed(context, seed))
    return x * factors, factors != 0


@operator("RandomNormal", draws=True)
def normal(
    *,
    shape: Sequence[int],
    dtype: int = 1,
    mean: float = 0.0,
    scale: float = 1.0,
    seed: float | None = None,
    context: Context,
) -> Tensor:
    return random.normal(shape, mean, scale, DTYPES[dtype], _seed(context, seed))


@operator("RandomUniform", draws=True)
def uniform(
    *,
    shape: Sequence[int],
    dtype: int = 1,
    low: float = 0.0,
    high: float = 1.0,
    seed: float | None = None,
    context: Context,
) -> Tensor:
    return random.uniform(shape, low, high, DTYPES[dtype], _seed(context, seed))


@operator("RandomNormalLike", draws=True)
def normal_like(
    x: Like,
    /,
    *,
    dtype: int | None = None,
    mean: float = 0.0,
    scale: float = 1.0,
    seed: float | None = None,
    context: Context,
) -> Tensor:
    kind = DTYPES[dtype] if dtype else x.dtype
    return random.normal(x.shape, mean, scale, kind, _seed(context, seed))


@operator("RandomUniformLike", draws=True)
def uniform_like(
    x: Like,
    /,
    *,
    dtype: int | None = None,
    low: float = 0.0,
    high: float = 1.0,
    seed: float | None = None,
    context: Context,
) -> Tensor:
    kind = DTYPES[dtype] if dtype else x.dtype
    return random.uniform(x.shape, low, high, kind, _seed(context, seed))
