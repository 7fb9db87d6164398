"""Large plans, kept on disk. Planning a deep network takes longer than loading its kernels."""

import hashlib
import io
import pickle
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from ceras.common.collector import without_collections
from ceras.common.settings import settings
from ceras.common.version import __version__
from ceras.compiler.plan import CallHost, Plan, Work
from ceras.compiler.planner import make_plan
from ceras.graph.calls import GraphCall
from ceras.graph.graph import ClosedGraph
from ceras.graph.sizes import Real, Size
from ceras.kernels.kernel import Listener
from ceras.kernels.target import Target
from ceras.runtime import disk_cache

_FEWEST_NODES = 1000
"""A graph of fewer nodes is planned in about the time that storing its plan takes."""


class _PlanPickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if type(value) is Size:
            return Size, (value.terms,)
        if type(value) is Real:
            return Real, (value.symbol, value.operands)
        if type(value) is Work:  # Only checks of kernels look at the nodes.
            return Work, ((), *value[1:])
        if type(value) is CallHost:
            raise pickle.PicklingError("A function belongs to its process.")
        return NotImplemented


@cache
def _compiler_version() -> str:
    """It changes with the code, even in a clone that is being edited."""
    root, digest = Path(__file__).parents[1], hashlib.sha256(__version__.encode())
    for package in ("common", "graph", "kernels", "compiler"):
        for path in sorted((root / package).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def _layers_of(graph: ClosedGraph) -> list[str]:
    """A plan names them, though they are no part of a graph's digest."""
    layers = []
    for node in graph.nodes:
        layers.append(node.origin.layer)
        primitive = node.primitive
        for body in [primitive.graph] if isinstance(primitive, GraphCall) else primitive.bodies:
            layers += _layers_of(body)
    return layers


def plan_for(
    target: Target,
    graph: ClosedGraph,
    updated: tuple[int, ...],
    expect: Callable[[int], Listener] | None = None,
) -> Plan:
    """What `make_plan` gives, but perhaps without the nodes behind its launches.

    Before a large plan is made, `expect` is told about how many kernels it will have.
    """
    if (
        settings.checks_kernels
        or target.fastest
        or len(layers := _layers_of(graph)) < _FEWEST_NODES
    ):
        return make_plan(target, graph, updated)
    names = sorted((x.text, x.value, x.typical) for x in graph.names)
    described = replace(target, skipped=frozenset()), sorted(target.skipped)
    key = "plan", _compiler_version(), graph.digest, repr((described, updated, names, layers))
    with without_collections():
        # As trusted as the binaries beside it, which a CPU's driver runs as they are.
        if stored := disk_cache.read(*key):
            return pickle.loads(stored)
        kinds = len({node.shape for node in graph.nodes})
        plan = make_plan(target, graph, updated, expect(2 * kinds) if expect else None)
        try:
            _PlanPickler(file := io.BytesIO()).dump(plan)
        except pickle.PicklingError:
            return plan
    disk_cache.write(file.getvalue(), *key)
    return plan
