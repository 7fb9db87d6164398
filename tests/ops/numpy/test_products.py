import pytest

from ceras import ops
from tests.support.nodes import nodes_of
from tests.support.op_cases import (
    COUNTS,
    CUBE,
    INTS,
    LINE,
    MASK,
    SQUARE,
    X,
    Y,
    assert_op_matches,
    each,
    op,
    table,
)
from tests.support.oracle import random_array

HEADS = random_array((2, 3, 2, 4), 6)


@table(
    each("matmul dot inner kron", X, SQUARE),
    each("matmul dot inner outer kron", CUBE, LINE),
    op.dot(X, CUBE.mT),
    op.dot(X, 2.0),
    op.dot(INTS, INTS.T),
    op.vdot(X, Y),
    op.tensordot(CUBE, X),
    op.tensordot(X, LINE, 0),
    op.tensordot(CUBE, X, (1, 0)),
    op.tensordot(CUBE, HEADS, [[2, 0], [-1, 2]]),
    op.cross(X[:, :3], Y[:, 1:]),
    op.cross(X[:, :2], Y[:, :3]),
    op.cross(X[:, :2], Y[:, :2]),
    op.cross(X, Y, axis=0).without("symbolic"),
    op.diff(X),
    op.diff(CUBE, 2, 1),
    op.diff(MASK),
    op.trapezoid(X, dx=0.5),
    op.trapezoid(X, Y, axis=0),
    op.trapezoid(X, LINE),
    [op.correlate(X.ravel()[:7], LINE, mode) for mode in ("valid", "same", "full")],
    [op.correlate(LINE, X.ravel()[:7], mode) for mode in ("valid", "same", "full")],
)
def test_products(case):
    assert_op_matches(case)


@table(
    op.einsum("ij,jk->ik", X, SQUARE),
    op.einsum("ij, jk -> ki", X, SQUARE),
    op.einsum("ba,ac", X, SQUARE),
    op.einsum("ij->", X),
    op.einsum("ji", X),
    op.einsum("ii", SQUARE),
    op.einsum("ii,ji->j", SQUARE, X),
    op.einsum("ij,ij->i", X, Y),
    op.einsum("ij,k->kji", X, LINE),
    op.einsum("ij,kl->ik", X, Y),
    op.einsum(",ij->ij", 2.0, X),
    op.einsum("...j,jk->...k", CUBE, SQUARE),
    op.einsum("...ij,...kj", HEADS, CUBE.transpose(1, 0, 2)),
    op.einsum("a...,a...->...", CUBE, CUBE[:, :1]),
    op.einsum("bij,bkj->bik", CUBE, Y[None]),
    op.einsum("aecd,abcd->acbe", HEADS, HEADS[:, :2]),
    op.einsum("acbe,aecd->abcd", random_array((2, 2, 5, 3)), HEADS),
    op.einsum("ij,jk,lk,k->li", X, SQUARE, Y, LINE),
    op.einsum("ij,kj->ik", INTS, X),
    op.einsum("ij,kj->ik", INTS.astype("int8"), COUNTS.astype("int8") * 9),
    op.einsum("ij,kj->ik", MASK, MASK),
)
def test_einsum(case):
    assert_op_matches(case)


@pytest.mark.parametrize(
    ("subscripts", "shapes", "permutes"),
    [
        ("abc,cde->abde", [(2, 3, 4), (4, 5, 6)], 0),
        ("cde,abc->abde", [(4, 5, 6), (2, 3, 4)], 0),
        ("abcd,cde->abe", [(2, 3, 4, 5), (4, 5, 6)], 0),
        ("abij,abjk->abik", [(2, 3, 4, 5), (2, 3, 5, 6)], 0),
        ("aecd,abcd->acbe", [(2, 3, 4, 5), (2, 6, 4, 5)], 2),
        ("acbe,aecd->abcd", [(2, 4, 6, 3), (2, 3, 4, 5)], 2),
    ],
)
def test_einsum_is_one_product_with_the_fewest_permutes(subscripts, shapes, permutes):
    names = [x.primitive.name for x in nodes_of(ops.einsum(subscripts, *map(ops.ones, shapes)))]
    assert (names.count("matmul"), names.count("permute")) == (1, permutes)


def test_einsum_contracts_the_cheapest_pair_first():
    result = ops.einsum("ij,jk,k->i", ops.ones((50, 50)), ops.ones((50, 50)), ops.ones(50))
    assert [x.size for x in nodes_of(result) if x.primitive.name == "matmul"] == [50, 50]
