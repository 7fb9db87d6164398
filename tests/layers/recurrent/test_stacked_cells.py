import numpy as np
import pytest

import ceras

X = np.linspace(-1, 1, 24, dtype="float32").reshape(2, 4, 3)


class Cell(ceras.Layer):
    def __init__(self, units, **kwargs):
        super().__init__(**kwargs)
        self.state_size = units

    def build(self, shape):
        self.kernel = self.add_weight(shape=(shape[-1] + self.state_size, self.state_size))

    def call(self, x, states):
        output = ceras.ops.tanh(ceras.ops.concatenate([x, states[0]], -1) @ self.kernel)
        return output, [output]


@pytest.mark.parametrize("stateful", [False, True])
@pytest.mark.parametrize("kind", [Cell, ceras.layers.GRUCell])
@pytest.mark.parametrize(
    ("outer", "first", "second"),
    [
        ("mixed_float16", None, None),
        ("mixed_float16", "mixed_float16", None),
        (None, "mixed_float16", "mixed_float16"),
    ],
)
def test_each_cell_computes_in_its_own_dtype(outer, first, second, kind, stateful):
    cells = [kind(2, dtype=first), kind(3, dtype=second)]
    mixed = ceras.layers.RNN(cells, dtype=outer, stateful=stateful)
    plain = ceras.layers.RNN([kind(2), kind(3)])
    mask = np.arange(4) < np.array([[2], [4]])
    outputs = mixed(X, mask=mask)
    plain.build(X.shape)
    plain.set_weights(mixed.get_weights())
    assert outputs.dtype == mixed.compute_dtype
    np.testing.assert_allclose(outputs, plain(X, mask=mask), atol=4 * np.finfo("float16").eps)
