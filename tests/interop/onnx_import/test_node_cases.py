"""The `onnx` package's own node tests, for every operator and dtype that is supported."""

import io
import re
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import pytest

import ceras
from ceras.interop.onnx_import.graphs import OPSETS
from ceras.interop.onnx_import.operators import OPERATORS
from ceras.interop.onnx_import.operators.table import DTYPES, Static
from ceras.interop.onnx_import.protos import nodes_within

MANUAL = (Path(__file__).parents[3] / "docs" / "onnx.md").read_text("utf-8")
NAMES = {"Constant", *OPERATORS}
LEFT_OUT = re.compile(
    # These expect the very numbers that NumPy's generator draws.
    r"test_training_dropout(_default)?(_mask)?$"
    # Its input is -1 once it is narrowed to float32.
    r"|test_log1p_near_negative_one_float64$"
    # It counts what lies beyond the padding, which ONNX Runtime does not.
    r"|test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True$"
)


def name_of(node):
    return f"{node.domain}.{node.op_type}".lstrip(".")


def as_array(value):
    is_message = isinstance(value, onnx.TensorProto)
    return onnx.numpy_helper.to_array(value) if is_message else np.asarray(value)


def is_in_scope(case):
    graph = case.model.graph
    return (
        {name_of(node) for node in nodes_within(graph)} <= NAMES
        and all(x.type.tensor_type.elem_type in DTYPES for x in (*graph.input, *graph.output))
        and all(x.version in OPSETS for x in case.model.opset_import if not x.domain)
        and "_expanded" not in case.name
        and not LEFT_OUT.match(case.name)
        and not any(needs_64_bits(as_array(x)) for part in case.data_sets[0] for x in part)
    )


def needs_64_bits(array):
    return ceras.common.dtypes.is_too_wide(array)


@cache
def cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from onnx.backend.test.case.node import collect_testcases

        return [*filter(is_in_scope, collect_testcases(None))]


def prepared(case, arrays):
    """Inputs that decide shapes become initializers, as they are in a real model."""
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    graph, feeds = model.graph, {}
    static = {
        name
        for node in graph.node
        for place, name in enumerate(node.input)
        if (node.op_type == "Loop" and place < 2) or OPERATORS[name_of(node)].role(place) is Static
    }
    for value, array in zip(graph.input, arrays, strict=True):
        if value.name in static:
            graph.initializer.append(onnx.numpy_helper.from_array(array, value.name))
        else:
            feeds[value.name] = array
    if not feeds:
        graph.input.append(onnx.helper.make_tensor_value_info("unused", 1, [1]))
        feeds["unused"] = np.zeros(1, "float32")
    return model, feeds


def check(case):
    for inputs, expected in case.data_sets:
        proto, feeds = prepared(case, [*map(as_array, inputs)])
        model = ceras.interop.load_onnx(io.BytesIO(proto.SerializeToString()))
        results = model(list(feeds.values()), training="training" in case.name)
        for output, wanted in zip(proto.graph.output, map(as_array, expected), strict=True):
            result = results[output.name] if len(expected) > 1 else results
            assert result.dtype == DTYPES[output.type.tensor_type.elem_type]
            assert result.shape == wanted.shape
            # As the package's own runner does.
            rtol = max(case.rtol, 2**-6) if result.dtype == "bfloat16" else case.rtol
            got, wanted = result.numpy().astype(float), wanted.astype(float)
            np.testing.assert_allclose(got, wanted, rtol, case.atol)


@pytest.mark.parametrize("name", sorted(NAMES))
def test_operator(name):
    failures = {}
    for case in cases():
        if name == name_of(case.model.graph.node[-1]):
            try:
                check(case)
            except (AssertionError, ValueError) as error:
                failures[case.name] = str(error)
    assert not failures


def test_the_manual_lists_the_operators():
    listed = MANUAL.partition("### Operators")[2].partition("###")[0]
    rows = [line for line in listed.splitlines() if line.startswith("|")]
    assert set(re.findall(r"`([\w.]+)`", "".join(rows))) == NAMES
    assert f"{len(NAMES)} operators" in MANUAL


def test_the_manual_counts_the_node_tests():
    count, version = re.search(r"([\d,]+) node tests of `onnx` ([\d.]+\d)", MANUAL).groups()
    if onnx.__version__ != version:
        pytest.skip(f"The manual counts the tests of onnx {version}.")
    assert count == f"{len(cases()):,}"
