"""Running a graph's nodes on tensors."""

from collections import ChainMap
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ceras.common import tree
from ceras.interop.onnx_import.graphs import Entry, from_literal, label
from ceras.interop.onnx_import.known import Known, computed, is_known
from ceras.interop.onnx_import.operators import OPERATORS
from ceras.interop.onnx_import.operators.layout import Layout
from ceras.interop.onnx_import.operators.table import Context, Static
from ceras.session import Tensor, Variable

_MOST_FOLDED = 1024
"""Larger constant results are left to the device, unless a shape depends on them."""


def _static_value(value: Any) -> Any:
    if not is_known(value):
        raise ValueError(
            "An input that decides the result's shape is computed from the data. Export the model "
            "so that sizes follow from the inputs' shapes alone."
        )
    return None if value is None else value.array.tolist()


def _folded(x: Tensor, is_needed: bool) -> Any:
    return x if is_known(x) or (x.size > _MOST_FOLDED and not is_needed) else computed(x)


@dataclass
class Tracer:
    opset: int
    training: bool
    is_frozen: bool
    seed: Any
    variables: Mapping[str, Variable]
    needed_on_host: Container[str]
    final_outputs: Container[str]

    def run(self, nodes: list[Entry], values: ChainMap[str, Any]) -> None:
        """Adds what the nodes give to `values`."""
        for node in nodes:
            inputs = [values[name] if name else None for name in node["inputs"]]
            try:
                results = self._apply(node, inputs, values)
            except (ValueError, TypeError, LookupError, ArithmeticError, AttributeError) as error:
                shapes = ", ".join(str(getattr(x, "shape", "none")) for x in inputs)
                raise ValueError(
                    f"In {label(node)}, from inputs of shapes {shapes}: {error}"
                ) from error
            values.update(zip(node["outputs"], results))

    def _body(self, body: Entry, outer: ChainMap[str, Any]) -> Callable[..., list[Any]]:
        def call(*inputs: Any) -> list[Any]:
            values = outer.new_child(dict(zip(body["inputs"], inputs, strict=True)))
            self.run(body["nodes"], values)
            return [values[name] for name in body["outputs"]]

        return call

    def _attribute(self, value: object, values: ChainMap[str, Any]) -> Any:
        if not isinstance(value, dict):
            return value
        if "nodes" in value:
            return self._body(value, values)
        return Known(from_literal(value), value["dtype"])

    def _apply(self, node: Entry, inputs: list[Any], values: ChainMap[str, Any]) -> Sequence[Any]:
        operator, outputs = OPERATORS[node["op"]], node["outputs"]
        arguments = [
            _static_value(x) if operator.role(place) is Static else x
            for place, x in enumerate(inputs)
        ]
        options = {k: self._attribute(x, values) for k, x in node.get("attributes", {}).items()}
        is_needed = any(name in self.needed_on_host for name in outputs)
        if operator.takes_context:
            variables = [self.variables.get(name) for name in node["inputs"]]
            options["context"] = Context(
                self.opset,
                inputs,
                outputs,
                is_needed,
                self.training,
                self.is_frozen,
                self.seed,
                variables,
            )
        results: Any
        # A final sigmoid stays in plain sight, so that a cross-entropy finds its logits.
        if operator.is_elementwise and not any(name in self.final_outputs for name in outputs):
            layout = Layout.of(*arguments)
            results = layout.leave(operator.function(*map(layout.enter, arguments), **options))
        else:
            results = operator.function(*arguments, **options)
        results = results if isinstance(results, tuple) else (results,)
        if any(outputs[len(results) :]):
            raise ValueError(f"It has {len(results)} outputs, but the file names {len(outputs)}.")
        if operator.is_pure and is_known(operator.values_read(inputs)):
            return tree.map_structure(lambda x: _folded(x, is_needed), results)
        return results
