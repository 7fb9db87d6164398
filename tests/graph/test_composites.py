import numpy as np

from ceras.graph import composites
from ceras.graph.elementwise import apply, mul
from ceras.graph.leaves import parameter
from ceras.session import Tensor, as_node


def test_softmax_survives_large_logits():
    logits = as_node([[1000.0, 1000.0, -1000.0]])
    assert Tensor(composites.softmax(logits, -1)).tolist() == [[0.5, 0.5, 0]]
    logs = Tensor(composites.log_softmax(logits, -1))
    np.testing.assert_allclose(logs, [np.array([0, 0, -2000]) - np.log(2)], rtol=1e-6)


def test_moments_survive_a_large_mean():
    mean, variance = composites.moments(as_node([10000.0, 10001.0, 10002.0, 10003.0]), 0)
    assert (Tensor(mean).item(), Tensor(variance).item()) == (10001.5, 1.25)


def test_logits_are_found_only_behind_the_right_activation():
    x = parameter((2, 3), "float32")
    assert composites.logits_of(composites.softmax(x, -1), "softmax") is x
    assert composites.logits_of(apply("sigmoid", x), "sigmoid") is x
    assert composites.logits_of(composites.softmax(x, 0), "softmax") is None
    assert composites.logits_of(apply("sigmoid", x), "softmax") is None
    assert composites.logits_of(mul(composites.softmax(x, -1), 0.5), "softmax") is None
