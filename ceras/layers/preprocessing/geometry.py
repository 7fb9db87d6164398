"""Layers that move pixels at random."""

import math
from collections.abc import Sequence
from typing import Any

from ceras import ops
from ceras.graph.shapes import Shape
from ceras.layers.core.arguments import as_choice, as_integer
from ceras.layers.preprocessing.augmentation import Augmentation, Bounds, as_interval, draw
from ceras.layers.preprocessing.images import fitted
from ceras.ops.image.warping import warp
from ceras.random.bits import Stream
from ceras.session import Tensor

_FLIPPED_AXES = {"horizontal": (2,), "vertical": (1,), "horizontal_and_vertical": (1, 2)}


class RandomFlip(Augmentation):
    """In training, mirrors each image with probability 1/2 along each axis that `mode` names.

    Args:
        mode: `"horizontal"`, `"vertical"` or `"horizontal_and_vertical"`.
        seed: An integer that makes the draws repeatable.
        data_format: `"channels_last"` or `"channels_first"`.
    """

    def __init__(
        self,
        mode: str = "horizontal_and_vertical",
        seed: int | None = None,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(seed, data_format, **kwargs)
        self.mode = as_choice("mode", mode, tuple(_FLIPPED_AXES))

    def _augment(self, stream: Stream, images: Tensor, is_mask: bool) -> Tensor:
        for number, axis in enumerate(_FLIPPED_AXES[self.mode]):
            flips = draw(stream, number, images.shape[0], 0, 1)[..., None] < 0.5
            images = ops.where(flips, ops.flip(images, axis), images)
        return images


class RandomCrop(Augmentation):
    """In training, cuts `(height, width)` pixels from one random place for the whole batch.

    Otherwise, and when the images are too small, it resizes their largest centre that has those
    proportions.
    """

    def __init__(
        self,
        height: int,
        width: int,
        seed: int | None = None,
        data_format: str | None = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(seed, data_format, name=name, **kwargs)
        self.height, self.width = as_integer("height", height), as_integer("width", width)

    def _change(self, images: Tensor, is_mask: bool) -> Tensor:
        return fitted(images, self.height, self.width, is_mask)

    def _augment(self, stream: Stream, images: Tensor, is_mask: bool) -> Tensor:
        if not (images.shape[1] >= self.height and images.shape[2] >= self.width):
            return self._change(images, is_mask)
        for axis, size in ((1, self.height), (2, self.width)):
            if spare := images.shape[axis] - size:
                start = draw(stream, axis - 1, 1, 0, spare + 1).astype("int32").reshape(())
                images = ops.take(images, ops.minimum(start, spare) + ops.arange(size), axis)
        return images


class _Warp(Augmentation):
    def __init__(
        self, fill_mode: str, interpolation: str, fill_value: float, *args: Any, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        modes = ("reflect", "wrap", "constant", "nearest")
        self.fill_mode, self.fill_value = as_choice("fill_mode", fill_mode, modes), fill_value
        self.interpolation = as_choice("interpolation", interpolation, ("nearest", "bilinear"))

    def _source(self, stream: Stream, shape: Shape, y: Tensor, x: Tensor) -> Sequence[Tensor]:
        """Where the pixel at `(y, x)` is read from, both counted from the centre."""
        raise NotImplementedError

    def _augment(self, stream: Stream, images: Tensor, is_mask: bool) -> Tensor:
        middle, centre = (images.shape[1] - 1) / 2, (images.shape[2] - 1) / 2

        def source_of(row: Tensor, column: Tensor) -> Sequence[Tensor]:
            y, x = row.astype("float32") - middle, column.astype("float32") - centre
            y, x = self._source(stream, images.shape, y, x)
            return y + middle, x + centre

        interpolation = "nearest" if is_mask else self.interpolation
        return warp(images, source_of, interpolation, self.fill_mode, self.fill_value)


class RandomRotation(_Warp):
    """In training, turns each image about its centre by a random angle.

    Args:
        factor: The bounds of the angle in whole turns, counter-clockwise. One number `x` means
            `(-x, x)`.
        fill_mode: What lies outside the image: `"reflect"`, `"wrap"`, `"nearest"` or
            `"constant"`.
        interpolation: `"bilinear"` or `"nearest"`.
        seed: An integer that makes the draws repeatable.
        fill_value: The constant.
        data_format: `"channels_last"` or `"channels_first"`.
    """

    def __init__(
        self,
        factor: Bounds,
        fill_mode: str = "reflect",
        interpolation: str = "bilinear",
        seed: int | None = None,
        fill_value: float = 0.0,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(fill_mode, interpolation, fill_value, seed, data_format, **kwargs)
        self.factor = as_interval("factor", factor)

    def _source(self, stream: Stream, shape: Shape, y: Tensor, x: Tensor) -> Sequence[Tensor]:
        angle = draw(stream, 0, shape[0], *self.factor) * math.tau
        sine, cosine = ops.sin(angle), ops.cos(angle)
        return sine * x + cosine * y, cosine * x - sine * y


class RandomZoom(_Warp):
    """In training, zooms each image about its centre. `RandomRotation` has the other arguments.

    Args:
        height_factor: The bounds of the zoom, from -1 to 1. 0.2 shows 20% more rows, and
            -0.2 shows 20% fewer. One number `x` means `(-x, x)`.
        width_factor: The same for columns. With None, the proportions stay.
    """

    def __init__(
        self,
        height_factor: Bounds,
        width_factor: Bounds | None = None,
        fill_mode: str = "reflect",
        interpolation: str = "bilinear",
        seed: int | None = None,
        fill_value: float = 0.0,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(fill_mode, interpolation, fill_value, seed, data_format, **kwargs)
        self.height_factor, self.width_factor = height_factor, width_factor
        self._bounds = [as_interval("height_factor", height_factor)]
        if width_factor is not None:
            self._bounds.append(as_interval("width_factor", width_factor))

    def _source(self, stream: Stream, shape: Shape, y: Tensor, x: Tensor) -> Sequence[Tensor]:
        zooms = [1 + draw(stream, n, shape[0], *bounds) for n, bounds in enumerate(self._bounds)]
        return y * zooms[0], x * zooms[-1]


class RandomTranslation(_Warp):
    """In training, shifts each image. `RandomRotation` has the other arguments.

    Args:
        height_factor: The bounds of the shift downwards, as shares of the height from -1 to 1.
            One number `x` means `(-x, x)`.
        width_factor: The same for the shift to the right.
    """

    def __init__(
        self,
        height_factor: Bounds,
        width_factor: Bounds,
        fill_mode: str = "reflect",
        interpolation: str = "bilinear",
        seed: int | None = None,
        fill_value: float = 0.0,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(fill_mode, interpolation, fill_value, seed, data_format, **kwargs)
        self.height_factor, self.width_factor = height_factor, width_factor
        self._down = as_interval("height_factor", height_factor)
        self._right = as_interval("width_factor", width_factor)

    def _source(self, stream: Stream, shape: Shape, y: Tensor, x: Tensor) -> Sequence[Tensor]:
        count, height, width, _ = shape
        down, right = draw(stream, 0, count, *self._down), draw(stream, 1, count, *self._right)
        return y - down * height, x - right * width
