"""Trains one model for an epoch at each line of input, and answers in JSON. For `real_sizes.py`."""

import importlib
import json
import os
import sys
import time

import numpy as np
from real_models import REAL_MODELS

package, name, policy, device = sys.argv[1:]
# What a framework prints must not get among the answers.
answers = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)
k, chosen = importlib.import_module(package), REAL_MODELS[name]
k.utils.set_random_seed(0)
k.mixed_precision.set_global_policy(policy)
model = chosen.build(k)
loss = k.losses.SparseCategoricalCrossentropy(from_logits=chosen.gives_logits)
model.compile(k.optimizers.Adam(1e-4), loss, metrics=["accuracy"])

size, steps = chosen[1:3] if device == "gpu" else (max(chosen.batch_size // 16, 1), 2)
rng, shape = np.random.default_rng(0), (size * steps, *model.input_shape[1:])
x = (
    rng.integers(chosen.words, size=shape, dtype="int32")
    if chosen.words
    else rng.random(shape, "f")
)
y = rng.integers(model.output_shape[-1], size=(len(x), *model.output_shape[1:-1]), dtype="int32")


def peak_bytes() -> float:
    """On the device."""
    if package == "ceras":
        return k.get_default_session().device.memory_info().peak
    is_jax = device == "gpu" and k.backend.backend() == "jax"
    devices = importlib.import_module("jax").devices() if is_jax else []
    return devices[0].memory_stats()["peak_bytes_in_use"] if devices else np.nan


for _ in sys.stdin:
    start = time.perf_counter()
    (value,) = model.fit(x, y, size, verbose=0).history["loss"]
    step = (time.perf_counter() - start) / steps
    figures = {"step, ms": step * 1000, "device, GB": peak_bytes() / 1e9, "loss": value}
    print(json.dumps(figures), file=answers)
