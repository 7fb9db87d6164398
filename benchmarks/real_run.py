"""Trains one model for an epoch at each line of input, and answers in JSON. For `real_sizes.py`."""

import importlib
import sys
import time

import numpy as np
from models import VOCABULARY, WORKLOADS
from real_models import REAL_MODELS, RealModel
from taking_turns import Figures, answer

package, name, policy, device, spacing = sys.argv[1:]
k = importlib.import_module(package)
if small := WORKLOADS.get(name):
    chosen = RealModel(small.build, small.batch_size, small.gpu_steps, VOCABULARY, False)
else:
    chosen = REAL_MODELS[name]
k.utils.set_random_seed(0)
k.mixed_precision.set_global_policy(policy)
model = chosen.build(k)
loss = k.losses.SparseCategoricalCrossentropy(from_logits=chosen.gives_logits)
model.compile(k.optimizers.Adam(1e-4), loss, metrics=["accuracy"], steps_per_execution=int(spacing))

size, steps = chosen[1:3] if device == "gpu" else (max(chosen.batch_size // 16, 1), 2)
rng, shape = np.random.default_rng(0), (size * steps, *model.input_shape[1:])
x = (
    rng.integers(chosen.words, size=shape, dtype="int32")
    if model.inputs[0].dtype == "int32"
    else rng.random(shape, "f")
)
y = rng.integers(model.output_shape[-1], size=(len(x), *model.output_shape[1:-1]), dtype="int32")


# All frameworks begin alike, so that their losses differ only as their shuffling makes them.
for weight in (each for each in model.weights if len(each.shape) > 1):
    limit = (6 / (np.prod(weight.shape[:-1]) + weight.shape[-1])) ** 0.5
    weight.assign((2 * rng.random(tuple(weight.shape), "f") - 1) * np.float32(limit))


def peak_bytes() -> float:
    """On the device."""
    if package == "ceras":
        return k.get_default_session().device.memory_info().peak
    is_jax = device == "gpu" and k.backend.backend() == "jax"
    devices = importlib.import_module("jax").devices() if is_jax else []
    return devices[0].memory_stats()["peak_bytes_in_use"] if devices else np.nan


def epoch() -> Figures:
    start = time.perf_counter()
    (loss,) = model.fit(x, y, size, verbose=0).history["loss"]
    step = (time.perf_counter() - start) / steps
    return {"step, ms": step * 1000, "device, GB": peak_bytes() / 1e9, "loss": loss}


answer(epoch)
