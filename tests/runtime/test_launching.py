import numpy as np
import pyopencl as cl
import pytest

from ceras.runtime import launching
from ceras.runtime.launching import launcher

SOURCE = """kernel void mark(global int *x, int2 pair) {
  x[get_global_id(0)] = get_local_size(0) + pair.x - pair.y;
}"""


@pytest.fixture(params=["directly", "through pyopencl"])
def program(request, opencl, monkeypatch):
    if request.param != "directly":
        monkeypatch.setattr(launching, "_IS_REACHABLE", False)
    return cl.Program(opencl.queue.context, SOURCE).build("-w")


@pytest.mark.parametrize("needs_event", [False, True])
@pytest.mark.parametrize("first", [0, 4])
def test_a_launch_covers_its_items(opencl, program, needs_event, first):
    kernel, items = launcher(program, "mark"), range(first, first + 6)
    kernel.set_buffer(0, (buffer := opencl.upload(np.zeros(12, "int32"), "int32")).memory)
    kernel.setter(1, 8)(np.array([0, -7], "int32").tobytes())
    function, arguments = kernel.launch(opencl.queue, items, 2, needs_event)
    event = function(*arguments)
    if needs_event:
        event.wait()
    assert opencl.download(buffer, (12,), "int32").tolist() == [9 * (n in items) for n in range(12)]


def test_refusals_raise_the_drivers_errors(opencl, program):
    kernel = launcher(program, "mark")
    function, arguments = kernel.launch(opencl.queue, range(4, 8), 2, needs_event=False)
    with pytest.raises(cl.LogicError, match="INVALID_KERNEL_ARGS"):
        function(*arguments)
    with pytest.raises(cl.LogicError, match="INVALID_ARG_INDEX"):
        kernel.setter(2, 8)(bytes(8))
    with pytest.raises(cl.LogicError, match="INVALID_KERNEL_NAME"):
        launcher(program, "other")


def test_the_largest_group_is_the_drivers(opencl, program):
    query, device = cl.kernel_work_group_info.WORK_GROUP_SIZE, opencl.queue.device
    expected = cl.Kernel(program, "mark").get_work_group_info(query, device)
    assert launcher(program, "mark").largest_group(device) == expected


def test_dropped_kernels_are_released(program):
    for _ in range(20):
        launcher(program, "mark")
    count = len(launching._handles)
    for _ in range(20):
        launcher(program, "mark")
    assert len(launching._handles) <= count
