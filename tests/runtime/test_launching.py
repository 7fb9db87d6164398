import numpy as np
import pyopencl as cl
import pytest

from ceras.runtime import launching
from ceras.runtime.launching import enqueuing, setter

SOURCE = "kernel void mark(global int *x) { x[get_global_id(0)] = get_local_size(0); }"


@pytest.fixture(autouse=True, params=["directly", "through pyopencl"])
def _way(request, monkeypatch):
    if request.param != "directly":
        monkeypatch.setattr(launching, "_IS_REACHABLE", False)


@pytest.fixture
def kernel(opencl):
    return cl.Kernel(cl.Program(opencl.queue.context, SOURCE).build("-w"), "mark")


@pytest.mark.parametrize("needs_event", [False, True])
@pytest.mark.parametrize("first", [0, 4])
def test_a_launch_covers_its_items(opencl, kernel, needs_event, first):
    buffer, items = opencl.upload(np.zeros(12, "int32"), "int32"), range(first, first + 6)
    kernel.set_arg(0, buffer.memory)
    function, arguments = enqueuing(opencl.queue, kernel, items, 2, needs_event)
    event = function(*arguments)
    assert opencl.download(buffer, (12,), "int32").tolist() == [2 * (n in items) for n in range(12)]
    assert isinstance(event, cl.Event) or not needs_event


def test_a_refused_launch_raises_the_drivers_error(opencl, kernel):
    function, arguments = enqueuing(opencl.queue, kernel, range(4, 8), 2, needs_event=False)
    with pytest.raises(cl.LogicError, match="INVALID_KERNEL_ARGS"):
        function(*arguments)


def test_a_value_reaches_its_kernel(opencl):
    source = "kernel void put(global int *x, int2 pair) { x[0] = pair.x - pair.y; }"
    kernel = cl.Kernel(cl.Program(opencl.queue.context, source).build("-w"), "put")
    kernel.set_arg(0, (buffer := opencl.allocate(4)).memory)
    setter(kernel, 1, 8)(np.array([0, 7], "int32").tobytes())
    cl.enqueue_nd_range_kernel(opencl.queue, kernel, (1,), (1,))
    assert opencl.download(buffer, (), "int32") == -7
    with pytest.raises(cl.LogicError, match="INVALID_ARG_INDEX"):
        setter(kernel, 2, 8)(bytes(8))
