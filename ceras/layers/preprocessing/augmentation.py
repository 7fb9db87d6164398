"""The base of the layers that change images at random, and those that change their colours."""

import threading
from collections.abc import Sequence
from functools import partial
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from ceras import ops
from ceras.common.types import Nested
from ceras.layers.core.arguments import as_number
from ceras.layers.preprocessing.images import ImageLayer
from ceras.random.bits import Stream
from ceras.random.draws import current_draws
from ceras.random.seed_generator import SeedGenerator
from ceras.session import Tensor
from ceras.session.scopes import is_tracing

Bounds: TypeAlias = float | Sequence[float]
"""Two bounds, or one number that stands for both."""
Interval = tuple[float, float]
_seed_lock = threading.Lock()


def as_interval(name: str, value: object, least: float = -1, most: float = 1) -> Interval:
    """Two bounds in order. One number `x` stands for `-x` and `x`, as far as `least` allows."""
    if isinstance(value, Real):
        size = abs(as_number(name, value, least, most))
        return max(-size, least), size
    if not isinstance(value, (list, tuple)) or len(value) != 2:
        raise ValueError(f"`{name}` must be a number or two of them, but got {value!r}.")
    low, high = sorted(as_number(name, bound, least, most) for bound in value)
    return low, high


def draw(stream: Stream, number: int, count: int, low: float, high: float) -> Tensor:
    """The layer's `number`th random value for each of `count` images, as `(count, 1, 1)`."""
    source = stream.branch(number) if number else stream
    return Tensor(source.uniform((count, 1, 1))) * (high - low) + low


class Augmentation(ImageLayer):
    """Acts unless `training` is false, so it also acts in a dataset's `map`."""

    def __init__(self, seed: int | None, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(data_format, **kwargs)
        self.seed, self.generator = seed, SeedGenerator(seed)

    def _augment(self, stream: Stream, images: Tensor, is_mask: bool) -> Tensor:
        raise NotImplementedError

    def _change(self, images: Tensor, is_mask: bool) -> Tensor:
        return images

    def _next_stream(self) -> Stream:
        if is_tracing() or current_draws() is not None:
            return Stream.from_seed(self.generator)
        # Counting on the host gives each of the user's threads a seed of its own.
        with _seed_lock:
            pair = self.generator.state.numpy()
            self.generator.state.assign(pair + np.array([0, 1], "uint32"))
        return Stream.from_seed(pair).of_this_rank()

    def call(self, data: Nested, training: bool | None = True) -> Nested:
        change = partial(self._augment, self._next_stream()) if training else self._change
        return self._applied(change, data)


class _ColorAugmentation(Augmentation):
    _least_factor: float

    def __init__(
        self,
        factor: Bounds,
        value_range: Sequence[float] = (0, 255),
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(seed, **kwargs)
        self.factor = as_interval("factor", factor, self._least_factor)
        if np.shape(value_range) != (2,):
            raise ValueError(f"`value_range` must be two numbers, but got {value_range!r}.")
        self.value_range = tuple(sorted(np.asarray(value_range).tolist()))

    def _recolor(self, stream: Stream, images: Tensor) -> Tensor:
        raise NotImplementedError

    def _augment(self, stream: Stream, images: Tensor, is_mask: bool) -> Tensor:
        if is_mask:
            return images
        return ops.clip(self._recolor(stream, images), *self.value_range).astype(images.dtype)


class RandomBrightness(_ColorAugmentation):
    """In training, adds one random number to all pixels of each image.

    Args:
        factor: The bounds of that number as shares of `value_range`, from -1 to 1. One number
            `x` means `(-x, x)`.
        value_range: The lowest and highest pixel values, to which the result is clipped.
        seed: An integer that makes the draws repeatable.
    """

    _least_factor = -1

    def _recolor(self, stream: Stream, images: Tensor) -> Tensor:
        shares = draw(stream, 0, images.shape[0], *self.factor)[..., None]
        return images + shares * (self.value_range[1] - self.value_range[0])


class RandomContrast(_ColorAugmentation):
    """In training, stretches each channel of each image about its mean.

    Args:
        factor: `(a, b)`, from 0 to 1, for a stretch between `1 - a` and `1 + b`. One number `x`
            means `(0, x)`.
        value_range: The lowest and highest pixel values, to which the result is clipped.
        seed: An integer that makes the draws repeatable.
    """

    _least_factor = 0

    def _recolor(self, stream: Stream, images: Tensor) -> Tensor:
        stretch = draw(stream, 0, images.shape[0], 1 - self.factor[0], 1 + self.factor[1])
        mean = ops.mean(images, (1, 2), keepdims=True)
        return (images - mean) * stretch[..., None] + mean
