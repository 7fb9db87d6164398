"""A model's forward pass as a graph that holds its weights, with a name for each free size."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ceras.common import tree
from ceras.graph.assumptions import Assumption, Assumptions
from ceras.graph.graph import ClosedGraph
from ceras.graph.node import Node
from ceras.graph.sizes import Size, is_named, named_size, substituted
from ceras.interop.onnx_export.nodes import Array
from ceras.interop.onnx_export.signature import Signature, leaf_names
from ceras.layers.base.internals import keeping_output_shapes
from ceras.models import Model
from ceras.session import Tensor
from ceras.session.engine import engine
from ceras.session.tensor_base import TensorBase
from ceras.session.tracing import Trace, trace
from ceras.session.variable import cell_of

_EXAMPLES = (192, 16, 2)
"""Values for the free sizes. They matter only to a model that checks its input's sizes itself."""
_EXAMPLE_BATCH = 6
_REFUSALS = (ValueError, IndexError, ArithmeticError, AssertionError)
_MOST_COUNTEREXAMPLES = 3
_ADVICE = (
    "Fix the sizes that it depends on, as in "
    "`input_signature=[InputSpec(shape=(None, 224, 224, 3), dtype='float32')]`."
)


class ForwardPass(NamedTuple):
    graph: ClosedGraph
    free_names: dict[str, str]
    """For each name in the graph, the one that the file shows."""
    output_keys: list[str | None]
    state: list[str]
    """The variables that the outputs depend on, and that a call changes."""


def _traced(model: Model, signature: Signature, sizes: Mapping[str, Any]) -> Trace:
    def call(tensors: list[Tensor]) -> Any:
        with keeping_output_shapes(model):
            return model(*tree.pack_sequence_as(signature.arguments, tensors), training=False)

    specs = [(tuple(sizes.get(size, size) for size in x.shape), x.dtype) for x in signature.inputs]
    return trace(call, specs)


def _with_names(
    model: Model, signature: Signature, labels: dict[str, str]
) -> tuple[Trace, Assumptions]:
    errors = []
    for example in _EXAMPLES if len(labels) > ("batch" in labels.values()) else _EXAMPLES[:1]:
        sizes = {
            shown: named_size(name, _EXAMPLE_BATCH if shown == "batch" else example)
            for name, shown in labels.items()
        }
        try:
            with Assumptions(grants_requirements=True) as assumptions:
                return _traced(model, signature, sizes), assumptions
        except _REFUSALS as error:
            if not labels:
                raise
            errors.append(error)
    raise ValueError(
        f"The model cannot be traced with free sizes ({', '.join(labels.values())}): {errors[0]}\n"
        f"If a size is the cause: {_ADVICE}"
    ) from errors[0]


def _ties(assumptions: Assumptions) -> dict[str, Any]:
    """For each name that the model needs to equal an earlier one, that one."""
    ties: dict[str, Any] = {}
    for number, relation, is_requirement, _ in assumptions:
        difference = substituted(number, ties)
        if is_requirement and relation == "==" and isinstance(difference, Size):
            factors = sorted({x.text: x for x in difference.names()}.items())
            kept, *others = (named_size(name, x.value) for name, x in factors)
            if len(others) == 1 and not is_named(substituted(difference, {others[0].text: kept})):
                tie = {others[0].text: kept}
                ties = {name: substituted(x, tie) for name, x in ties.items()} | tie
    return ties


def _other_values(assumption: Assumption, example: dict[str, int]) -> Iterator[dict[str, int]]:
    """Sizes at which the assumption is wrong, the smallest first."""
    numbers = [abs(round(assumption.number.at(dict.fromkeys(example, n)))) for n in (1, 2)]
    steps = [
        *range(1, 65),
        *(n + d for n in numbers for d in range(3)),
        *(1 << n for n in range(31)),
    ]
    names = list({x.text: None for x in assumption.number.names()})
    for changed in dict.fromkeys([*((name,) for name in names), tuple(names)]):
        candidates = (example | dict.fromkeys(changed, n) for n in sorted({*steps} - {0}))
        wrong = [values for values in candidates if not assumption.holds_for(values)]
        yield from wrong[:_MOST_COUNTEREXAMPLES]


def _check_branches(
    model: Model, signature: Signature, labels: dict[str, str], assumptions: Assumptions
) -> None:
    """A test of a size may only be a check, which raises where it comes out the other way."""
    ties = _ties(assumptions)
    for assumption in (x for x in assumptions if not x.is_requirement):
        assumption = assumption._replace(number=substituted(assumption.number, ties))
        if not is_named(assumption.number):
            continue
        example = {
            name: _EXAMPLE_BATCH if x == "batch" else _EXAMPLES[-1] for name, x in labels.items()
        }
        example |= {x.text: x.value for x in assumption.number.names()}
        others = [*_other_values(assumption, example)]
        is_taken = any(_takes(model, signature, labels, ties, values) for values in others)
        if is_taken or (not others and assumption.relation == "!="):
            owner = f"layer {assumption.layer!r}" if assumption.layer else "the model"
            raise ValueError(
                f"What {owner} computes depends on the free sizes ({', '.join(labels.values())}) "
                f"in a way that cannot be exported. {_ADVICE}"
            )


def _takes(
    model: Model,
    signature: Signature,
    labels: dict[str, str],
    ties: dict[str, Any],
    values: dict[str, int],
) -> bool:
    sizes = {
        shown: values[ties[name].text if name in ties else name] for name, shown in labels.items()
    }
    try:
        _traced(model, signature, sizes)
    except _REFUSALS:
        return False
    return True


def forward_pass(model: Model, signature: Signature) -> ForwardPass:
    labels = {f"size{number:04}": name for number, name in enumerate(signature.free_names)}
    traced, assumptions = _with_names(model, signature, labels)
    _check_branches(model, signature, labels, assumptions)
    engine.compute([])
    paths = {cell_of(variable): variable.path for variable in model.variables}
    graph = ClosedGraph(
        [*traced.arguments, *traced.variables.values(), *traced.constants], traced.outputs
    )
    if ties := _ties(assumptions):
        with Assumptions(grants_requirements=True):
            graph = graph.with_sizes(lambda size: substituted(size, ties))
    count, needed = len(traced.arguments), set(graph.nodes)
    stored = [(cell.value, paths.get(cell, "")) for cell in traced.variables]
    stored += [(value, "constant") for value in traced.constants.values()]
    arrays = [
        Node(Array(value.on_host(), label), (), x.shape, x.dtype) if x in needed else x
        for x, (value, label) in zip(graph.parameters[count:], stored)
    ]
    flag = engine.faults.code, engine.faults.culprit
    state = [
        paths.get(cell, "a random seed")
        for cell, node in zip(traced.variables, graph.parameters[count:])
        if node in needed and cell in traced.assignments and cell not in flag
    ]
    leaves = zip(leaf_names(traced.outline), tree.flatten(traced.outline))
    return ForwardPass(
        ClosedGraph(graph.parameters[:count], graph.apply([*graph.parameters[:count], *arrays])),
        labels,
        [key for key, leaf in leaves if leaf is TensorBase],
        state,
    )
