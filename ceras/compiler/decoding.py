"""Operands that are stored in few bits, and widened and scaled as a product loads them."""

from collections.abc import Callable

from ceras.common import dtypes
from ceras.graph.casts import Cast
from ceras.graph.elementwise import MAPS, applies, div
from ceras.graph.node import Kind, Node
from ceras.graph.views import Broadcast, Permute, Reshape, Slice, behind_views
from ceras.kernels.primitives import Decode, Store

Layout = Callable[[Node], Node]
"""Takes a part of an operand, in the operand's shape. Gives what the product is to read of it."""
_ARITHMETIC = ("add", "sub", "mul", "div")
_SHIFTS = ("shl", "shr")
_MOST_STEPS = 4


def _repeats(node: Node) -> bool:
    while node.is_a(Reshape, Permute, Slice):
        node = node.inputs[0]
    return node.is_a(Broadcast)


def _encoded_place(node: Node) -> int | None:
    """Of an arithmetic node's input that is not a scale or a zero point, if there is one."""
    if applies(node, *_SHIFTS):
        return 0
    places = [place for place, x in enumerate(node.inputs) if not _repeats(x)]
    return places[0] if len(places) == 1 and (places == [0] or not applies(node, "div")) else None


def _unpacks(node: Node) -> bool:
    """Whether it shifts some bits out of widened bytes."""
    if not applies(node := behind_views(node), *_SHIFTS) or not _repeats(node.inputs[1]):
        return False
    return _unpacks(source := behind_views(node.inputs[0])) or source.is_a(Cast)


def is_encoded(operand: Node, or_packed: bool = False) -> bool:
    """Whether it is narrow weights or integers, cast to a wider dtype and perhaps scaled.

    With `or_packed`, several may share a byte.
    """
    node, steps = operand, 0
    while not node.is_a(Cast) or (or_packed and _unpacks(node.inputs[0])):
        if node.is_a(Reshape, Permute, Slice, Broadcast, Cast) or (or_packed and _unpacks(node)):
            node = node.inputs[0]
        elif applies(node, *_ARITHMETIC) and (place := _encoded_place(node)) is not None:
            if not or_packed and not node.inputs[1 - place].is_a(Broadcast):
                return False
            node, steps = node.inputs[place], steps + 1
        else:
            return False
    source = behind_views(node.inputs[0])
    is_narrow = dtypes.itemsize(source.dtype) < dtypes.itemsize(operand.dtype)
    # Rows that are picked for a batch are copied anyway, and had best be decoded on that way.
    is_quantized = dtypes.is_integer(source.dtype) and source.kind is not Kind.LOOKUP
    is_weight = source.kind is Kind.INPUT and source.dtype != "bool"
    return is_narrow and steps <= _MOST_STEPS and (is_quantized or is_weight)


def _reciprocal(scales: Node) -> Node:
    if scales.kind is Kind.VIEW and _repeats(scales):
        return scales.primitive(_reciprocal(scales.inputs[0]))
    return div(1, scales)


def decoded(operand: Node, of_values: Layout, of_scales: Layout) -> Node:
    """An `is_encoded` operand as maps of views, which a product computes element by element."""

    def pushed(node: Node, views: list[Node]) -> Node:
        def viewed(part: Node) -> Node:
            for view in reversed(views):
                part = view.primitive(part)
            return part

        if node.kind is Kind.VIEW:
            return pushed(node.inputs[0], [*views, node])
        if node.is_a(Cast) and _unpacks(node.inputs[0]):
            return node.primitive(pushed(node.inputs[0], views))
        if node.is_a(Cast):
            (source,) = node.inputs
            is_computed = source.kind is Kind.MAP
            return node.primitive(of_values(viewed(Store()(source) if is_computed else source)))
        function, inputs, encoded = node.primitive, list(node.inputs), _encoded_place(node)
        if applies(node, "div"):  # A division would cost more than the multiply-adds beside it.
            function, inputs[1] = MAPS["mul"], _reciprocal(inputs[1])
        return function(
            *(
                pushed(x, views) if place == encoded else of_scales(viewed(x))
                for place, x in enumerate(inputs)
            )
        )

    return Decode()(pushed(operand, []))
