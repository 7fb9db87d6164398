"""Concatenation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from ceras.common import dtypes
from ceras.graph.casts import cast
from ceras.graph.node import Arrays, Gradients, Node, Type
from ceras.graph.shapes import UNKNOWN, normalize_axis, shapes_differ, with_size
from ceras.graph.sizes import are_plain, surely_at_most
from ceras.graph.views import Slice, View, for_each, slice_axis, strided_slice


@dataclass(frozen=True)
class Concatenate(View):
    has_one_origin = False
    axis: int

    def result(self, inputs: Sequence[Node]) -> Type:
        if not are_plain(known := inputs[0].shape):
            known = tuple(
                next((size for size in sizes if size is not UNKNOWN), UNKNOWN)
                for sizes in zip(*(part.shape for part in inputs))
            )
        length = sum(part.shape[self.axis] for part in inputs)
        return with_size(known, self.axis, length), inputs[0].dtype

    def evaluate(self, node: Node, arrays: Arrays) -> np.ndarray:
        return np.concatenate(arrays, self.axis)

    def gradient(self, node: Node, upstream: Node) -> Gradients:
        pieces, start = [], 0
        for part in node.inputs:
            pieces.append(slice_axis(upstream, self.axis, start, part.shape[self.axis]))
            start += part.shape[self.axis]
        return pieces

    def batched(self, node: Node, inputs: Sequence[Node], count: int) -> Node:
        return Concatenate(self.axis + 1)(*for_each(node, inputs, count))

    def simplified(self, node: Node) -> Node:
        return node

    def sliced(self, node: Node, cut: Slice) -> Node | None:
        start, length = cut.starts[self.axis], cut.shape[self.axis]
        for part in node.inputs if cut.steps[self.axis] == 1 else ():
            if surely_at_most(0, start) and surely_at_most(start + length, part.shape[self.axis]):
                starts = with_size(cut.starts, self.axis, start)
                return strided_slice(part, starts, cut.steps, cut.shape)
            start -= part.shape[self.axis]
        return None

    def without_empty_inputs(self, node: Node) -> Node:
        return concatenate([part for part in node.inputs if part.size], self.axis)


def concatenate(parts: Sequence[Node], axis: int) -> Node:
    if not parts:
        raise ValueError("Cannot concatenate an empty list. Pass at least one tensor.")
    axis = normalize_axis(axis, parts[0].rank)
    first = parts[0]
    if any(
        part.rank != first.rank or shapes_differ(with_size(first.shape, axis, UNKNOWN), part.shape)
        for part in parts
    ):
        raise ValueError(
            f"Cannot concatenate shapes {[part.shape for part in parts]} along axis {axis}. All "
            "other axes must have equal sizes."
        )
    if len(parts) == 1:
        return first
    dtype = reduce(dtypes.promote, (part.dtype for part in parts))
    return Concatenate(axis)(*(cast(part, dtype) for part in parts))
