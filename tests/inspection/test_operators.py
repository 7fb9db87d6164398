"""Whatever attributes loading accepts, kernels must agree with NumPy, which checks its bounds."""

import contextlib
import random

import numpy as np
import pytest

from ceras.graph.graph import ClosedGraph
from ceras.graph.interpreter import interpret
from ceras.graph.leaves import parameter
from ceras.inspection.operators import Builder

HUGE = 2**30


def attempt(op, rng):
    """Inputs, attributes and a result at random. Few of them fit together."""

    def tensor(*shape, dtype="float32"):
        return parameter(shape, dtype)

    def sizes(count, least=1):
        return [rng.randint(least, 4) for _ in range(count)]

    if op in ("slice", "pad"):
        steps = [rng.choice([-HUGE, -3, -1, 0, 1, 2, HUGE]) for _ in range(2)]
        region = {"starts": sizes(2, 0), "steps": steps} | ({"fill": "7.0"} if op == "pad" else {})
        return [tensor(*sizes(2, 0))], region, tensor(*sizes(2, 0))
    if op in ("gather", "scatter"):
        table, indices = tensor(*sizes(3, 0)), tensor(*sizes(2, 0), dtype="int32")
        picked = tensor(*indices.shape, rng.randint(1, 2))
        if op == "gather":
            return [table, indices], {}, picked
        return [table, indices, picked], {"kind": rng.choice(["set", "add", "max"])}, table
    size, positions, channels, filters = sizes(4)
    window = {
        "size": [size],
        "strides": [rng.choice([0, 1, 2, 5, HUGE])],
        "dilations": [rng.choice([0, 1, 3, HUGE])],
        "padding": [[rng.choice([-1, 0, 1, 6]) for _ in range(2)]],
    }
    image, output = tensor(2, rng.randint(0, 6), channels), tensor(2, positions, filters)
    patches, kernel = tensor(2, positions, size, channels), tensor(size, *sizes(1), filters)
    grouped = {"window": window, "groups": rng.randint(0, 2)}
    return {
        "windows": ([image], {"window": window, "fill": "7.0"}, patches),
        "fold": ([patches], {"window": window}, image),
        "conv": ([image, kernel], grouped, output),
        "conv_input_gradient": ([output, kernel], grouped, image),
        "conv_kernel_gradient": ([image, output], grouped, kernel),
    }[op]


def accepted(op, rng):
    while True:
        with contextlib.suppress(ValueError):
            return Builder().build(op, *attempt(op, rng))


@pytest.mark.parametrize(
    "op",
    [
        *("slice", "pad", "gather", "scatter", "windows", "fold"),
        *("conv", "conv_input_gradient", "conv_kernel_gradient"),
    ],
)
def test_accepted_attributes_stay_in_bounds(op, opencl, is_long):
    rng, values = random.Random(op), np.random.default_rng(0)
    for _ in range(12 if is_long else 1):
        nodes = [accepted(op, rng) for _ in range(4)]
        graph = ClosedGraph([x for node in nodes for x in node.inputs], nodes)
        arrays = [values.integers(-2, 6, x.shape).astype(x.dtype) for x in graph.parameters]
        buffers = opencl.compile(graph)([opencl.upload(x, x.dtype.name) for x in arrays])
        for node, buffer, expected in zip(nodes, buffers, interpret(graph, arrays), strict=True):
            found = opencl.download(buffer, node.shape, node.dtype)
            np.testing.assert_array_equal(found, expected, repr(node), strict=True)
