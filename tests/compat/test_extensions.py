"""`compat` fills the core's hooks, and changes nothing else."""

import pickle
import subprocess
import sys

import pytest

import ceras
from ceras.compat import extensions, keras2
from tests.compat.test_aliases import run

pytestmark = pytest.mark.filterwarnings("ignore:.*Keras 2 spelling")

SNAPSHOTS = """
import importlib, pkgutil
import ceras

names = [x.name for x in pkgutil.walk_packages(ceras.__path__, "ceras.")]
core = [x for x in names if not x.startswith("ceras.compat") and x != "ceras.__main__"]
modules = [ceras]
for name in core:
    try:
        modules.append(importlib.import_module(name))
    except ModuleNotFoundError:  # It needs an extra.
        pass
classes = {
    x for module in modules for x in vars(module).values()
    if isinstance(x, type) and x.__module__ == module.__name__
}
assert len(modules) > 400 and len(classes) > 600 and {ceras.Tensor, ceras.Model} <= classes


def snapshot():
    found = {(x, "__class__"): type(x) for x in (*modules, *classes)}
    found |= {(x, "__mro__"): x.__mro__ for x in classes}
    found |= {(x, key): value for x in (*modules, *classes) for key, value in vars(x).items()}
    del found[ceras.common.tracking, "_last_created"]  # It counts the objects that are made.
    return found, [list(vars(x).get("__all__", ())) for x in modules]


def shape_types():
    tensors = ceras.ops.ones((2,)), ceras.Variable([1.0]), ceras.Input((2,))
    return {type(x.shape) for x in tensors}


types = shape_types()
before, exports = snapshot()
ceras.alias_keras()
import keras.engine, keras.layers.core, keras.layers.advanced_activations, keras.optimizers.legacy
import tensorflow as tf, tensorflow.compat.v1

tf.Module()
after, later_exports = snapshot()
print([key for key in before | after if before.get(key, ...) is not after.get(key, ...)])
print(exports == later_exports, shape_types() == types, keras.__name__, keras.layers.__name__)
"""


def test_no_class_or_module_of_the_core_is_changed():
    result = subprocess.run([sys.executable, "-c", SNAPSHOTS], capture_output=True, text=True)
    assert result.stdout.splitlines() == ["[]", "True True keras ceras.layers"], result.stderr


@pytest.fixture
def old_spellings():
    keras2.install()
    yield
    keras2.uninstall()


def test_only_what_the_core_declares_can_be_adapted():
    with pytest.raises(TypeError, match=r"`Layer\.count_params` needs `@adaptable`"):
        extensions.adapt(ceras.Layer, "count_params", print)


def test_an_old_method_is_found_through_super_and_through_the_class(old_spellings):
    class Own(ceras.Sequential):
        def reset_states(self):
            super().reset_states()

    model = Own([ceras.Input(batch_shape=(1, 2, 3)), ceras.layers.GRU(2, stateful=True)])
    for reset in (Own.reset_states, ceras.Model.reset_states):
        model(ceras.ops.ones((1, 2, 3)))
        assert model.layers[0].states[0].numpy().any()
        reset(model)
        assert not model.layers[0].states[0].numpy().any()


def test_a_users_own_attribute_comes_before_an_old_one(old_spellings):
    class Own(ceras.optimizers.SGD):
        lr = None

    own, plain = Own(0.5), ceras.optimizers.SGD(0.5)
    own.lr = plain.lr = 0.25
    assert (float(own.learning_rate), own.lr, float(plain.learning_rate)) == (0.5, 0.25, 0.25)


def test_a_name_of_keras_2_comes_before_a_private_module():
    file = ceras.optimizers.adam
    keras2.install()
    try:
        assert ceras.optimizers.adam is ceras.optimizers.Adam
        assert "CuDNNLSTM" in ceras.layers.__all__ and "CuDNNLSTM" in dir(ceras.layers)
    finally:
        keras2.uninstall()
    assert ceras.optimizers.adam is file and "CuDNNLSTM" not in ceras.layers.__all__


def test_the_aliased_modules_can_be_pickled(tmp_path):
    lines = "import keras, pickle", "print(pickle.loads(pickle.dumps(keras)) is keras)"
    (tmp_path / "script.py").write_text("\n".join(lines))
    assert run(tmp_path, "script.py").stdout == "True\n"
    assert pickle.loads(pickle.dumps(ceras.layers)) is ceras.layers
