"""The walk that translates a graph, and the ONNX forms of loops and branches."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from ceras.graph.control import Cond, Scan, While
from ceras.graph.graph import ClosedGraph
from ceras.graph.leaves import parameter
from ceras.graph.node import Node, topological
from ceras.graph.results import Item
from ceras.interop.onnx_export.builder import Builder
from ceras.interop.onnx_export.primitives import FORMS


def _body(b: Builder, graph: ClosedGraph, own: int, captured: Sequence[str]) -> Any:
    """A sub-graph whose first `own` parameters are its inputs. It reads the others from outside."""
    with b.sub_graph() as nodes:
        inputs = [b.name("argument") for _ in range(own)]
        outputs = [b("Identity", x) for x in translate(b, graph, [*inputs, *captured])]
    ends = [
        [b.described(name, x.shape, x.dtype) for name, x in zip(names, sources)]
        for names, sources in ((inputs, graph.parameters), (outputs, graph.outputs))
    ]
    return b.onnx.helper.make_graph(nodes, b.name("body"), *ends)


def _scan(b: Builder, scan: Scan, inputs: list[str], used: set[int]) -> dict[int, str]:
    body, carries, sequences = scan.body, scan.carries, scan.sequences
    results = [*body.outputs, *body.parameters[:carries]]
    kept = sorted(used.union(range(carries)))
    parameters, own = list(body.parameters), carries + sequences
    if not sequences:  # Scan takes its length from a sequence.
        parameters.insert(carries, parameter((), "int32"))
        inputs.insert(carries, b.counting(scan.length, "int32"))
        own += 1
    attrs: dict[str, int | list[int]] = {"num_scan_inputs": own - carries}
    if scan.reverse:
        attrs["scan_input_directions"] = [1] * (own - carries)
        if len(kept) > carries:
            attrs["scan_output_directions"] = [1] * (len(kept) - carries)
    step = _body(
        b, ClosedGraph(parameters, [results[number] for number in kept]), own, inputs[own:]
    )
    return dict(zip(kept, b.several("Scan", inputs[:own], len(kept), body=step, **attrs)))


def _cond(b: Builder, cond: Cond, inputs: list[str], used: set[int]) -> dict[int, str]:
    kept = sorted(used)
    first, second = (
        _body(b, ClosedGraph(x.parameters, [x.outputs[number] for number in kept]), 0, inputs[:-1])
        for x in cond.bodies
    )
    results = b.several("If", inputs[-1:], len(kept), then_branch=first, else_branch=second)
    return dict(zip(kept, results))


def _while(b: Builder, loop: While, inputs: list[str], used: set[int]) -> dict[int, str]:
    condition, step = loop.bodies
    count = len(step.outputs)
    goes_on = condition.apply([*step.outputs, *step.parameters[count:]])
    counters = parameter((), "int64"), parameter((), "bool")
    graph = ClosedGraph([*counters, *step.parameters], [*goes_on, *step.outputs])
    body = _body(b, graph, count + 2, inputs[count:])
    begins = translate(b, condition, inputs)[0]
    return dict(enumerate(b.several("Loop", ["", begins, *inputs[:count]], count, body=body)))


CONTROL_FORMS: dict[type, Callable[..., dict[int, str]]] = {Scan: _scan, Cond: _cond, While: _while}


def translate(b: Builder, graph: ClosedGraph, arguments: Sequence[str]) -> list[str]:
    """Writes the nodes of `graph`, and names its outputs. What has no form joins `b.gaps`."""
    values: dict[Node, Any] = dict(zip(graph.parameters, arguments, strict=True))
    nodes = [node for node in topological(graph.outputs) if node not in values]
    used = defaultdict(set)
    for node in nodes:
        if isinstance(node.primitive, Item):
            used[node.inputs[0]].add(node.primitive.index)
    for node in nodes:
        b.source, inputs = node, [values[source] for source in node.inputs]
        try:
            if isinstance(primitive := node.primitive, Item):
                values[node] = inputs[0] and inputs[0][primitive.index]
            elif control := CONTROL_FORMS.get(type(primitive)):
                values[node] = control(b, primitive, inputs, used[node])
            elif form := FORMS.get(type(primitive)):
                values[node] = form(b, primitive, node, *inputs)
            else:
                b.refuse(f"`{primitive.name}`")
        except NotImplementedError as gap:
            b.gaps[str(gap)], values[node] = None, ""
    return [values[node] for node in graph.outputs]
