import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ceras
from tests.support.saved_models import X, Y, assert_same_bits, regressor, state_of, trained

GO_ON = """
import sys, ceras
from tests.support.saved_models import trained
trained(ceras.models.load_model(sys.argv[1]), 4, initial_epoch=2).save(sys.argv[1])
"""


def seeded(make=regressor):
    ceras.utils.set_random_seed(3)
    return make()


def scheduled():
    optimizer = ceras.optimizers.AdamW(ceras.optimizers.schedules.CosineDecay(0.1, 12), 0.1)
    optimizer.exclude_from_weight_decay(var_names=["bias"])
    return regressor(optimizer=optimizer)


@pytest.mark.parametrize("device_name", ["numpy", "opencl"])
def test_a_new_process_goes_on_with_the_same_bits(device_name, tmp_path, request):
    environment = dict(os.environ)
    if device_name == "opencl":
        request.getfixturevalue("opencl")
    elif ceras.get_default_session().device.kind == "numpy":
        environment["CERAS_DEVICE"] = "numpy"
    trained(seeded(scheduled), 2).save(path := tmp_path / "m.keras")
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-c", GO_ON, path], check=True, cwd=root, env=environment)
    assert_same_bits(
        state_of(ceras.models.load_model(path)), state_of(trained(seeded(scheduled), 4))
    )


class Jitter(ceras.layers.Layer):
    def call(self, x):
        return x + ceras.random.normal(x.shape[1:])


def drawing_from_everything():
    layers = ceras.layers
    recurrent = layers.GRU(3, stateful=True, recurrent_dropout=0.3)
    stack = [ceras.Input((4,), 8), Jitter(), layers.Reshape((2, 2)), recurrent, layers.Dense(2)]
    model = ceras.Sequential(stack)
    model.compile(ceras.optimizers.Adam(gradient_accumulation_steps=4), "mse")
    return model


@pytest.mark.parametrize("name", ["m.keras", "m.h5"])
def test_the_global_generator_and_recurrent_states_go_on(name, tmp_path):
    model = trained(drawing_from_everything())
    model.save(tmp_path / name)
    trained(model)
    loaded = ceras.models.load_model(tmp_path / name, {"Jitter": Jitter})
    assert_same_bits(state_of(trained(loaded)), state_of(model))


def test_the_draws_of_a_pipeline_go_on(tmp_path):
    def fitted(model):
        noise = model.layers[0]
        data = ceras.data.Dataset.from_tensor_slices((X, Y)).batch(8)
        data = data.map(lambda x, y: (noise(x, training=True), y + ceras.random.normal(())))
        model.fit(data.prefetch(2), epochs=2, verbose=0)
        return model

    model = ceras.Sequential([ceras.layers.GaussianNoise(0.5), ceras.layers.Dense(2)])
    model.compile("sgd", "mse")
    fitted(model).save(tmp_path / "m.keras")
    fitted(model)
    ceras.utils.set_random_seed(9)
    loaded = fitted(ceras.models.load_model(tmp_path / "m.keras"))
    assert_same_bits(state_of(loaded), state_of(model))


def test_loading_leaves_the_draws_of_the_process_alone(tmp_path):
    trained().save(tmp_path / "m.keras")
    draws = []
    for _ in range(2):
        ceras.models.load_model(tmp_path / "m.keras")
        draws.append(ceras.random.normal((3,)).numpy())
    assert not np.array_equal(*draws)


def test_a_checkpoint_goes_on_with_its_moving_averages(tmp_path):
    checkpoint = ceras.callbacks.ModelCheckpoint(tmp_path / "{epoch}.keras")
    model = regressor(optimizer=ceras.optimizers.Adam(use_ema=True, ema_momentum=0.5))
    trained(model, 3, callbacks=[checkpoint])
    loaded = trained(ceras.models.load_model(tmp_path / "1.keras"), 2)
    assert_same_bits(state_of(loaded), state_of(model))


def test_weights_resume_a_model_whose_optimizer_is_built(tmp_path):
    model, other = trained(), regressor()
    model.save_weights(tmp_path / "w")
    with pytest.warns(UserWarning, match="optimizer.build"):
        other.load_weights(tmp_path / "w")
    assert int(other.optimizer.iterations) == 0
    other.optimizer.build(other.trainable_variables)
    other.load_weights(tmp_path / "w")
    assert_same_bits(state_of(trained(other)), state_of(trained(model)))


def test_weights_loaded_after_training_on_a_device_reach_its_compiled_step(opencl, tmp_path):
    model = trained()
    model.save_weights(tmp_path / "w")
    expected = model.evaluate(X, Y, 8, verbose=0)
    trained(model).load_weights(tmp_path / "w")
    assert model.evaluate(X, Y, 8, verbose=0) == expected
