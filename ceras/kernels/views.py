"""Where each element of a view comes from."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ceras.graph.joining import Concatenate
from ceras.graph.node import Node
from ceras.graph.sizes import surely_at_most, surely_less
from ceras.graph.views import Broadcast, Pad, Permute, Reshape, Slice, View
from ceras.graph.windows import Windows
from ceras.kernels.index import Index, Position, variable
from ceras.kernels.primitives import Overlaps


class Origin(NamedTuple):
    source: Node
    position: Position
    bounds: list[tuple[Index, int]]
    """The element exists only if each index lies below its size, and is not negative."""


def _at(source: Node, coordinates: list[Index], bounds: Any = ()) -> Origin:
    return Origin(source, Position(source.shape, coordinates), list(bounds))


def _checked(source: Node, coordinates: list[Index], axes: Any, exact: Any = ()) -> Origin:
    """Exists where the coordinates on `axes` are in range and the `exact` remainders are 0."""
    bounds = [(coordinates[axis], source.shape[axis]) for axis in axes]
    return _at(source, coordinates, [*bounds, *((remainder, 1) for remainder in exact)])


def _permute(view: Permute, node: Node, at: list[Index]) -> list[Origin]:
    return [_at(node.inputs[0], [at[view.axes.index(axis)] for axis in range(node.rank)])]


def _broadcast(view: Broadcast, node: Node, at: list[Index]) -> list[Origin]:
    return [_at(node.inputs[0], at)]


def _slice(view: Slice, node: Node, at: list[Index]) -> list[Origin]:
    moves = zip(at, view.starts, view.steps)
    return [_at(node.inputs[0], [i * step + start for i, start, step in moves])]


def _pad(view: Pad, node: Node, at: list[Index]) -> list[Origin]:
    source = node.inputs[0]
    parts = [
        divmod((i - start) * (1 if step > 0 else -1), abs(step))
        for i, start, step in zip(at, view.starts, view.steps)
    ]
    axes = [axis for axis in range(node.rank) if node.shape[axis] != source.shape[axis]]
    return [_checked(source, [whole for whole, _ in parts], axes, [rest for _, rest in parts])]


def _concatenate(view: Concatenate, node: Node, at: list[Index]) -> list[Origin]:
    origins, axis = [], view.axis
    for part in node.inputs:
        origins.append(_checked(part, at, [axis]))
        at = [*at[:axis], at[axis] - part.shape[axis], *at[axis + 1 :]]
    return origins


def _windows(view: Windows, node: Node, at: list[Index]) -> list[Origin]:
    window = view.window
    rank = len(window.size)
    space = [
        at[1 + axis] * window.strides[axis]
        + at[1 + rank + axis] * window.dilations[axis]
        - window.padding[axis][0]
        for axis in range(rank)
    ]
    padded = [1 + axis for axis in range(rank) if any(window.padding[axis])]
    return [_checked(node.inputs[0], [at[0], *space, at[-1]], padded)]


def _overlaps(view: Overlaps, node: Node, at: list[Index]) -> list[Origin]:
    window = view.window
    rank = len(window.size)
    positions, taps, exact = [], [], []
    for axis, (stride, gap) in enumerate(zip(window.strides, window.dilations)):
        place, overlap = at[1 + axis] + window.padding[axis][0], at[1 + rank + axis]
        if gap == 1:
            last, tap = divmod(place, stride)
            positions.append(last - overlap)
            taps.append(tap + overlap * stride)
        else:
            position, remainder = divmod(place - overlap * gap, stride)
            positions.append(position)
            taps.append(overlap)
            exact.append(remainder)
    coordinates = [at[0], *positions, *taps, at[-1]]
    return [_checked(node.inputs[0], coordinates, range(1, 1 + 2 * rank), exact)]


ORIGINS: dict[type, Callable[[Any, Node, list[Index]], list[Origin]]] = {
    Permute: _permute,
    Broadcast: _broadcast,
    Slice: _slice,
    Pad: _pad,
    Concatenate: _concatenate,
    Windows: _windows,
    Overlaps: _overlaps,
}
"""For each view but a reshape, which changes no `Position`."""


def possible_origins(node: Node, position: Position) -> list[Origin]:
    if isinstance(view := node.primitive, Reshape):
        return [Origin(node.inputs[0], position, [])]
    return ORIGINS[type(view)](view, node, position.coordinates(node.shape))


def origins(node: Node, position: Position) -> list[Origin]:
    """Where an element may be, with the bounds that need a test. Elsewhere it is `fill(node)`."""
    return [
        origin._replace(bounds=[(i, n) for i, n in origin.bounds if not i.lies_within(n)])
        if origin.bounds
        else origin
        for origin in possible_origins(node, position)
        if not any(surely_less(i.high, 0) or surely_at_most(n, i.low) for i, n in origin.bounds)
    ]


def fill(node: Node) -> Any:
    return node.primitive.fill.value if isinstance(node.primitive, (Pad, Windows)) else 0


def varies_along(node: Node, axis: int) -> bool:
    """Whether the views that end in `node` may show different elements along an axis."""
    at = [
        variable("axis", size) if n == axis else variable(f"other{n}", size)
        for n, size in enumerate(node.shape)
    ]
    position = Position(node.shape, at)
    while isinstance(node.primitive, View) and node.primitive.has_one_origin:
        ((node, position, _),) = possible_origins(node, position)
    return "axis" in repr(position.flat)
