import numpy as np

from ceras.graph.elementwise import add, mul
from ceras.graph.gradients import gradients
from ceras.graph.graph import ClosedGraph, built_before, close
from ceras.graph.interpreter import interpret
from ceras.graph.leaves import parameter
from ceras.graph.node import next_serial
from ceras.graph.origin import originating
from ceras.graph.views import constant


def scaling(factor, shape=(2,)):
    x = parameter(shape, "float32")
    return ClosedGraph([x], [mul(x, factor)])


def test_graphs_are_equal_when_their_structure_is():
    assert scaling(2.0) == scaling(2.0)
    assert len({scaling(2.0), scaling(2.0, (3,)), scaling(0.0), scaling(-0.0)}) == 4
    assert scaling(float("nan")) == scaling(float("nan"))


def test_the_origin_is_recorded_outside_the_hash():
    with originating("dense", "train.py:3"):
        graph = scaling(2.0)
    assert graph.outputs[0].origin[:2] == ("dense", "train.py:3")
    assert graph == scaling(2.0)


def test_closing_turns_outside_nodes_into_parameters():
    outside = add(parameter((), "float32"), 1)
    start = next_serial()
    x = parameter((), "float32")
    graph, captured = close([x], [mul(x, outside)], built_before(start))
    assert captured == [outside]
    assert interpret(graph, [np.float32(3), np.float32(4)]) == [12]


def test_a_deep_chain_needs_no_recursion():
    x = y = parameter((), "float32")
    for _ in range(3000):
        y = add(y, x)
    graph = ClosedGraph([x], [y, *gradients([y], [constant(1, "float32")], [x.identity])])
    assert graph == ClosedGraph([x], graph.outputs)
    assert interpret(graph, [np.float32(2)]) == [6002, 3001]
