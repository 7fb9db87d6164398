"""When a function is traced again for other sizes, and what its Python code then sees."""

import json
import math
import warnings

import numpy as np
import pytest

import ceras
from ceras import layers, ops


def _ones(*shape):
    return np.ones(shape, "float32")


def _counted(function):
    def traced(*args):
        compiled.traces += 1
        return function(*args)

    compiled = ceras.function(traced)
    compiled.traces = 0
    return compiled


def test_python_runs_twice_for_a_hundred_lengths(compiled_graphs):
    compiled = _counted(lambda x: (ops.sum(x) / x.shape[1] ** 0.5, x[:, 1:], x.shape[1] * 2))
    for length in range(20, 120):
        total, rest, doubled = compiled(_ones(2, length))
        np.testing.assert_allclose(total, 2 * math.sqrt(length), 1e-6)
        assert (rest.shape, doubled, type(doubled)) == ((2, length - 1), 2 * length, int)
    assert compiled.traces == len(compiled_graphs) == 2


NEEDS_THE_VALUE = {
    "range": lambda n: sum(range(n)),
    "if": lambda n: 1 if n > 6 else 2,
    "parity": lambda n: 1 if n % 2 else 2,
    "numpy": lambda n: np.arange(n).sum().item(),
    "an array of sizes": lambda n: np.sqrt(np.array([n, n])).sum().item(),
    "math": lambda n: math.log(n),
    "a key": lambda n: {4: 10, 7: 20}.get(n, 30),
    "text": lambda n: int(f"{n}1"),
    "str": lambda n: float(str(n)),
    "json": lambda n: json.loads(json.dumps(n)),
    "its type": lambda n: [n][type(n) is not int],
    "a list": lambda n: len([0] * n),
    "min": lambda n: min(n, 6),
}


@pytest.mark.parametrize("name", NEEDS_THE_VALUE)
def test_code_that_needs_a_size_gets_it(name):
    use = NEEDS_THE_VALUE[name]
    compiled = ceras.function(lambda x: ops.sum(x) * use(x.shape[0]))
    for size in (3, 4, 5, 7, 12, 4, 1, 8, 2):
        np.testing.assert_allclose(compiled(_ones(size)), size * use(size), 1e-6)


def test_sizes_that_python_needs_soon_share_a_plan(compiled_graphs):
    compiled = _counted(lambda x: ops.sum(x * np.arange(x.shape[0], dtype="float32")))
    for size in range(5, 40):
        assert float(compiled(_ones(size))) == size * (size - 1) / 2
    assert compiled.traces == 35 and len(compiled_graphs) <= 3


def test_axes_that_were_equal_may_part():
    compiled = ceras.function(lambda x, y: ops.sum(x) * 100 + ops.sum(y))
    for first, second in [(2, 2), (3, 3), (4, 4), (4, 5), (6, 2), (0, 3), (1, 1)]:
        assert float(compiled(_ones(first), _ones(second))) == first * 100 + second


def test_a_size_that_follows_from_another_is_checked():
    compiled = _counted(lambda past, mask: ops.concatenate([past, [5.0]]) * mask)
    for size in range(2, 20):
        assert compiled(_ones(size), _ones(size + 1)).tolist() == [1] * size + [5]
    assert compiled.traces == 2
    with pytest.raises(ValueError, match=r"Cannot broadcast shapes .*\(7,\) and \(9,\)"):
        compiled(_ones(6), _ones(9))
    assert compiled(_ones(30), _ones(31)).shape == (31,)
    assert compiled(_ones(31), _ones(32)).shape == (32,) and compiled.traces == 4


def test_a_size_that_comes_often_gets_literal_kernels(compiled_graphs):
    compiled = ceras.function(lambda x: x * 2)
    for size in [5, 6, *[7, 8] * 40]:
        assert compiled(_ones(size)).shape == (size,)
    shapes = [None if x.has_named_sizes else x.outputs[0].shape for x in compiled_graphs]
    assert shapes == [(5,), None, (7,), (8,)]


def test_a_layer_that_keeps_a_size_keeps_a_number(tmp_path):
    class Keeping(layers.Layer):
        def build(self, input_shape):
            self.built_for = input_shape

        def call(self, x):
            self.batch = x.shape[0]
            return x

        def get_config(self):
            return {"batch": self.batch}

    class Outer(ceras.Model):
        def __init__(self):
            super().__init__()
            self.inner = Keeping()

        def call(self, x):
            return self.inner(x)

    (model := Outer()).predict_on_batch(_ones(6, 3))
    assert [type(size) for size in model.inner.built_for] == [int, int]
    assert json.dumps(model.get_build_config()) == '{"input_shape": [6, 3]}'
    assert '"batch": 6' in json.dumps(ceras.saving.serialize_keras_object(model.inner))
    assert ops.ones((model.inner.batch,)).numpy().shape == (6,)
    later = ceras.function(lambda x: ops.sum(x) * model.inner.batch)
    assert [float(later(_ones(n))) for n in (2, 3, 4)] == [12, 18, 24]


def test_an_integer_that_keeps_changing_is_pointed_out_once():
    @ceras.function
    def decay(x, step, axis=0):
        return x * 0.5**step

    with pytest.warns(UserWarning, match=r"`decay` is traced .* `step`.*ops\.array") as seen:
        for step in range(12):
            assert float(decay(ops.array(1.0), step, axis=0)) == 0.5**step
    assert [x.filename for x in seen] == [__file__]


def test_a_few_settings_and_tensors_are_not():
    compiled = ceras.function(lambda x, axis, step, flag: ops.sum(x, axis) * step)
    with warnings.catch_warnings(action="error"):
        for step in range(12):
            assert compiled(_ones(2, 2), step % 2, ops.array(step), step > 3)[0] == 2 * step
