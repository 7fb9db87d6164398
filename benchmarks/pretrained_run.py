"""Times one case of `pretrained.py` with KerasHub, at each line of input."""

import sys
import timeit
from collections.abc import Callable
from functools import partial

if sys.argv[1] == "ceras":
    import ceras

    ceras.alias_keras()

import keras
import numpy as np
from keras_hub import models
from taking_turns import Figures, answer

name, is_gpu = sys.argv[2], sys.argv[3] == "gpu"
rng = np.random.default_rng(0)
PROMPT, LENGTH = 8, int(sys.argv[4])


def seconds(run: Callable[[], object], count: int) -> float:
    return timeit.timeit(run, "gc.enable()", number=count) / count


def tokens_a_second(model) -> Callable[[], Figures]:
    model.compile(sampler="greedy")
    if name.endswith("int8"):
        model.quantize("int8")
    mask = np.arange(LENGTH)[None] < PROMPT
    inputs = {
        "token_ids": (mask * rng.integers(1, 999, LENGTH)).astype("int32"),
        "padding_mask": mask,
    }
    generate = partial(model.generate, inputs, stop_token_ids=None)
    if is_gpu:
        return lambda: {"tokens/s": (LENGTH - PROMPT) / seconds(generate, 3)}
    # A token reads all weights. How often can NumPy read as many bytes just now?
    size = sum(np.prod(x.shape) * np.dtype(x.dtype).itemsize for x in model.weights)
    read = partial(np.dot, np.ones((size // 4096, 1024), "float32"), np.ones(1024, "float32"))
    return lambda: {
        "tokens/s": (LENGTH - PROMPT) / seconds(generate, 1),
        "NumPy's reads/s": 1 / seconds(read, 30),
    }


def step(model, x, size: int) -> Callable[[], Figures]:
    if name.endswith("lora"):
        model.backbone.enable_lora(4)
    model.compile(keras.optimizers.Adam(2e-5))
    y = rng.integers(2, size=size, dtype="int32")
    steps = 16 if is_gpu else 1
    data = keras.tree.map_structure(lambda part: np.concatenate([part] * steps), (x, y))
    # KerasHub's own `fit` would time a pipeline too.
    train = partial(keras.Model.fit, model, *data, size, verbose=0)
    return lambda: {"step, ms": 1000 * seconds(train, 1) / steps}


if name.startswith("gpt2"):
    turn = tokens_a_second(models.GPT2CausalLM(models.GPT2Backbone(50257, 12, 12, 768, 3072)))
elif name.startswith("smollm2"):
    backbone = models.LlamaBackbone(49152, 30, 9, 576, 1536, 3, tie_word_embeddings=True)
    turn = tokens_a_second(models.LlamaCausalLM(backbone))
elif name.startswith("distilbert"):
    ids = rng.integers(30522, size=(64 if is_gpu else 8, 128), dtype="int32")
    model = models.DistilBertTextClassifier(models.DistilBertBackbone(30522, 6, 12, 768, 3072), 2)
    turn = step(model, {"token_ids": ids, "padding_mask": np.ones_like(ids)}, len(ids))
else:
    images = rng.random((32 if is_gpu else 2, 224, 224, 3), "float32")
    backbone = models.ViTBackbone((224, 224, 3), 16, 12, 12, 768, 3072)
    turn = step(models.ViTImageClassifier(backbone, 2), images, len(images))
answer(turn)
