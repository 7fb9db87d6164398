"""One side of `compare.py`: `record` runs on Keras, and `check` on ceras. It prints JSON lines."""

import json
import sys
import traceback
from pathlib import Path

import keras
import numpy as np
from backbones import BATCH, NAMES, build, inputs_for


class Scored(keras.Model):
    """A fixed random sum of a backbone's outputs."""

    def __init__(self, backbone):
        super().__init__()
        self.backbone = backbone

    def call(self, inputs, training=None):
        rng, total = np.random.default_rng(1), 0.0
        for x in floats(self.backbone(inputs, training=training)):
            total += keras.ops.mean(x * rng.normal(size=tuple(x.shape[1:])).astype("float32"))
        return keras.ops.broadcast_to(total, (BATCH, 1))


def floats(outputs):
    return [x for x in keras.tree.flatten(outputs) if x is not None and "float" in str(x.dtype)]


def run(model):
    """Its outputs. Then it takes a step that subtracts the whole gradient."""
    inputs = inputs_for(model)
    outputs = [np.asarray(x) for x in floats(model.predict_on_batch(inputs))]
    scored = Scored(model)
    scored.compile(keras.optimizers.SGD(1.0), lambda _, score: score)
    scored.train_on_batch(inputs, np.zeros((BATCH, 1), "float32"))
    return outputs


def through_a_file(model, path):
    """DINOV2 changes its weights as it saves and loads them."""
    model.save_weights(path)
    model.load_weights(path)


def record(model, folder):
    rng = np.random.default_rng(2)
    for weight in model.trainable_weights:  # Many begin as zeros, which would hide mistakes.
        weight.assign(weight.numpy() + rng.normal(0, 0.05, weight.shape).astype("float32"))
    through_a_file(model, folder / "before.weights.h5")
    np.savez(folder / "outputs.npz", *run(model))
    model.save_weights(folder / "after.weights.h5")
    return {}


def error(ours, theirs):
    """Relative to the largest of theirs."""
    if [x.shape for x in ours] != [x.shape for x in theirs]:
        raise ValueError("The shapes differ.")
    pairs = [(x, y, np.isfinite(y)) for x, y in zip(ours, theirs)]
    largest = max(np.abs(y[kept]).max(initial=1e-30) for _, y, kept in pairs)
    return float(np.max([np.abs(x - y)[kept].max(initial=0) for x, y, kept in pairs]) / largest)


def check(model, folder):
    def weights():
        return [x.numpy() for x in model.trainable_weights]

    model.load_weights(folder / "before.weights.h5")
    before, outputs = weights(), run(model)
    through_a_file(model, folder / "ours.weights.h5")
    ours = weights()
    model.load_weights(folder / "after.weights.h5")
    steps = ([x - y for x, y in zip(after, before)] for after in (ours, weights()))
    with np.load(folder / "outputs.npz") as theirs:
        forwards = max(error([x], [y]) for x, y in zip(outputs, theirs.values(), strict=True))
    return {"forwards": forwards, "step": error(*steps)}


side, root, *names = sys.argv[1:]
for name in names or NAMES:
    (folder := Path(root, name)).mkdir(exist_ok=True)
    keras.utils.set_random_seed(0)
    try:
        result = {"record": record, "check": check}[side](build(name), folder)
    except Exception as failure:
        traceback.print_exc()
        result = {
            "failure": f"{type(failure).__name__}: {str(failure).strip().splitlines()[0][:160]}"
        }
    print(json.dumps({"name": name} | result), flush=True)
