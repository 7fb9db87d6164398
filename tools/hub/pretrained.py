"""Compares downloaded models on ceras with the transformers and timm libraries.

Give it a Python that has those. It prints each model's error, relative to its largest output.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

ENCODERS = [
    "distilbert/distilbert-base-uncased",
    "google-bert/bert-base-uncased",
    "sentence-transformers/all-MiniLM-L6-v2",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
]
DECODERS = ["distilbert/distilgpt2", "openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"]
BOTH = ["facebook/bart-large-mnli"]
VISION = ["google/vit-base-patch16-224", "facebook/dinov2-small"]
TIMM = ["timm/resnet18.a1_in1k", "timm/resnet50.a1_in1k"]
IDS = np.array([[464, 3139, 286, 4881, 318, 257, 1748, 326]], "int32")
NEW_TOKENS = 32


def pixels(name):
    side = 518 if "dinov2" in name else 224
    return np.random.default_rng(0).normal(size=(1, side, side, 3)).astype("float32")


def reference(name):
    import torch

    torch.set_grad_enabled(False)
    ids, images = torch.tensor(IDS).long(), torch.tensor(pixels(name)).permute(0, 3, 1, 2)
    if name in TIMM:
        import timm

        return [timm.create_model(f"hf-hub:{name}", pretrained=True).eval()(images)]
    import transformers

    kind = transformers.AutoModelForCausalLM if name in DECODERS else transformers.AutoModel
    model = kind.from_pretrained(name, dtype=torch.float32).eval()
    if name not in DECODERS:
        others = {"decoder_input_ids": ids} if name in BOTH else {}
        return [model(images if name in VISION else ids, **others).last_hidden_state]
    text = ids
    for _ in range(NEW_TOKENS):
        text = torch.cat([text, model(text).logits[:, -1:].argmax(-1)], 1)
    return [model(ids).logits, text]


def ours(name):
    from keras_hub import models

    if name in TIMM:
        model = models.ImageClassifier.from_preset(f"hf://{name}", preprocessor=None)
        return [model.predict_on_batch(pixels(name))]
    if name in DECODERS:
        model = models.CausalLM.from_preset(f"hf://{name}", preprocessor=None, dtype="float32")
        model.compile(sampler="greedy")
        padded = np.pad(IDS, [(0, 0), (0, NEW_TOKENS)])
        text = model.generate(
            {"token_ids": padded, "padding_mask": padded > 0}, stop_token_ids=None
        )
        return [model({"token_ids": IDS, "padding_mask": IDS > 0}), text["token_ids"]]
    options = {"image_shape": (518, 518, 3)} if "dinov2" in name else {}
    model = models.Backbone.from_preset(f"hf://{name}", **options)
    given = {"ids": IDS, "mask": np.ones_like(IDS), "segment_ids": np.zeros_like(IDS)}

    def input_for(key):
        return pixels(name) if name in VISION else given.get(key, given.get(key.split("_")[-1]))

    is_dict = isinstance(model.input, dict)
    outputs = model.predict_on_batch(
        {x: input_for(x) for x in model.input} if is_dict else pixels(name)
    )
    key = "decoder_sequence_output" if name in BOTH else "sequence_output"
    return [outputs[key] if isinstance(outputs, dict) else outputs]


def compared(python, name):
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for side, command in (
            ("reference", [python]),
            ("ours", [sys.executable, "-m", "ceras", "run"]),
        ):
            path = Path(folder, f"{side}.npz")
            if subprocess.run([*command, __file__, "--side", side, name, path]).returncode:
                return f"failed ({side})"
            with np.load(path) as arrays:
                results.append(list(arrays.values()))
    (expected, *tokens), (actual, *our_tokens) = results
    error = np.abs(actual - expected).max() / np.abs(expected).max()
    same = f", same tokens: {np.array_equal(tokens, our_tokens)}" if tokens else ""
    return f"{error:.0e}{same}"


if sys.argv[1] == "--side":
    side, name, path = sys.argv[2:]
    np.savez(path, *map(np.asarray, {"reference": reference, "ours": ours}[side](name)))
else:
    for name in sys.argv[2:] or [*ENCODERS, *DECODERS, *BOTH, *VISION, *TIMM]:
        print(name, compared(sys.argv[1], name), flush=True)
