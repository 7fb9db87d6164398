"""The random functions of `tf.image`, each with a stateless twin."""

from collections.abc import Callable
from typing import Any

import ceras.random
from ceras import ops
from ceras.common.types import ShapeLike
from ceras.compat.tensorflow.images import (
    adjust_brightness,
    adjust_contrast,
    adjust_hue,
    adjust_saturation,
    as_images,
)
from ceras.compat.tensorflow.namespace import serve
from ceras.compat.tensorflow.randomness import generator_for, stateless
from ceras.compat.tensorflow.tensors import as_tensor
from ceras.graph.shapes import as_shape
from ceras.session import TensorLike


def _random_flip(axis: int, seeded: Callable[[Any], Any]) -> Callable[..., Any]:
    def flipped(image: TensorLike, seed: TensorLike | None = None) -> Any:
        image = as_tensor(as_images(image))
        chances = ceras.random.uniform((*image.shape[:-3], 1, 1, 1), seed=seeded(seed))
        return ops.where(chances < 0.5, ops.flip(image, axis), image)

    return flipped


def _random_shift(adjust: Callable[..., Any], seeded: Callable[[Any], Any]) -> Callable[..., Any]:
    return lambda image, max_delta, seed=None: adjust(
        image, ceras.random.uniform((), -max_delta, max_delta, seed=seeded(seed))
    )


def _random_scale(adjust: Callable[..., Any], seeded: Callable[[Any], Any]) -> Callable[..., Any]:
    return lambda image, lower, upper, seed=None: adjust(
        image, ceras.random.uniform((), lower, upper, seed=seeded(seed))
    )


def _random_crop(seeded: Callable[[Any], Any]) -> Callable[..., Any]:
    def cropped(value: TensorLike, size: ShapeLike, seed: TensorLike | None = None) -> Any:
        value, size = as_tensor(value), as_shape(size)
        if len(size) != value.ndim or any(new > old for new, old in zip(size, value.shape)):
            raise ValueError(f"Cannot crop {size} from {value.shape}. Give a size for each axis.")
        choices = ops.convert_to_tensor([old - new + 1 for new, old in zip(size, value.shape)])
        return ops.slice(
            value, ceras.random.randint((len(size),), 0, choices, seed=seeded(seed)), size
        )

    return cropped


for _prefix, _seeded in (("random", generator_for), ("stateless_random", stateless)):
    _augmentations = {
        "flip_left_right": _random_flip(-2, _seeded),
        "flip_up_down": _random_flip(-3, _seeded),
        "brightness": _random_shift(adjust_brightness, _seeded),
        "hue": _random_shift(adjust_hue, _seeded),
        "contrast": _random_scale(adjust_contrast, _seeded),
        "saturation": _random_scale(adjust_saturation, _seeded),
        "crop": _random_crop(_seeded),
    }
    serve("tf.image", **{f"{_prefix}_{name}": x for name, x in _augmentations.items()})
