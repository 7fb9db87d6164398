"""Keeping the results of convolutions channels-last, although ONNX sees them channels-first.

Such a tensor is a transposed view. An operator that works under the view, and puts it back on its
result, can be fused with the convolution before it, and moves no data for the one after it.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ceras.graph import views
from ceras.graph.node import Node
from ceras.graph.shapes import normalize_axes
from ceras.session import Tensor, as_node


def _channels_first(rank: int) -> tuple[int, ...]:
    return 0, rank - 1, *range(1, rank - 1)


class Layout(NamedTuple):
    order: tuple[int, ...]
    """For each of ONNX's axes, where it lies under the view."""

    @classmethod
    def channels_last(cls, x: Tensor) -> "Layout":
        if not 3 <= x.ndim <= 5:
            raise ValueError("It needs a batch axis, a channel axis and 1 to 3 spatial axes.")
        return cls(_channels_first(x.ndim))

    @classmethod
    def of(cls, *operands: object) -> "Layout":
        nodes = [as_node(x) for x in operands if isinstance(x, Tensor)]
        order = _channels_first(rank := max((node.rank for node in nodes), default=0))
        is_viewed = any(node.primitive == views.Permute(order) for node in nodes)
        return cls(order if is_viewed else tuple(range(rank)))

    @property
    def is_plain(self) -> bool:
        return self.order == tuple(range(len(self.order)))

    def axes(self, axes: int | Iterable[int] | None) -> tuple[int, ...]:
        return tuple(self.order[axis] for axis in normalize_axes(axes, len(self.order)))

    def enter(self, x: object) -> Any:
        """What lies under the view. A tensor of lower rank is lined up as broadcasting would."""
        if self.is_plain or not isinstance(x, Tensor) or x.ndim == 0:
            return x
        node = as_node(x)
        if node.primitive == views.Permute(self.order):
            return Tensor(node.inputs[0])
        node = views.reshape(node, (1,) * (len(self.order) - x.ndim) + x.shape)
        return Tensor(views.permute(node, views.inverse_permutation(self.order)))

    def leave(self, y: Tensor | Node) -> Tensor:
        y = y if isinstance(y, Tensor) else Tensor(y)
        return y if self.is_plain else Tensor(views.permute(as_node(y), self.order))
