"""Times one case of `pretrained.py` with KerasHub, and prints the figure as JSON."""

import json
import statistics
import sys
import timeit

if sys.argv[1] == "ceras":
    import ceras

    ceras.alias_keras()

import keras
import numpy as np
from keras_hub import models

name, options = sys.argv[2], json.loads(sys.argv[3])
rng = np.random.default_rng(0)
PROMPT, LENGTH = 8, options["length"]


def seconds(run) -> float:
    return statistics.median(timeit.repeat(run, number=1, repeat=4)[1:])


def tokens_a_second(model) -> dict[str, float]:
    model.compile(sampler="greedy")
    if name.endswith("int8"):
        model.quantize("int8")
    mask = np.arange(LENGTH)[None] < PROMPT
    inputs = {
        "token_ids": (mask * rng.integers(1, 999, LENGTH)).astype("int32"),
        "padding_mask": mask,
    }
    taken = seconds(lambda: model.generate(inputs, stop_token_ids=None))
    return {"tokens/s": (LENGTH - PROMPT) / taken}


def step(model, x, size: int) -> dict[str, float]:
    if name.endswith("lora"):
        model.backbone.enable_lora(4)
    model.compile(keras.optimizers.Adam(2e-5))
    y = rng.integers(2, size=size, dtype="int32")
    for _ in range(20 if options["gpu"] else 0):
        model.train_on_batch(x, y)
    return {"step, ms": 1000 * seconds(lambda: model.train_on_batch(x, y))}


if name.startswith("gpt2"):
    figures = tokens_a_second(models.GPT2CausalLM(models.GPT2Backbone(50257, 12, 12, 768, 3072)))
elif name.startswith("smollm2"):
    backbone = models.LlamaBackbone(49152, 30, 9, 576, 1536, 3, tie_word_embeddings=True)
    figures = tokens_a_second(models.LlamaCausalLM(backbone))
elif name.startswith("distilbert"):
    ids = rng.integers(30522, size=(64 if options["gpu"] else 8, 128), dtype="int32")
    model = models.DistilBertTextClassifier(models.DistilBertBackbone(30522, 6, 12, 768, 3072), 2)
    figures = step(model, {"token_ids": ids, "padding_mask": np.ones_like(ids)}, len(ids))
else:
    images = rng.random((32 if options["gpu"] else 2, 224, 224, 3), "float32")
    backbone = models.ViTBackbone((224, 224, 3), 16, 12, 12, 768, 3072)
    figures = step(models.ViTImageClassifier(backbone, 2), images, len(images))
print(json.dumps(figures))
