"""Times one case in one framework, and prints the figures as JSON. `waiting.py` runs this."""

import importlib
import json
import resource
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from taking_turns import Figures

RNG = np.random.default_rng(0)


def seconds(action: Callable[..., Any], *args: Any, **kwargs: Any) -> float:
    start = time.perf_counter()
    action(*args, **kwargs)
    return time.perf_counter() - start


def _peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _transformer(k: Any, blocks: int, width: int) -> Any:
    words = k.Input((None,), dtype="int32")
    x = k.layers.Embedding(5000, width, mask_zero=True)(words)
    for _ in range(blocks):
        attended = k.layers.MultiHeadAttention(4, width // 4, dropout=0.1)(x, x)
        x = k.layers.LayerNormalization()(x + attended)
        hidden = k.layers.Dense(4 * width, activation="gelu")(x)
        x = k.layers.LayerNormalization()(x + k.layers.Dense(width)(hidden))
    pooled = k.layers.GlobalAveragePooling1D()(x)
    return _compiled(k.Model(words, k.layers.Dense(2, activation="softmax")(pooled)))


def _compiled(model: Any) -> Any:
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    return model


def lengths(k: Any, blocks: int, width: int, count: int) -> Figures:
    model, labels = _transformer(k, blocks, width), RNG.integers(2, size=16, dtype="int32")
    sizes = RNG.permutation(np.linspace(20, 200, count).astype(int))
    batches = [RNG.integers(1, 5000, (16, size), "int32") for size in sizes]
    new, again = ([seconds(model.train_on_batch, x, labels) for x in batches] for _ in range(2))
    extra = np.sort(np.subtract(new, again))
    return {
        "first step, s": new[0],
        "all lengths, s": sum(new),
        "waits over 0.3 s": int((extra > 0.3).sum()),
        "median extra, ms": np.median(extra) * 1000,
        "repeated, ms": np.mean(again) * 1000,
    }


def short_batch(k: Any) -> Figures:
    workload = importlib.import_module("models").WORKLOADS["resnet18"]
    model, size = _compiled(workload.build(k)), workload.batch_size
    x, y = RNG.random((2 * size + 5, 224, 224, 3), "float32"), np.zeros(2 * size + 5, "int32")
    figures = {}
    for name, data in {"fit": (x, y), "evaluate": (x, y), "predict": (x,)}.items():
        run = partial(getattr(model, name), batch_size=size, verbose=0)
        figures[f"{name}, s"] = seconds(run, *(part[: 2 * size] for part in data))
        figures[f"short {name}, s"] = seconds(run, *data) - seconds(run, *data)
    return figures


def first_step(k: Any, name: str) -> Figures:
    model = _compiled(getattr(k.applications, name)(weights=None, classes=10))
    x, y = RNG.random((4, 224, 224, 3), "float32"), np.zeros(4, "int32")
    first, second = (seconds(model.train_on_batch, x, y) for _ in range(2))
    return {"first step, s": first, "later step, s": second}


def _decoder_block(k: Any, width: int, heads: int) -> Callable[..., Any]:
    layers, ops = k.layers, k.ops
    norms = [layers.LayerNormalization() for _ in range(2)]
    joint, mix, narrow = (layers.Dense(units) for units in (3 * width, width, width))
    wide = layers.Dense(4 * width, activation="gelu")

    def block(x: Any, cache: Any) -> Any:
        query, *new = ops.split(ops.reshape(joint(norms[0](x)), (1, 1, 3 * heads, -1)), 3, 2)
        key, value = (ops.concatenate(pair, 1) for pair in zip(cache, new)) if cache else new
        weights = ops.softmax(ops.einsum("bthd,bshd->bhts", query, key) / (width / heads) ** 0.5)
        x = x + mix(ops.reshape(ops.einsum("bhts,bshd->bthd", weights, value), (1, 1, width)))
        return x + narrow(wide(norms[1](x))), (key, value)

    return block


def decoding(k: Any, depth: int, width: int, vocabulary: int) -> Figures:
    embedding, head = k.layers.Embedding(vocabulary, width), k.layers.Dense(vocabulary)
    blocks = [_decoder_block(k, width, width // 64) for _ in range(depth)]
    caches, tokens = [None] * depth, [1]

    def step() -> None:
        x = embedding(np.array([tokens[-1:]], "int32"))
        for number, block in enumerate(blocks):
            x, caches[number] = block(x, caches[number])
        tokens.append(int(k.ops.argmax(head(x)[0, -1])))

    times = [seconds(step) for _ in range(100)]
    return {
        "first 10, s": sum(times[:10]),
        "11 to 55, ms": np.mean(times[10:55]) * 1000,
        "56 to 100, ms": np.mean(times[55:]) * 1000,
    }


def _dense_stack(k: Any, *widths: int) -> Any:
    stack = [k.layers.Dense(units, activation="tanh") for units in widths[1:]]
    return k.Sequential([k.Input(widths[:1]), *stack])


def descent(k: Any) -> Figures:
    model = _dense_stack(k, 256, 256, 256)

    def descend(steps: int) -> None:
        x = k.ops.convert_to_tensor(RNG.random((64, 256), "float32"))
        for _ in range(steps):
            x = x - 0.01 * model(x)
        k.ops.convert_to_numpy(x)

    return {"60 steps, s": seconds(descend, 60), "then 90, s": seconds(descend, 90)}


def running_total(k: Any) -> Figures:
    model, loss = _dense_stack(k, 6144, 64, 10), k.losses.MeanSquaredError()
    total, peaks, start = 0.0, [], time.perf_counter()
    for _ in range(200):
        total += loss(np.zeros((256, 10), "float32"), model(RNG.random((256, 6144), "float32")))
        peaks.append(_peak_megabytes())
    float(total)
    return {"all, s": time.perf_counter() - start, "growth after 50, MB": peaks[-1] - peaks[49]}


def kept_predictions(k: Any) -> Figures:
    model, metric = _dense_stack(k, 256, 256, 10), k.metrics.SparseCategoricalAccuracy()

    def run(batches: int) -> None:
        kept = []
        for _ in range(batches):
            kept.append(model(RNG.random((64, 256), "float32")))
            metric.update_state(np.zeros(64, "int32"), kept[-1])
        float(metric.result())
        np.concatenate([k.ops.convert_to_numpy(x) for x in kept])

    run(250)
    return {"250 batches, s": seconds(run, 250), "1000 batches, s": seconds(run, 1000)}


def plain_call(k: Any) -> Figures:
    model, x = k.applications.MobileNetV2(weights=None), RNG.random((1, 224, 224, 3), "float32")
    ways = {
        "model(x), ms": lambda: k.ops.convert_to_numpy(model(x)),
        "predict, ms": lambda: model.predict(x, verbose=0),
    }
    return {name: np.median([seconds(way) for _ in range(25)]) * 1000 for name, way in ways.items()}


TRAINING: dict[str, Callable[[Any], Figures]] = {
    "lengths": partial(lengths, blocks=4, width=128, count=100),
    "lengths_small": partial(lengths, blocks=1, width=32, count=24),
    "short_batch": short_batch,
    **{x: partial(first_step, name=x) for x in ("ResNet50", "MobileNetV2", "EfficientNetB0")},
}
CASES = TRAINING | {
    "decoding_small": partial(decoding, depth=3, width=128, vocabulary=1000),
    "decoding": partial(decoding, depth=6, width=768, vocabulary=50257),
    "descent": descent,
    "running_total": running_total,
    "kept_predictions": kept_predictions,
    "plain_call": plain_call,
}

if __name__ == "__main__":
    package = importlib.import_module(sys.argv[1])
    package.utils.set_random_seed(0)
    if package.backend.backend() == "torch" and sys.argv[2] not in TRAINING:
        # A loop that only reads would otherwise record every step for a gradient.
        importlib.import_module("torch").set_grad_enabled(False)
    print(json.dumps(CASES[sys.argv[2]](package)))
