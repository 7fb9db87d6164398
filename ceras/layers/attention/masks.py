"""Which keys each query may attend to."""

import operator
from functools import reduce

from ceras import ops
from ceras.graph.views import iota
from ceras.session import Tensor, TensorLike


def _steps_back(queries: int, keys: int) -> Tensor:
    return Tensor(iota((queries, keys), 0)) - Tensor(iota((queries, keys), 1))


def causal_mask(queries: int, keys: int) -> Tensor:
    return _steps_back(queries, keys) >= 0


def window_mask(queries: int, keys: int, window: int) -> Tensor:
    return abs(_steps_back(queries, keys)) < window


def combine_masks(*masks: TensorLike | None) -> Tensor | None:
    """What all the masks allow, or None if there are none."""
    given = [ops.cast(mask, "bool") for mask in masks if mask is not None]
    return reduce(operator.and_, given) if given else None
