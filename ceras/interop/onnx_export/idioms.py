"""Rewrites towards the graphs that ONNX runtimes are tuned for.

Afterwards elementwise nodes broadcast their inputs themselves, products have any number of batch
axes, windows slide over `(batch, channels, *space)`, and work on weights alone is done. Broadcasts
and transposes move towards the outputs, where most of them cancel.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ceras.common import dtypes
from ceras.graph import views
from ceras.graph.casts import Bitcast, Cast
from ceras.graph.composite import expanded
from ceras.graph.composites import MaxPool
from ceras.graph.elementwise import MAPS, Map, applies
from ceras.graph.graph import ClosedGraph, has_named_attributes
from ceras.graph.interpreter import evaluate_node
from ceras.graph.joining import Concatenate
from ceras.graph.leaves import Literal
from ceras.graph.node import SEVERAL, Kind, Node, Primitive
from ceras.graph.products import Conv, ConvInputGradient, Matmul
from ceras.graph.reductions import Reduce
from ceras.graph.shapes import Shape
from ceras.graph.sizes import Number
from ceras.graph.views import Broadcast, Pad, Permute, Reshape, Slice
from ceras.graph.windows import Windows
from ceras.interop.onnx_export import nodes
from ceras.interop.onnx_export.nodes import Array, AveragePool, Mean, SumPool

_MOST_GROWTH = 1024
"""The most elements that a folded node may have beyond those of its inputs."""


def _folded(node: Node) -> Node:
    arrays = [x.primitive for x in node.inputs if isinstance(x.primitive, Array)]
    if len(arrays) < len(node.inputs) or has_named_attributes(node) or node.dtype == SEVERAL:
        return node
    has_no_form = type(node.primitive).evaluate is Primitive.evaluate
    if has_no_form or node.is_a(Broadcast) or node.kind is Kind.INPUT:
        return node
    if node.size > sum(x.size for x in node.inputs) + _MOST_GROWTH:
        return node
    array = evaluate_node(node, [x.array for x in arrays])
    return node.copy((), Array(array, arrays[0].label if arrays else "constant"))


def _without_idle_work(node: Node) -> Node:
    """Drops a view that moves nothing, and joins reshapes."""
    if node.is_a(Reshape) and node.inputs[0].is_a(Reshape):
        node = node.copy(node.inputs[0].inputs)
    view = node.primitive
    moves_nothing = node.is_a(Reshape, Broadcast, Reduce) or (
        isinstance(view, (Slice, Pad)) and not any(view.starts) and set(view.steps) <= {1}
    )
    return node.inputs[0] if moves_nothing and node.shape == node.inputs[0].shape else node


def _like(node: Node, primitive: Primitive, inputs: Sequence[Node], shape: Shape) -> Node:
    """The shape is given, because ONNX's rules are not the engine's."""
    made = Node(primitive, inputs, tuple(shape), node.dtype)
    made.origin = node.origin
    return made


def _made(node: Node, primitive: Primitive, inputs: Sequence[Node], shape: Shape) -> Node:
    return _folded(_without_idle_work(_like(node, primitive, inputs, shape)))


def _reshape(x: Node, shape: Shape) -> Node:
    return _made(x, Reshape(shape), [x], shape)


def _order_of(x: Node) -> tuple[int, ...] | None:
    return x.primitive.axes if isinstance(x.primitive, Permute) else None


def _permute(x: Node, order: Sequence[int]) -> Node:
    if (inner := _order_of(x)) is not None:
        x, order = x.inputs[0], [inner[axis] for axis in order]
    if list(order) == sorted(order):
        return x
    view, shape = Permute(tuple(order)), _picked(x.shape, order)
    is_reshape = x.is_a(Reshape) and view.keeps_order(x.shape)
    return _reshape(x, shape) if is_reshape else _made(x, view, [x], shape)


def _picked(items: Sequence[Any], order: Sequence[int]) -> tuple[Any, ...]:
    return tuple(items[axis] for axis in order)


def _unbroadcast(x: Node) -> Node:
    while x.is_a(Broadcast):
        x = x.inputs[0]
    return x


def _number(x: Node) -> Any:
    """The one number that fills `x`, if it is known."""
    if isinstance(x.primitive, Literal):
        return x.primitive.value
    return x.primitive.array.item() if isinstance(x.primitive, Array) and x.size == 1 else None


def _as_mean(x: Node, count: float | Number) -> Node | None:
    """`x / count`, if `x` is a sum of so many elements."""
    if x.is_a(Reshape, Permute):
        mean = _as_mean(x.inputs[0], count)
        return mean and x.with_inputs([mean])
    if isinstance(total := x.primitive, Reduce) and total.combiner == "add":
        if math.prod(_picked(x.inputs[0].shape, total.axes)) == count:
            return x.copy(x.inputs, Mean(total.axes))
    elif type(total) is SumPool and math.prod(total.window.size) == count:
        return x.copy(x.inputs, AveragePool(total.window))
    return None


def _with_bias(x: Node, bias: Node) -> Node | None:
    if x.is_a(Conv, ConvInputGradient) and len(x.inputs) == 2 and bias.is_a(Array):
        per_filter = (1, x.shape[1], *(1,) * (x.rank - 2))
        if bias.shape == per_filter:
            return x.with_inputs([*x.inputs, _reshape(bias, x.shape[1:2])])
    return None


def _narrow_map(node: Node, inputs: list[Node]) -> Node:
    function = node.primitive
    if applies(node, "sub") and inputs[1].is_a(Array) and dtypes.is_float(node.dtype):
        # Runtimes fold a batch normalisation's Add and Mul into a convolution, but not Sub.
        function = MAPS["add"]
        inputs = [inputs[0], _made(node, MAPS["neg"], inputs[1:], inputs[1].shape)]
    if function is MAPS["div"] and (mean := _as_mean(inputs[0], _number(inputs[1]))):
        return mean
    if function is MAPS["add"] and (biased := _with_bias(*inputs)):
        return biased
    columns = zip(*(x.shape for x in inputs if x.rank))
    shape = tuple(next((size for size in sizes if size != 1), 1) for sizes in columns)
    return _made(node, function, inputs, shape)


def _map(node: Node) -> Node:
    inputs = [*map(_unbroadcast, node.inputs)]
    orders = [order for x in inputs if x.shape == node.shape and (order := _order_of(x))]
    if orders and all(x.is_a(Permute, Array) or x.shape != node.shape for x in inputs):
        back = views.inverse_permutation(orders[0])
        inputs = [_permute(x, back) if x.rank else x for x in inputs]
        result = _permute(_narrow_map(node, inputs), orders[0])
    else:
        result = _narrow_map(node, inputs)
    return _made(node, Broadcast(node.shape), [result], node.shape)


def _along_axes(node: Node) -> Node:
    """Does a reduction, a slice, a padding or a concatenation before its inputs' transpose."""
    order = _order_of(node.inputs[0])
    if order is None or any(_order_of(x) != order for x in node.inputs):
        return node
    back, old = views.inverse_permutation(order), node.primitive
    shape = _picked(node.shape, back)
    new: Primitive
    if isinstance(old, Concatenate):
        new = Concatenate(order[old.axis])
    elif isinstance(old, Reduce):
        new = replace(old, axes=tuple(sorted(_picked(order, old.axes))))
    else:
        assert isinstance(old, (Slice, Pad))
        starts, steps = _picked(old.starts, back), _picked(old.steps, back)
        new = replace(old, starts=starts, steps=steps, shape=shape)
    return _permute(_made(node, new, [x.inputs[0] for x in node.inputs], shape), order)


def _channels_first(node: Node) -> Node:
    rank = node.rank
    order = (0, rank - 1, *range(1, rank - 1))
    inputs = [_permute(node.inputs[0], order)]
    inputs += [_permute(x, (rank - 1, rank - 2, *range(rank - 2))) for x in node.inputs[1:]]
    inner = _like(node, node.primitive, inputs, _picked(node.shape, order))
    return _permute(inner, views.inverse_permutation(order))


def _reduce(node: Node) -> Node:
    patches = views.unshaped(node.inputs[0])
    if isinstance(view := patches.primitive, Windows) and dtypes.is_float(node.dtype):
        image = patches.inputs[0]
        pooled = (*patches.shape[: image.rank - 1], image.shape[-1])
        sums_taps = node.primitive == Reduce("add", (node.rank - 2,))
        sums_taps &= node.shape == (*pooled[:-1], 1, pooled[-1])
        if sums_taps and view.fill.value == 0 and set(view.window.dilations) == {1}:
            pool = _like(node, SumPool(view.window), [image], pooled)
            return _reshape(_channels_first(pool), node.shape)
    return _along_axes(node)


def _matmul(node: Node) -> Node:
    def unflattened(x: Node, kept: int) -> Node:
        source = x.inputs[0] if x.is_a(Reshape) else x
        return source if source.rank >= 2 and source.shape[-kept:] == x.shape[-kept:] else x

    a, b = node.inputs
    if node.shape[0] == 1:
        b = _reshape(b, b.shape[1:])
        a = unflattened(a, 1)
        a = _reshape(a, a.shape[1:]) if a is node.inputs[0] else a
    elif unflattened(a, 2).shape[:-2] == unflattened(b, 2).shape[:-2]:
        a, b = unflattened(a, 2), unflattened(b, 2)
    return _reshape(_made(node, Matmul(), [a, b], (*a.shape[:-1], b.shape[-1])), node.shape)


def _reshaped(node: Node) -> Node:
    x = node.inputs[0]
    if isinstance(x.primitive, Permute) and x.primitive.keeps_order(x.inputs[0].shape):
        return _reshape(x.inputs[0], node.shape)
    return node


_RULES: dict[type, Callable[[Node], Node]] = {
    Reduce: _reduce,
    Matmul: _matmul,
    Reshape: _reshaped,
    Permute: lambda node: _permute(node.inputs[0], _order_of(node) or ()),
    **dict.fromkeys((Map, Cast, Bitcast), _map),
    **dict.fromkeys((Slice, Pad, Concatenate), _along_axes),
    **dict.fromkeys((Conv, ConvInputGradient, MaxPool), _channels_first),
}


def in_onnx_idioms(graph: ClosedGraph) -> ClosedGraph:
    def rule(node: Node) -> Node:
        if (unmarked := nodes.without_marks(node)) is not node:
            return unmarked
        simpler, idiom = _folded(_without_idle_work(node)), _RULES.get(type(node.primitive))
        is_settled = simpler in node.inputs or simpler.primitive is not node.primitive
        return simpler if is_settled or idiom is None else idiom(simpler)

    graph = expanded(nodes.rewritten(graph, nodes.without_marks), nodes.unless_onnx_has_it)
    return nodes.rewritten(graph, rule)
