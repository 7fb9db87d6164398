import numpy as np
import pytest

import ceras
from ceras import ops

session = ceras.get_default_session()


def test_devices_are_listed_and_can_be_chosen(opencl):
    best = ceras.devices()[0]
    assert best.id == f"{best.kind}:0"
    assert best.memory > 1 << 20
    assert best.driver
    variable = ceras.Variable([1.0, 2.0])
    for request in (best, "numpy", best.id):
        ceras.set_device(request)
        variable.assign(variable * 2)
        assert session.device.kind == ("numpy" if request == "numpy" else best.kind)
    assert variable.numpy().tolist() == [8, 16]
    with ceras.device("numpy"):
        assert session.device.kind == "numpy"
    with pytest.raises(RuntimeError, match=r"matches 'gpu:99'\. Devices found"):
        ceras.set_device("gpu:99")
    assert session.device.kind == best.kind


def test_transfers_can_start_early(opencl):
    source = np.arange(6.0)
    tensor = ceras.to_device(source)
    source[:] = 0
    assert tensor._handle.stored.device is opencl
    (doubled := tensor * 2).copy_to_host_async()
    assert doubled._handle.stored.download is not None
    assert doubled.numpy().tolist() == [0, 2, 4, 6, 8, 10]


def test_float64_keeps_its_digits_or_is_refused(opencl):
    x = ops.convert_to_tensor(np.array([[1, 1e-12]]), "float64")
    total = x @ ops.ones((2, 1), "float64")
    if opencl.target.has_float64:
        assert total.item() == 1 + 1e-12
    else:
        with pytest.raises(ValueError, match="no float64"):
            total.item()
