"""Running a function of float64 elements beside a device that has no float64."""

from ceras.common import dtypes
from ceras.graph.graph import ClosedGraph, close
from ceras.graph.node import Node, topological
from ceras.runtime.device import Device


def _is_float64(node: Node) -> bool:
    return node.dtype == "float64"


def can_run(device: Device, nodes: list[Node]) -> bool:
    target = getattr(device, "target", None)
    return target is None or target.has_float64 or not any(map(_is_float64, nodes))


def split_after_float64(graph: ClosedGraph) -> tuple[ClosedGraph, ClosedGraph] | None:
    """A graph with all the float64, and one that goes on from its outputs; if there is such a cut.

    Often the first only casts, and the second is all the work.
    """
    wide = [x for x in graph.nodes if any(map(_is_float64, (x, *x.inputs)))]
    rest, cut = close([], graph.outputs, {*topological(wide), *graph.parameters}.__contains__)
    is_narrow = all(x.dtype in dtypes.DTYPES and not _is_float64(x) for x in cut)
    return (ClosedGraph(graph.parameters, cut), rest) if is_narrow else None
