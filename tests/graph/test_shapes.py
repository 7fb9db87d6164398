import pickle

import pytest

from ceras.graph import joining, products, views
from ceras.graph.elementwise import add
from ceras.graph.leaves import parameter
from ceras.graph.reductions import mean
from ceras.graph.shapes import UNKNOWN, as_shape, broadcast_shapes, normalize_axes, public_shape
from ceras.graph.windows import Window


def of(*shape):
    return parameter(as_shape(shape), "float32")


STRIDED = Window((3,), (2,), (1,), ((0, 0),))


def test_an_unknown_size_spreads_and_passes_checks():
    assert (2 * UNKNOWN - 1) // 3 is UNKNOWN
    assert not (UNKNOWN < 1 or UNKNOWN >= 1)
    assert repr((UNKNOWN, 2)) == "(None, 2)"
    assert pickle.loads(pickle.dumps(UNKNOWN)) is UNKNOWN
    with pytest.raises(TypeError, match="not known until"):
        range(UNKNOWN)


@pytest.mark.parametrize(
    ("node", "shape"),
    [
        (add(of(None, 1), of(3)), (None, 3)),
        (add(of(None, 3), of(5, 3)), (5, 3)),
        (views.reshape(of(None, 2, 3), (UNKNOWN, -1)), (None, 6)),
        (views.reshape(of(None, None, 3), (UNKNOWN, -1)), (None, None)),
        (joining.concatenate([of(None, 2), of(4, 3)], 1), (4, 5)),
        (joining.concatenate([of(None, 2), of(4, 2)], 0), (None, 2)),
        (views.pad(of(None, 2), [(1, 1), (1, 1)]), (None, 4)),
        (products.matmul(of(None, None, 3), of(3, 4)), (None, None, 4)),
        (products.conv(of(None, None, 2), of(3, 2, 5), STRIDED), (None, None, 5)),
        (products.conv(of(None, 83, 2), of(3, 2, 5), STRIDED), (None, 41, 5)),
        (mean(of(None, 3), 0), (3,)),
    ],
)
def test_shape_rules_accept_unknown_sizes(node, shape):
    assert public_shape(node.shape) == shape


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: broadcast_shapes((UNKNOWN, 2), (3,)), "Cannot broadcast"),
        (lambda: views.reshape(of(2, 3), (4, -1)), "Cannot reshape"),
        (lambda: views.reshape(of(2, 3), (-1, -1)), "at most one"),
        (lambda: views.permute(of(2, 3), [0]), "list all 2 axes"),
        (lambda: joining.concatenate([of(2, 3), of(3, 3)], 1), "Cannot concatenate"),
        (lambda: products.matmul(of(None, 3), of(4, 2)), "Cannot multiply"),
        (lambda: products.conv(of(1, 2, 2), of(3, 2, 5), STRIDED), "does not fit"),
        (lambda: normalize_axes(2, 2), "out of range"),
        (lambda: normalize_axes((1, -1), 2), "twice"),
    ],
)
def test_mistakes_raise_when_the_node_is_built(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()
