"""Outside traces, `einsum` is one node. It must give what its body gives inside them."""

import numpy as np
import pytest

import ceras
from ceras import ops
from ceras.graph.contraction import Contraction
from ceras.session import as_node
from tests.support.oracle import assert_close, random_array

CASES = {
    "bthd,bshd->bhts": [(2, 3, 4, 5), (2, 6, 4, 5)],
    "ij,jk,kl->li": [(2, 3), (3, 4), (4, 5)],
    "...i,...i->...": [(4, 1, 3), (2, 3)],
    "iij,j->i": [(3, 3, 2), (2,)],
}


@pytest.mark.parametrize("subscripts", CASES)
def test_values_and_gradients_equal_those_of_a_trace(opencl, subscripts):
    def with_gradients(*operands):
        result = ops.einsum(subscripts, *operands)
        return [result, *ceras.grad(ops.sum(result * result), operands)]

    arrays = [random_array(shape, seed) for seed, shape in enumerate(CASES[subscripts])]
    found = with_gradients(*map(ops.convert_to_tensor, arrays))
    assert as_node(found[0]).is_a(Contraction)
    assert_close(found[0], np.einsum(subscripts, *arrays))
    assert_close(found, ceras.function(with_gradients)(*arrays))


def test_lengths_share_a_plan(opencl, compiled_graphs):
    for length in range(2, 12):
        a, b = random_array((2, length, 4)), random_array((2, length + 1, 4), 1)
        assert_close(ops.einsum("btd,bsd->bts", a, b), a @ b.mT)
    assert len(compiled_graphs) == 3


def test_a_graph_shows_its_body():
    a, b = (ceras.Variable(random_array((3, 3), seed), name=f"v{seed}") for seed in (0, 1))
    lazy = ops.einsum("ij,kj->ik", a, b)
    with ceras.GradientTape():
        taped = ops.einsum("ij,kj->ik", a, b)
    assert ceras.Graph(lazy).structural_hash == ceras.Graph(taped).structural_hash
