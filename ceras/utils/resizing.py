"""Resizing decoded images on the host, as `tf.image.resize` does.

Pillow's filters widen when they shrink an image, and so give other pixels than those that a model
trained with Keras has seen. The device would compile a kernel for every size of photograph.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ceras import ops
from ceras.common.settings import standardize_data_format
from ceras.session.tensor_base import TensorBase
from ceras.utils.images import central_box, require_choice


def _cubic(b: float, c: float, x: np.ndarray) -> np.ndarray:
    """Mitchell and Netravali's family, times six."""
    near = np.polyval([12 - 9 * b - 6 * c, 12 * b + 6 * c - 18, 0, 6 - 2 * b], x)
    far = np.polyval([-b - 6 * c, 6 * b + 30 * c, -12 * b - 48 * c, 8 * b + 24 * c], x)
    return np.where(x < 1, near, far)


_FILTERS: dict[str, tuple[float, Callable[[np.ndarray], np.ndarray]]] = {
    "bilinear": (1, lambda x: 1 - x),
    "bicubic": (2, partial(_cubic, 0, 1 / 2)),
    "mitchellcubic": (2, partial(_cubic, 1 / 3, 1 / 3)),
    "gaussian": (1.5, lambda x: np.exp(-2 * x**2)),
    "lanczos3": (3, lambda x: np.sinc(x) * np.sinc(x / 3)),
    "lanczos5": (5, lambda x: np.sinc(x) * np.sinc(x / 5)),
}
"""The reach of each, and its weight at a distance."""
INTERPOLATIONS = (*_FILTERS, "area", "nearest")


@lru_cache(512)
def _taps(old: int, new: int, interpolation: str) -> tuple[np.ndarray, np.ndarray]:
    """Which old pixels make each new one, and their weights; both of shape `(taps, new)`."""
    scale = old / new
    centers = (np.arange(new) + 0.5) * scale
    reach = (scale + 1) / 2 if interpolation == "area" else _FILTERS[interpolation][0]
    places = np.floor(centers - reach + 0.5) + np.arange(np.ceil(2 * reach))[:, None]
    distances = abs(places + 0.5 - centers)
    if interpolation == "area":
        weights = np.minimum(reach - distances, min(scale, 1))
    else:
        weights = _FILTERS[interpolation][1](distances)
    weights = weights * ((distances < reach) & (places >= 0) & (places < old))
    return places.clip(0, old - 1).astype(int), (weights / weights.sum(0)).astype("float32")


def _resized_axis(image: np.ndarray, axis: int, size: int, interpolation: str) -> np.ndarray:
    old = image.shape[axis]
    if interpolation == "nearest":
        centers = (np.arange(size, dtype="float32") + 0.5) * (np.float32(old) / np.float32(size))
        return image.take(centers.astype(int), axis, mode="clip")
    if old == size and interpolation not in ("gaussian", "mitchellcubic"):  # Those two blur.
        return image
    places, weights = _taps(old, size, interpolation)
    # A weight for each number of a row keeps NumPy's inner loop long.
    spread = weights[..., None, None] if axis == 0 else weights[..., None].repeat(image.shape[2], 2)
    result = image.take(places[0], axis) * spread[0]
    for tap in range(1, len(places)):
        result += image.take(places[tap], axis) * spread[tap]
    return result


def resized(image: np.ndarray, size: tuple[int, ...], interpolation: str) -> np.ndarray:
    """`(height, width, channels)`, as float32 unless the interpolation is `"nearest"`."""
    for axis in (0, 1):
        image = _resized_axis(image, axis, size[axis], interpolation)
    return image if interpolation == "nearest" else image.astype("float32", copy=False)


def resized_with_bars(image: np.ndarray, size: tuple[int, ...], interpolation: str) -> np.ndarray:
    """Keeps the image's proportions, and fills the rest of `size` with zeros."""
    old, new = np.array(image.shape[:2], "float32"), np.array(size, "float32")
    exact = old / (old / new).max()
    inner = resized(image, tuple(exact.astype(int).clip(1)), interpolation)
    top, left = ((new - exact) // 2).astype(int).clip(0)
    padded = np.zeros((*size, image.shape[2]), inner.dtype)
    padded[top : top + inner.shape[0], left : left + inner.shape[1]] = inner
    return padded


def smart_resize(
    x: Any, size: Any, interpolation: str = "bilinear", data_format: str = "channels_last"
) -> Any:
    """Resizes the largest middle part that has the proportions of `size`, `(height, width)`.

    `x` is an image or a batch of them. A tensor gives a tensor, and an array gives an array.
    """
    if isinstance(x, TensorBase):
        return ops.image.resize(
            x, size, interpolation, crop_to_aspect_ratio=True, data_format=data_format
        )
    require_choice("interpolation", interpolation, INTERPOLATIONS)
    if np.ndim(x) not in (3, 4) or len(size) != 2 or min(size) < 1:
        raise ValueError(
            f"Expected images with 3 or 4 axes and a positive `(height, width)`, but got the shape "
            f"{np.shape(x)} and the size {size}."
        )
    channels = -1 if standardize_data_format(data_format) == "channels_last" else -3
    images = np.moveaxis(x, channels, -1)
    left, top, right, bottom = central_box(images.shape[-3:], size)
    batch = images.reshape(-1, *images.shape[-3:])[:, top:bottom, left:right]
    results = np.array([resized(image, size, interpolation) for image in batch])
    return np.moveaxis(results.reshape(*images.shape[:-3], *size, images.shape[-1]), -1, channels)
