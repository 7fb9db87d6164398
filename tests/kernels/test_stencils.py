import pytest

from ceras.graph.composites import max_pool
from ceras.graph.elementwise import apply
from ceras.graph.gradients import gradients
from ceras.graph.products import conv
from ceras.graph.windows import Window
from tests.support.kernels import check, random_input


@pytest.mark.parametrize(
    ("side", "size", "stride", "dtype"),
    [(12, 3, 1, "float32"), (14, 3, 2, "float32"), (7, 3, 1, "bfloat16"), (10, 5, 1, "float32")],
)
def test_depthwise_convolution_and_its_gradients(device, side, size, stride, dtype):
    window = Window((size, size), (stride, stride), (1, 1), ((size // 2, size // 2),) * 2)

    def build(x, weights):
        y = apply("tanh", conv(x, weights, window, 48))
        return [y, *gradients([y], [y], [x.identity, weights.identity])]

    x, weights = random_input((9, side, side, 48), dtype), random_input((size, size, 1, 48), dtype)
    check(device, build, x, weights, tolerance=2e-5 if dtype == "float32" else 2**-5)


def test_a_strip_loads_what_its_windows_share_once(device):
    window = Window((3, 3), (1, 1), (1, 1), ((1, 1), (1, 1)))
    (launch,) = check(device, lambda x: [max_pool(x, window)], (64, 32, 32, 64)).launches
    assert launch.kernel.text.count("p0 + ") == 3 * 6
