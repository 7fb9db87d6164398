import numpy as np
import pytest

import ceras
from ceras.interop import from_pyopencl, opencl_queue, to_pyopencl

SOURCE = "__kernel void negate(__global float* p, int first) { p[first + get_global_id(0)] *= -1; }"


@pytest.fixture
def cl(opencl):
    import pyopencl.array

    return pyopencl


def test_a_users_kernel_writes_to_a_slice_of_a_tensor(cl):
    whole = ceras.ops.reshape(ceras.ops.arange(8.0), (4, 2)) + 1
    whole.numpy()
    rows, queue = to_pyopencl(whole[1:3]), opencl_queue()
    assert (rows.base_data, rows.offset) == (to_pyopencl(whole).base_data, 8)
    program = cl.Program(queue.context, SOURCE).build()
    program.negate(queue, (rows.size,), None, rows.base_data, np.int32(rows.offset // 4))
    assert whole.numpy().tolist() == [[1, 2], [-3, -4], [-5, -6], [7, 8]]
    assert to_pyopencl(whole[:, 1]).get().tolist() == [2, -4, -6, 8]


def test_an_array_with_an_offset_becomes_a_tensor_without_a_copy(cl):
    array = cl.array.to_device(opencl_queue(), np.arange(12, dtype="float32").reshape(4, 3))
    tensor = from_pyopencl(array[1:3])
    back = to_pyopencl(tensor)
    assert (back.base_data, back.offset) == (array.base_data, 12)
    array.set(-array.get())
    assert (tensor + 1).numpy().tolist() == [[-2, -3, -4], [-5, -6, -7]]


def test_training_leaves_an_exported_value_alone(cl):
    variable = ceras.Variable([1.0, 2.0])
    array = to_pyopencl(variable)
    ceras.function(lambda: variable.assign_add(1))()
    assert (array.get().tolist(), variable.numpy().tolist()) == ([1, 2], [2, 3])


def test_arrays_that_cannot_be_shared_are_refused(cl):
    queue, square = opencl_queue(), np.ones((2, 2), "float32")
    context = cl.Context([queue.device])
    foreign = cl.CommandQueue(context)
    for array, cause in [
        (square, "Expected a pyopencl"),
        (cl.array.to_device(foreign, square), "another OpenCL context"),
        (cl.array.to_device(queue, square).T, "contiguous"),
        (cl.array.to_device(queue, square.astype("complex64")), "no complex64"),
    ]:
        with pytest.raises((TypeError, ValueError), match=cause):
            from_pyopencl(array)
