"""Models at the sizes that people train. Each builder takes `ceras` or `keras`."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple


def _application(name: str, k: Any) -> Any:
    return getattr(k.applications, name)(weights=None)


def _unet(k: Any) -> Any:
    layers, pixels = k.layers, k.Input((256, 256, 3))

    def twice(filters: int, x: Any) -> Any:
        for _ in range(2):
            x = layers.BatchNormalization()(layers.Conv2D(filters, 3, padding="same")(x))
            x = layers.ReLU()(x)
        return x

    def level(filters: int, x: Any) -> Any:
        skip = twice(filters, x)
        if filters == 256:
            return skip
        deeper = level(2 * filters, layers.MaxPool2D()(skip))
        larger = layers.Conv2DTranspose(filters, 2, strides=2)(deeper)
        return twice(filters, layers.Concatenate()([larger, skip]))

    return k.Model(pixels, layers.Conv2D(4, 1)(level(32, pixels)))


def _decoder(length: int, width: int, blocks: int, words: int, k: Any) -> Any:
    layers, ids = k.layers, k.Input((length,), dtype="int32")
    x = layers.Embedding(words, width)(ids)
    for _ in range(blocks):
        attention, normal = (
            layers.MultiHeadAttention(width // 64, 64),
            layers.LayerNormalization()(x),
        )
        x += attention(normal, normal, use_causal_mask=True)
        hidden = layers.Dense(4 * width, "gelu")(layers.LayerNormalization()(x))
        x += layers.Dense(width)(hidden)
    return k.Model(ids, layers.Dense(words)(layers.LayerNormalization()(x)))


def _on_ids(k: Any, count: int, *stack: Any) -> Any:
    return k.Sequential([k.Input((count,), dtype="int32"), *stack])


def _bilstm(k: Any) -> Any:
    pair = (k.layers.Bidirectional(k.layers.LSTM(512, return_sequences=x)) for x in (True, False))
    return _on_ids(k, 200, k.layers.Embedding(20_000, 256), *pair, k.layers.Dense(4))


def _gru(k: Any) -> Any:
    pair = (k.layers.GRU(256, return_sequences=x) for x in (True, False))
    return _on_ids(k, 100, k.layers.Embedding(10_000, 128), *pair, k.layers.Dense(4))


def _recommender(k: Any) -> Any:
    head = k.layers.Flatten(), k.layers.Dense(256, "relu"), k.layers.Dense(2)
    return _on_ids(k, 16, k.layers.Embedding(1_000_000, 64), *head)


class RealModel(NamedTuple):
    build: Callable[[Any], Any]
    batch_size: int
    steps: int
    """Both are for a GPU. A CPU takes two steps, with a sixteenth of the batch."""
    words: int = 0
    """How many ids there are, if its input has ids."""
    gives_logits: bool = True


REAL_MODELS = {
    "resnet50": RealModel(partial(_application, "ResNet50"), 64, 8, gives_logits=False),
    "mobilenet_v2": RealModel(partial(_application, "MobileNetV2"), 64, 8, gives_logits=False),
    "unet": RealModel(_unet, 16, 16),
    "gpt": RealModel(partial(_decoder, 512, 768, 6, 32_000), 16, 8, 32_000),
    "long_attention": RealModel(partial(_decoder, 4096, 256, 2, 1000), 4, 8, 1000),
    "bilstm": RealModel(_bilstm, 64, 8, 20_000),
    "recommender": RealModel(_recommender, 4096, 32, 1_000_000),
    "gru": RealModel(_gru, 256, 8, 10_000),
}
