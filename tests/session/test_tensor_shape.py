import io
import json
import pickle

import h5py
import numpy as np
import pytest

import ceras
from ceras import ops

MAKERS = {
    "tensor": lambda: ops.ones((2, 3)),
    "variable": lambda: ceras.Variable(np.ones((2, 3))),
    "symbolic": lambda: ceras.Input(batch_shape=(2, 3)),
}


@pytest.mark.parametrize("kind", MAKERS)
def test_a_shape_behaves_as_a_tuple(kind):
    shape = MAKERS[kind]().shape
    assert shape == (2, 3) and shape != [2, 3] and {(2, 3): 1}[shape] == 1
    assert (repr(shape), json.dumps(shape)) == ("(2, 3)", "[2, 3]")
    derived = shape[1:], shape + shape, (1,).__add__(shape), pickle.loads(pickle.dumps(shape))
    assert {type(x) for x in derived} == {tuple} and not hasattr(shape, "as_list")
    ceras.tree.assert_same_structure(shape, (0, 0))
    with pytest.raises(TypeError):
        _ = [1] + shape  # noqa: RUF005


@pytest.mark.parametrize("kind", MAKERS)
def test_h5py_takes_a_shape_and_a_dtype(kind):
    x = MAKERS[kind]()
    with h5py.File(io.BytesIO(), "w") as file:
        file.attrs.update(shape=x.shape, dtype=x.dtype)
        assert (file.attrs["shape"].tolist(), file.attrs["dtype"]) == ([2, 3], "float32")


def test_a_shape_in_a_dataset_is_one_component_for_each_size():
    shapes = ceras.data.Dataset.from_tensors(np.ones((2, 3))).map(lambda x: x.shape)
    assert [int(x) for x in shapes.map(lambda rows, columns: rows * columns)] == [6]
