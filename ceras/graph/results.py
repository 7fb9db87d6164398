"""Primitives with several results, and the one that picks among them."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ceras.graph.node import SEVERAL, Arrays, Interpret, Kind, Node, Primitive, Type


@dataclass(frozen=True)
class WithSeveralResults(Primitive):
    def results(self, inputs: Sequence[Node]) -> list[Type]:
        """The shape rule."""
        raise NotImplementedError

    def result(self, inputs: Sequence[Node]) -> Type:
        return (), SEVERAL

    def item_simplified(self, item: Node, index: int) -> Node:
        return item


@dataclass(frozen=True)
class Item(Primitive):
    kind = Kind.CONTROL
    index: int

    def result(self, inputs: Sequence[Node]) -> Type:
        return _types(inputs[0])[self.index]

    def evaluate(self, node: Node, arrays: Arrays) -> np.ndarray:
        return arrays[0][self.index]

    def on_arrays(self, node: Node, interpret: Interpret) -> Callable[..., Any]:
        return operator.itemgetter(self.index)

    def batched(self, node: Node, inputs: Sequence[Node], count: int) -> Node:
        return self(*inputs)

    def simplified(self, node: Node) -> Node:
        source = node.inputs[0].primitive
        assert isinstance(source, WithSeveralResults)
        return source.item_simplified(node, self.index)

    def work(self, node: Node) -> int:
        return 0


_item = lru_cache(256)(Item)


def _types(node: Node) -> list[Type]:
    assert isinstance(node.primitive, WithSeveralResults)
    return node.primitive.results(node.inputs)


def results_of(node: Node) -> list[Node]:
    """An `Item` for each result; or the node itself, if it has one."""
    if node.dtype != SEVERAL:
        return [node]
    return [Node(_item(index), (node,), *kind) for index, kind in enumerate(_types(node))]


def index_of(item: Node) -> int:
    assert isinstance(item.primitive, Item)
    return item.primitive.index
