"""The base of the image layers, and those that draw nothing."""

from collections.abc import Callable
from typing import Any

from ceras import ops
from ceras.common.settings import standardize_data_format
from ceras.common.types import Config, Nested
from ceras.layers.base.layer import Layer
from ceras.layers.core.arguments import as_choice, as_integer
from ceras.ops.image.batches import as_batch
from ceras.session import Tensor, TensorLike

Change = Callable[[Tensor, bool], Tensor]
"""Takes `(batch, height, width, channels)`, and whether that holds class numbers."""


class ImageLayer(Layer):
    """Takes an image, a batch of them, or a dict of `"images"` and `"segmentation_masks"`."""

    def __init__(
        self, data_format: str | None = None, bounding_box_format: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.bounding_box_format = bounding_box_format
        """It says nothing of images. A call with boxes is refused."""
        self.data_format = standardize_data_format(data_format)

    def _change(self, images: Tensor, is_mask: bool) -> Tensor:
        raise NotImplementedError

    def _as_pixels(self, images: Tensor) -> Tensor:
        return ops.cast(images, self.compute_dtype)

    def _applied(self, change: Change, data: Nested) -> Nested:
        def apply(images: TensorLike, is_mask: bool) -> Tensor:
            batch, restore = as_batch(images, self.data_format)
            return restore(change(batch if is_mask else self._as_pixels(batch), is_mask))

        if not isinstance(data, dict):
            return apply(data, False)
        if "images" not in data or "bounding_boxes" in data:
            raise ValueError(
                'A dict for an image layer needs "images", and cannot have "bounding_boxes", '
                f"which ceras does not move. This one has the keys {list(data)}."
            )
        changed = [key for key in ("images", "segmentation_masks") if key in data]
        return data | {key: apply(data[key], key != "images") for key in changed}

    def call(self, data: Nested, training: bool | None = True) -> Nested:
        return self._applied(self._change, data)

    def get_config(self) -> Config:
        config = super().get_config()
        if self._is_configured_by_call():
            return config
        boxes = (
            {"bounding_box_format": self.bounding_box_format} if self.bounding_box_format else {}
        )
        return config | {"data_format": self.data_format} | boxes


def fitted(images: Tensor, height: int, width: int, is_mask: bool) -> Tensor:
    """The largest centre with the proportions of `(height, width)`, resized to that."""
    return ops.image.resize(
        images,
        (height, width),
        "nearest" if is_mask else "bilinear",
        crop_to_aspect_ratio=True,
        data_format="channels_last",
    )


class Resizing(ImageLayer):
    """Resizes images to `(height, width)`. The other arguments are those of `ops.image.resize`.

    Shapes: 3 or 4 axes, of which the two spatial ones change. The dtype stays.
    """

    def __init__(
        self,
        height: int,
        width: int,
        interpolation: str = "bilinear",
        crop_to_aspect_ratio: bool = False,
        pad_to_aspect_ratio: bool = False,
        fill_mode: str = "constant",
        fill_value: float = 0.0,
        antialias: bool = False,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(data_format, **kwargs)
        self.height, self.width = as_integer("height", height), as_integer("width", width)
        filters = ("nearest", "bilinear", "bicubic", "lanczos3", "lanczos5", "area")
        self.interpolation = as_choice("interpolation", interpolation, filters)
        self.crop_to_aspect_ratio = crop_to_aspect_ratio
        self.pad_to_aspect_ratio = pad_to_aspect_ratio
        self.fill_mode = as_choice("fill_mode", fill_mode, ("constant",))
        self.fill_value, self.antialias = fill_value, bool(antialias)

    def _as_pixels(self, images: Tensor) -> Tensor:
        return images

    def _change(self, images: Tensor, is_mask: bool) -> Tensor:
        return ops.image.resize(
            images,
            (self.height, self.width),
            "nearest" if is_mask else self.interpolation,
            self.antialias,
            self.crop_to_aspect_ratio,
            self.pad_to_aspect_ratio,
            self.fill_mode,
            self.fill_value,
            "channels_last",
        )


class CenterCrop(ImageLayer):
    """Cuts out the central `(height, width)` pixels, as floats.

    An image that is too small is cut to those proportions and enlarged.
    """

    def __init__(
        self, height: int, width: int, data_format: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(data_format, **kwargs)
        self.height, self.width = as_integer("height", height), as_integer("width", width)

    def _change(self, images: Tensor, is_mask: bool) -> Tensor:
        top, left = (images.shape[1] - self.height) // 2, (images.shape[2] - self.width) // 2
        if top >= 0 and left >= 0:
            return images[:, top : top + self.height, left : left + self.width]
        return fitted(images, self.height, self.width, is_mask)
