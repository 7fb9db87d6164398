import subprocess
import sys

import pytest

import ceras
from ceras.compat import keras2
from ceras.compat.keras2 import refusals
from ceras.compat.keras2.paths import old_module

OLD_SCRIPT = """
import ceras
ceras.alias_keras()
import keras
from keras.engine.topology import InputSpec, Layer
from keras.engine.training import Model
from keras.layers import *
from keras.layers.advanced_activations import LeakyReLU
from keras.layers.convolutional import Convolution2D, MaxPooling2D
from keras.layers.core import *
from keras.layers.embeddings import Embedding
from keras.layers.experimental.preprocessing import Rescaling
from keras.layers.merge import concatenate
from keras.layers.normalization import BatchNormalization
from keras.layers.recurrent import LSTM
from keras.optimizers import adam, adam_v2, legacy
from keras.preprocessing.image import *
from keras.preprocessing.text import *
from keras.utils import np_utils
from keras.utils.vis_utils import plot_model
import keras.backend.tensorflow_backend as backend

assert adam is adam_v2.Adam is legacy.Adam is keras.optimizers.Adam
assert Dropout is keras.layers.pooling.Dropout is ceras.layers.Dropout
assert K.sum is backend.sum and np_utils.to_categorical is keras.utils.to_categorical
assert type(CuDNNLSTM(1)) is LSTM and Model is ceras.Model and ImageDataGenerator and Tokenizer
"""
NEW_IMPORTS = """
import sys, ceras
assert not [x for x in sys.modules if x.startswith("ceras.compat.keras2.") and
            x.rpartition(".")[2] not in ("patching", "refusals")]
from ceras import backend as K
from ceras.preprocessing.image import ImageDataGenerator
from ceras.preprocessing.sequence import TimeseriesGenerator
from ceras.preprocessing.text import Tokenizer
ImageDataGenerator(rotation_range=9, interpolation_order=3).flow(K.eval(K.ones((1, 4, 4, 1))))[0]
assert float(K.sum(K.ones((3,)))) == 3 and not hasattr(ceras.Model, "fit_generator")
assert not {"scipy", "pandas", "PIL", "sklearn"} & sys.modules.keys()
"""


@pytest.mark.parametrize("script", [OLD_SCRIPT, NEW_IMPORTS], ids=["old", "new"])
def test_imports(script):
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


def test_find_module():
    assert keras2.find_module("") is ceras
    assert keras2.find_module("preprocessing.text") is ceras.preprocessing.text
    assert keras2.find_module("layers.core").Flatten is ceras.layers.Flatten
    assert keras2.find_module("layers.cor") is keras2.find_module("nothing.here") is None
    with pytest.raises(AttributeError, match="core' has no attribute 'Dens'"):
        _ = keras2.find_module("layers.core").Dens


@pytest.mark.parametrize(("module", "name"), refusals._BY_NAME)
def test_a_name_that_is_gone_says_what_to_write(module, name, keras):
    with pytest.raises(ImportError, match="part of Keras") as error:
        if (old := old_module(module.removeprefix("ceras."))) is not None:
            getattr(old, name)
        exec(f"from {module} import {name}")
    assert str(error.value).endswith(refusals.advice_for(module, name))


def test_it_does_so_on_an_old_path_too():
    with pytest.raises(ImportError, match="needs no session"):
        _ = keras2.find_module("backend.tensorflow_backend").set_session


def test_undo_leaves_nothing():
    owners = (ceras, ceras.layers, ceras.optimizers, ceras.Layer, ceras.Model, ceras.layers.Dense)
    before = [dict(vars(owner)) for owner in owners]
    keras2.install()
    keras2.install()
    keras2.uninstall()
    assert [dict(vars(owner)) for owner in owners] == before
