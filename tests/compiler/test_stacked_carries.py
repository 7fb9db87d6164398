import numpy as np
import pytest

import ceras
from ceras import ops
from ceras.compiler.plan import While
from tests.support.closeness import assert_close
from tests.support.oracle import random_array

SHAPE = (2, 3, 2, 256, 16)


def _decode(cache, reads_it_whole=False):
    def step(position, x, cache):
        layers = []
        for number in range(SHAPE[1]):
            pair = [cache[:, number][:, side] for side in range(2)]
            pair = [
                ops.slice_update(old, [0, position, 0], x[:, None] * n)
                for n, old in enumerate(pair, 1)
            ]
            x = ops.tanh(x + ops.mean(pair[0] * pair[1], 1))
            layers.append(ops.stack(pair, 1))
        return position + 1, x + (ops.mean(cache) if reads_it_whole else 0), ops.stack(layers, 1)

    return ops.while_loop(lambda n, *_: n < 5, step, (0, ops.ones((2, 16)), cache))[1:]


@pytest.mark.parametrize("reads_it_whole", [False, True])
def test_the_results_are_the_interpreters(request, reads_it_whole):
    cache = random_array(SHAPE)
    expected = [x.numpy() for x in _decode(cache, reads_it_whole)]
    request.getfixturevalue("opencl")
    assert_close(_decode(cache, reads_it_whole), expected)


def test_a_turn_writes_only_the_new_rows(device, compiled_graphs):
    ceras.function(_decode)(np.zeros(SHAPE, "float32"))
    (loop,) = (x for x in device.plan(compiled_graphs[-1]).steps if isinstance(x, While))
    stored = [x for step in loop.body for group in step.work.groups for x in group.outputs]
    large = [x for x in stored if x.size >= 2 * 256 * 16]
    assert [x.primitive.name for x in large] == ["scatter"] * 6
    assert (
        sum(
            len({*slot} & {*g.inputs.values()})
            for s in loop.body
            for g in s.work.groups
            for slot in [g.outputs.values()]
            if g.members[0] in large
        )
        == 6
    )
