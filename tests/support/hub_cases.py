"""KerasHub under `alias_keras`. `tests/compat/test_hub.py` runs these in a process of their own."""

import json
import string
import sys

import keras
import keras_hub
import numpy as np
import pytest
import tensorflow as tf
from keras_hub import models, samplers
from safetensors.numpy import save

import ceras
from ceras.runtime.opencl import OpenCLDevice
from tests.support.closeness import assert_close

pytestmark = pytest.mark.filterwarnings("error::FutureWarning")
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "good", "bad", "film", "very"]
TEXTS, LABELS = ["good film", "bad film", "very good", "very bad"] * 4, [1, 0, 1, 0] * 4
SIZES = {"num_layers": 2, "hidden_dim": 16, "intermediate_dim": 32}


@pytest.fixture(autouse=True)
def _seeded():
    keras.utils.set_random_seed(0)


@pytest.fixture(params=["with Grain", "without"])
def either_loader(request, monkeypatch):
    if request.param == "without":
        monkeypatch.setattr("keras_hub.src.utils.pipeline_model.grain", None)


def classifier():
    tokenizer = models.DistilBertTokenizer(WORDS)
    preprocessor = models.DistilBertTextClassifierPreprocessor(tokenizer, sequence_length=6)
    backbone = models.DistilBertBackbone(len(WORDS), num_heads=2, max_sequence_length=8, **SIZES)
    return models.DistilBertTextClassifier(backbone, 2, preprocessor)


def language_model(family="GPT2"):
    tokens = ["!", "Ġ", *string.ascii_lowercase, "th", "<|endoftext|>"]
    tokenizer = models.GPT2Tokenizer({x: n for n, x in enumerate(tokens)}, ["t h"])
    preprocessor = models.GPT2CausalLMPreprocessor(tokenizer, sequence_length=12)
    heads = (
        {"num_heads": 2} if family == "GPT2" else {"num_query_heads": 4, "num_key_value_heads": 2}
    )
    backbone = getattr(models, f"{family}Backbone")(len(tokens), **SIZES, **heads)
    for number, weight in enumerate(backbone.weights):
        weight.assign(weight + np.random.default_rng(number).normal(0, 0.5, weight.shape))
    return getattr(models, f"{family}CausalLM")(backbone, preprocessor)


def test_tensorflow_is_the_stand_in_and_no_framework_is_loaded():
    assert tf.keras is keras and not {"torch", "tensorflow_text"} & sys.modules.keys()


def test_a_classifier_learns_from_strings_with_lora_and_is_saved(tmp_path, either_loader):
    model = classifier()
    model.backbone.enable_lora(2)
    table = model.backbone.token_embedding.embeddings.numpy()
    model.compile(keras.optimizers.Adam(0.03), metrics=["accuracy"])
    validation = (np.array(TEXTS), np.array(LABELS))
    model.fit(
        TEXTS, LABELS, 8, epochs=30, validation_data=validation, class_weight={0: 2}, verbose=0
    )
    logits = model.predict(TEXTS, verbose=0)
    assert logits.argmax(-1).tolist() == LABELS
    assert_close(model.backbone.token_embedding.embeddings, table, 0)
    model.save(tmp_path / "model.keras")
    model.save_to_preset(str(tmp_path / "preset"))
    preset = models.TextClassifier.from_preset(str(tmp_path / "preset"))
    for loaded in (keras.saving.load_model(tmp_path / "model.keras"), preset):
        assert_close(loaded.predict(TEXTS, verbose=0), logits)


def test_the_factors_alone_are_saved(tmp_path):
    first, second = classifier().backbone, classifier().backbone
    second.set_weights(first.get_weights())
    first.enable_lora(2)
    for weight in first.trainable_weights:
        if "lora" in weight.name:
            weight.assign(weight + 0.1)
    first.save_lora_weights(tmp_path / "a.lora.h5")
    second.load_lora_weights(tmp_path / "a.lora.h5")
    assert_close(second.get_weights(), first.get_weights(), 0)


def test_a_dataset_of_strings_is_preprocessed():
    model, dataset = classifier(), tf.data.Dataset.from_tensor_slices((TEXTS, LABELS)).batch(8)
    model.fit(dataset, verbose=0)
    assert_close(model.evaluate(dataset, verbose=0), model.evaluate(TEXTS, LABELS, verbose=0))


def test_padding_does_not_reach_the_other_tokens():
    backbone, mask = classifier().backbone, np.array([[1, 1, 1, 0, 0]])
    first, second = (
        backbone({"token_ids": np.array([[2, 5, 3, x, x]]), "padding_mask": mask})[:, :3]
        for x in (0, 7)
    )
    assert_close(first, second)


def test_an_image_classifier_resizes_and_learns(either_loader):
    backbone = models.ViTBackbone((16, 16, 3), 8, 1, 2, 16, 32)
    converter = keras_hub.layers.ViTImageConverter(image_size=(16, 16), scale=1 / 255)
    model = models.ViTImageClassifier(backbone, 2, models.ViTImageClassifierPreprocessor(converter))
    labels = np.arange(8) % 2
    images = np.full((8, 20, 24, 3), 40, "uint8")
    images[labels == 1, ..., 0] = 250
    model.compile(keras.optimizers.Adam(0.01))
    model.fit(images, labels, batch_size=4, epochs=10, verbose=0)
    assert model.predict(images, verbose=0).argmax(-1).tolist() == labels.tolist()


def _without_a_cache(model, prompt, length):
    ids = [*prompt, *[0] * (length - len(prompt))]
    for place in range(len(prompt), length):
        inputs = {"token_ids": np.array([ids]), "padding_mask": np.ones((1, length), bool)}
        ids[place] = int(model.predict_on_batch(inputs)[0, place - 1].argmax())
    return ids


@pytest.mark.parametrize(("family", "mode"), [("GPT2", None), ("Llama", None), ("Llama", "int4")])
def test_greedy_tokens_are_those_without_a_cache_and_compile_once(family, mode, monkeypatch):
    model = language_model(family)
    model.preprocessor = None
    model.compile(sampler="greedy")
    if mode:
        model.quantize(mode, verbose=False)

    def generated(prompt):
        ids = np.array([[*prompt, *[0] * (10 - len(prompt))]])
        inputs = {"token_ids": ids, "padding_mask": ids > 0}
        return model.generate(inputs, stop_token_ids=None)["token_ids"][0].tolist()

    expected = [_without_a_cache(model, prompt, 10) for prompt in ([3, 4], [9, 8, 7, 6])]
    assert generated([3, 4]) == expected[0]
    monkeypatch.setattr(OpenCLDevice, "compile", None)
    assert generated([9, 8, 7, 6]) == expected[1]


@pytest.mark.parametrize(
    "sampler",
    [
        samplers.TopKSampler(1),
        samplers.TopPSampler(1e-6),
        samplers.RandomSampler(temperature=1e-4),
        samplers.BeamSampler(1),
        samplers.ContrastiveSampler(2, alpha=0),
    ],
    ids=lambda sampler: type(sampler).__name__,
)
def test_each_sampler_at_its_greediest_gives_the_greedy_text(sampler):
    model, prompts = language_model(), ["the cat", "a"]
    model.compile(sampler="greedy")
    expected = model.generate(prompts, max_length=10)
    model.compile(sampler=sampler)
    assert model.generate(prompts, max_length=10) == expected
    assert all(map(str.startswith, expected, prompts)) and len(expected[1]) > 5


def test_a_language_model_takes_a_dataset():
    model, prompts = language_model(), ["the cat", "a", "b c"]
    dataset = tf.data.Dataset.from_tensor_slices(prompts).batch(3)
    model.compile(sampler="greedy")
    assert model.generate(dataset, max_length=10) == model.generate(prompts, max_length=10)
    assert_close(model.evaluate(dataset, verbose=0), model.evaluate(prompts, verbose=0))


def test_a_quantised_model_trains_with_lora_and_is_saved(tmp_path):
    model = language_model()
    model.quantize("int8", verbose=False)
    model.backbone.enable_lora(2)
    model.compile(keras.optimizers.Adam(0.03))
    losses = model.fit(["the cat", "the hat"], epochs=40, verbose=0).history["loss"]
    assert losses[-1] < 0.8 * losses[0]
    model.save_to_preset(str(tmp_path))
    model.save(tmp_path / "model.keras")
    loaded = (
        keras.saving.load_model(tmp_path / "model.keras"),
        models.CausalLM.from_preset(str(tmp_path)),
    )
    assert all(x.backbone.token_embedding.quantization_mode == "int8" for x in loaded)
    assert_close(*(x.predict(["the"], verbose=0) for x in loaded))


def test_a_config_cannot_name_a_file_to_read(tmp_path):
    (path := tmp_path / "words.txt").write_text("\n".join(WORDS))
    config = keras.saving.serialize_keras_object(models.DistilBertTokenizer(str(path)))
    config["config"]["vocabulary"] = str(path)
    with pytest.raises(ValueError, match="safe_mode"):
        keras.saving.deserialize_keras_object(config)


@pytest.mark.parametrize("key", ["model_type", "architecture"])
def test_an_unknown_architecture_is_named_with_the_cure(tmp_path, key):
    (tmp_path / "config.json").write_text(json.dumps({key: "novel"}))
    with pytest.raises(ValueError, match=r"novel.*Choose a model"):
        models.Backbone.from_preset(str(tmp_path))


@pytest.mark.parametrize(
    ("length", "message"), [(-1, "download it again"), (None, "lacks the tensor 'wte.weight'")]
)
def test_a_bad_file_of_weights_is_refused_with_the_cure(tmp_path, length, message):
    sizes = {"vocab_size": 9, "n_layer": 1, "n_head": 1, "n_embd": 4, "n_positions": 4}
    config = sizes | {"model_type": "gpt2", "resid_pdrop": 0, "layer_norm_epsilon": 1e-5}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "model.safetensors").write_bytes(save({"other": np.zeros(3)})[:length])
    with pytest.raises(ValueError, match=message):
        models.Backbone.from_preset(str(tmp_path))


def test_no_network_is_named_as_the_cause():
    with pytest.raises(ConnectionError, match="cannot be reached"):
        models.Backbone.from_preset("hf://ceras-tests/never-downloaded")


def test_weights_that_are_replaced_are_never_drawn():
    drawn = []

    def initializer(shape, dtype):
        return ceras.ops.ones(shape) * 2

    layer = keras.layers.Dense(128, kernel_initializer=initializer)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "ceras.session.variable._computed",
            lambda x: drawn.append(x.shape) or np.zeros(x.shape, "f"),
        )
        layer.build((None, 128))
        layer.kernel.assign(np.eye(128))
    assert drawn == [(128,)] and layer.kernel.numpy().sum() == 128
