"""The shapes of a file's inputs and outputs, by ONNX's own inference."""

import math
from typing import Any

import onnx

from ceras.interop.onnx_import.graphs import Entry
from ceras.interop.onnx_import.operators.table import DTYPES
from ceras.interop.onnx_import.protos import in_order, nodes_within

_MOST_READ_BY_INFERENCE = 1024


def value_entry(value: onnx.ValueInfoProto) -> Entry:
    """A size that is named, missing, 0 or negative is free: exporters write all four."""
    kind = value.type.tensor_type
    sizes = [size.dim_value if size.dim_value > 0 else None for size in kind.shape.dim]
    shape = sizes if kind.HasField("shape") else None
    return {"name": value.name, "dtype": DTYPES.get(kind.elem_type), "shape": shape}


def _outline(model: onnx.ModelProto, outputs: list[str]) -> Any:
    """The nodes that `outputs` need, with large weights as inputs and no declared result shapes.

    Declared shapes are often stale, and runtimes overlook that.
    """
    graph = model.graph
    entries = [
        {"outputs": x.output, "inputs": [*x.input, *_captured(x)], "proto": x} for x in graph.node
    ]
    nodes = [_inferable(entry["proto"]) for entry in in_order(entries, outputs)]
    inputs = {x.name: x for x in graph.input}
    for size in (size for x in graph.input for size in x.type.tensor_type.shape.dim):
        if size.HasField("dim_value") and size.dim_value <= 0:
            size.ClearField("dim_value")
    small = []
    for tensor in graph.initializer:
        inputs.pop(tensor.name, None)
        if math.prod(tensor.dims) > _MOST_READ_BY_INFERENCE or tensor.external_data:
            make = onnx.helper.make_tensor_value_info
            inputs[tensor.name] = make(tensor.name, tensor.data_type, tensor.dims)
        else:
            small.append(tensor)
    outline = onnx.helper.make_graph(nodes, "outline", list(inputs.values()), [], small)
    return onnx.helper.make_model(outline, opset_imports=model.opset_import)


def _inferable(node: onnx.NodeProto) -> Any:
    """ONNX has no rule for these two, whose results are floats of their input's shape."""
    if node.op_type in ("Scaler", "Normalizer"):
        return onnx.helper.make_node("Cast", node.input, node.output, to=onnx.TensorProto.FLOAT)
    return node


def _captured(node: onnx.NodeProto) -> list[str]:
    bodies = [x.g for x in node.attribute if x.HasField("g")]
    inner = [name for body in bodies for x in nodes_within(body) for name in x.input]
    return inner + [x.name for body in bodies for x in body.output]


def output_entries(model: onnx.ModelProto, outputs: list[str]) -> list[Entry]:
    """Raises if shapes do not fit. The shape or dtype is None where nothing tells it."""
    try:
        graph = onnx.shape_inference.infer_shapes(
            _outline(model, outputs), strict_mode=True, data_prop=True
        ).graph
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
        raise ValueError(
            f"The ONNX graph has a shape or type mismatch: {str(error).splitlines()[0]} Export "
            "the model again."
        ) from None
    found = {x.name: value_entry(x) for x in (*graph.input, *graph.value_info)}
    declared = {x.name: value_entry(x) for x in (*model.graph.value_info, *model.graph.output)}
    entries = []
    for name in outputs:
        unknown = {"name": name, "dtype": None, "shape": None}
        entry, hint = found.get(name, unknown), declared.get(name, unknown)
        shape = hint["shape"] if entry["shape"] is None else entry["shape"]
        if shape is not None and len(hint["shape"] or ()) == len(shape):
            # A stale declaration most often fixes the batch size, so that is not taken from it.
            shape = shape[:1] + [a or b for a, b in zip(shape[1:], (hint["shape"] or ())[1:])]
        entries.append({"name": name, "dtype": entry["dtype"] or hint["dtype"], "shape": shape})
    return entries
