import numpy as np
import scipy.special

import ceras
from ceras import ops
from tests.support.op_cases import (
    BYTES,
    COUNTS,
    CUBE,
    HOLES,
    INTS,
    LINE,
    POSITIVE,
    SQUARE,
    UNIT,
    X,
    Y,
    assert_op_matches,
    each,
    op,
    table,
)
from tests.support.oracle import assert_close

SHAPES = np.array([[0.1], [1], [7.5], [150], [400]], "float32")


@table(
    each("erf erfc lgamma logsumexp", X),
    op.rsqrt(POSITIVE),
    op.erfinv(UNIT),
    op.erfinv(np.array([0, 1e-6, 0.999], "float32")),
    op.erfinv(np.array([-1, 1, 2, 0.9999999], "float32")).without("gradient"),
    op.gammainc(POSITIVE, np.abs(Y) * 3),
    op.logsumexp(CUBE * 100, (0, 2), True),
    op.logsumexp(np.array([[-np.inf, -np.inf], [np.inf, 0]], "float32"), 1).without("gradient"),
    op.top_k(X, 2),
    op.top_k(CUBE, 1),
    op.top_k(INTS % 3, 4),
    op.top_k(LINE, 3),
    op.in_top_k(COUNTS[:, 0] % 4, X, 2),
    op.in_top_k(np.array([1, 0, 3], "int32"), HOLES, 3),
    op.extract_sequences(CUBE.reshape(2, 12), 4, 3),
    op.cdist(CUBE, SQUARE),
)
def test_math(case):
    assert_op_matches(case)


@table(
    op.norm(CUBE),
    op.norm(INTS, axis=1),
    [op.norm(X, order, -1, True) for order in (0, 1, 2, 3, -1, np.inf, -np.inf)],
    [op.norm(CUBE, order, (2, 1)) for order in (None, "fro", 1, -1, np.inf, -np.inf)],
    [op.matrix_power(SQUARE, n) for n in (0, 1, 5)],
)
def test_linear_algebra(case):
    assert_op_matches(case)


@table(
    op.cast(X * 3, "int32"),
    op.convert_to_tensor(INTS, "float32"),
    op.saturate_cast(X * 300, "uint8"),
    op.saturate_cast(INTS * 50, "int8"),
    op.saturate_cast(BYTES, "int8"),
    op.saturate_cast(X * 1e5, "float16").without("gradient"),
    op.stop_gradient(X),
    op.unstack(CUBE, axis=1),
    op.unstack(X, 3),
    op.rearrange(CUBE, "a b c -> c (a b)"),
    op.rearrange(CUBE, "a b (p q) -> (a q) b p", q=2).without("trace"),
)
def test_conversions_and_patterns(case):
    assert_op_matches(case)


def test_rearrange_takes_an_ellipsis_and_axes_of_size_one():
    assert_close(ops.rearrange(CUBE, "... c -> c 1 (...)"), CUBE.reshape(6, 1, 4).T)


def test_questions_about_a_tensor():
    tensor, symbolic = ops.array(INTS), ceras.KerasTensor((None, 2))
    assert [ops.shape(x) for x in (tensor, symbolic, [[1]])] == [(3, 4), (None, 2), (1, 1)]
    assert int(ops.size(tensor)) == 12
    assert [ops.ndim(x) for x in (tensor, symbolic, 1)] == [2, 2, 0]
    assert [ops.dtype(x) for x in (tensor, symbolic)] == ["int32", "float32"]
    assert [ops.is_tensor(x) for x in (tensor, symbolic, INTS)] == [True, False, False]
    assert ops.convert_to_numpy(tensor).tolist() == INTS.tolist()


def test_gammainc_of_large_shapes():
    """Against float64, because Keras's own float32 result is further from that than ours."""
    x = SHAPES * np.array([0, 0.5, 0.95, 1.05, 3], "float32")
    exact = scipy.special.gammainc(SHAPES.astype("float64"), x.astype("float64"))
    assert_close(ops.gammainc(SHAPES, x), exact)
