"""`tf.image`. In a dataset, decoded images stay on the host until they have one size."""

import enum
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ceras import ops
from ceras.common import dtypes
from ceras.common.types import DTypeLike
from ceras.compat.tensorflow.functions import maps_an_element
from ceras.compat.tensorflow.namespace import serve, served
from ceras.compat.tensorflow.tensors import as_tensor, on_host
from ceras.graph.shapes import as_shape
from ceras.ops.operands import check_choice, check_rank
from ceras.session import Tensor, TensorLike
from ceras.session.tensor_base import TensorBase
from ceras.utils import resizing

_LAST = "channels_last"
_IMAGE_AXES = (-3, -2, -1)


@served("tf.image")
class ResizeMethod(enum.StrEnum):
    BILINEAR = "bilinear"
    NEAREST_NEIGHBOR = "nearest"
    BICUBIC = "bicubic"
    AREA = "area"
    LANCZOS3 = "lanczos3"
    LANCZOS5 = "lanczos5"
    GAUSSIAN = "gaussian"
    MITCHELLCUBIC = "mitchellcubic"


def as_images(images: TensorLike) -> Tensor | np.ndarray:
    images = images if isinstance(images, np.ndarray) else as_tensor(images)
    check_rank("tf.image", images, 3, 4)
    return images


def _result(array: np.ndarray) -> Any:
    return on_host(array) if maps_an_element() else ops.convert_to_tensor(array)


@served("tf.image")
def convert_image_dtype(image: TensorLike, dtype: DTypeLike, saturate: bool = False) -> Any:
    """Floats always saturate. Without `saturate`, TensorFlow leaves that result undefined."""
    library: Any = np if isinstance(image, np.ndarray) else ops
    image = np.asarray(image) if library is np else as_tensor(image)
    old, new = dtypes.standardize_dtype(image.dtype), dtypes.standardize_dtype(dtype)
    before, after = (int(np.iinfo(x).max) if dtypes.is_integer(x) else None for x in (old, new))
    if before and after:
        is_narrower = before >= after
        factor = (max(before, after) + 1) // (min(before, after) + 1)
        image = image // factor if is_narrower else image.astype(new) * factor
    elif before:
        image = image.astype("float64" if new == "float64" else "float32") * (1 / before)
    elif after:
        image = image * (after + 0.5)
    return _result(dtypes.cast_array(image, new)) if library is np else ops.cast(image, new)


@served("tf.image")
def resize(
    images: TensorLike,
    size: Sequence[int] | Tensor | np.ndarray,
    method: str = "bilinear",
    preserve_aspect_ratio: bool = False,
    antialias: bool = False,
) -> Any:
    images, size = as_images(images), as_shape(size)
    check_choice("method", method, resizing.INTERPOLATIONS)
    if len(size) != 2 or any(count < 1 for count in size):
        raise ValueError(f"`size` must be a positive height and width, but got {size}.")
    if preserve_aspect_ratio:
        old = np.array(images.shape[-3:-1], "float32")
        size = as_shape(np.round(old * (np.array(size, "float32") / old).min()).astype(int))
    if not antialias and (maps_an_element() or not isinstance(images, TensorBase)):
        array = np.asarray(images)
        resized = [resizing.resized(x, size, method) for x in array.reshape(-1, *array.shape[-3:])]
        return _result(np.stack(resized) if array.ndim == 4 else resized[0])
    images = images if method == "nearest" else ops.cast(images, "float32")
    return ops.image.resize(images, size, str(method), antialias, data_format=_LAST)


@served("tf.image")
def pad_to_bounding_box(
    image: TensorLike, offset_height: int, offset_width: int, target_height: int, target_width: int
) -> Any:
    corner = {"top_padding": offset_height, "left_padding": offset_width}
    size = {"target_height": target_height, "target_width": target_width}
    return ops.image.pad_images(image, **corner, **size, data_format=_LAST)


@served("tf.image")
def crop_to_bounding_box(
    image: TensorLike,
    offset_height: int | Tensor,
    offset_width: int | Tensor,
    target_height: int,
    target_width: int,
) -> Any:
    image, offsets = as_images(image), (offset_height, offset_width)
    size = as_shape((target_height, target_width))
    for offset, count, limit in zip(offsets, size, image.shape[-3:-1]):
        if not isinstance(offset, TensorBase) and (offset < 0 or offset + count > limit):
            raise ValueError(f"A box of {size} at {offsets} leaves an image of {image.shape}.")
    starts = [0, *offsets, 0][4 - image.ndim :]
    return ops.slice(image, starts, (*image.shape[:-3], *size, image.shape[-1]))


@served("tf.image")
def resize_with_pad(
    image: TensorLike,
    target_height: int,
    target_width: int,
    method: str = "bilinear",
    antialias: bool = False,
) -> Any:
    shape = as_images(image).shape[-3:-1]
    fitted, (top, left) = resizing.fitted_box(shape, (target_height, target_width))
    inner = resize(image, fitted, method, antialias=antialias)
    return pad_to_bounding_box(inner, top, left, target_height, target_width)


@served("tf.image")
def resize_with_crop_or_pad(image: TensorLike, target_height: int, target_width: int) -> Any:
    height, width = (image := as_images(image)).shape[-3:-1]
    top, left = max(height - target_height, 0) // 2, max(width - target_width, 0) // 2
    inner = image[..., top : top + target_height, left : left + target_width, :]
    top, left = max(target_height - height, 0) // 2, max(target_width - width, 0) // 2
    return pad_to_bounding_box(inner, top, left, target_height, target_width)


@served("tf.image")
def central_crop(image: TensorLike, central_fraction: float) -> Any:
    if not 0 < central_fraction <= 1:
        raise ValueError(f"`central_fraction` must be in (0, 1], but got {central_fraction}.")
    height, width = (image := as_images(image)).shape[-3:-1]
    top, left = (int((size - size * central_fraction) / 2) for size in (height, width))
    return as_tensor(image[..., top : height - top, left : width - left, :])


@served("tf.image")
def rot90(image: TensorLike, k: int | Tensor = 1) -> Any:
    return ops.rot90(as_images(image), int(k), (-3, -2))


@served("tf.image")
def per_image_standardization(image: TensorLike) -> Any:
    image = ops.cast(as_images(image), "float32")
    least = (image.shape[-3] * image.shape[-2] * image.shape[-1]) ** -0.5
    centred = image - ops.mean(image, _IMAGE_AXES, True)
    return centred / ops.maximum(ops.std(image, _IMAGE_AXES, True), least)


@served("tf.image")
def total_variation(images: TensorLike) -> Any:
    steps = (ops.abs(ops.diff(as_images(images), axis=axis)) for axis in (-3, -2))
    return sum(ops.sum(step, _IMAGE_AXES) for step in steps)


def _in_floats(change: Callable[[Any], Any], image: TensorLike) -> Any:
    """Integers are changed as fractions of their range."""
    if dtypes.is_float((image := as_tensor(image)).dtype):
        return change(image)
    return convert_image_dtype(change(convert_image_dtype(image, "float32")), image.dtype)


def _in_hsv(change: Callable[..., Any], image: TensorLike) -> Any:
    def changed(rgb: Tensor) -> Tensor:
        planes = ops.unstack(ops.image.rgb_to_hsv(rgb, _LAST), axis=-1)
        return ops.image.hsv_to_rgb(ops.stack(change(*planes), -1), _LAST)

    return _in_floats(changed, image)


@served("tf.image")
def adjust_brightness(image: TensorLike, delta: TensorLike) -> Any:
    return _in_floats(lambda x: x + delta, image)


@served("tf.image")
def adjust_contrast(images: TensorLike, contrast_factor: TensorLike) -> Any:
    def stretched(x: Tensor) -> Tensor:
        mean = ops.mean(x, (-3, -2), True)
        return (x - mean) * contrast_factor + mean

    return _in_floats(stretched, images)


@served("tf.image")
def adjust_saturation(image: TensorLike, saturation_factor: TensorLike) -> Any:
    return _in_hsv(lambda h, s, v: (h, ops.clip(s * saturation_factor, 0, 1), v), image)


@served("tf.image")
def adjust_hue(image: TensorLike, delta: TensorLike) -> Any:
    return _in_hsv(lambda h, s, v: ((h + delta) % 1, s, v), image)


@served("tf.image")
def psnr(a: TensorLike, b: TensorLike, max_val: float) -> Any:
    peak = convert_image_dtype(ops.cast(max_val, as_tensor(a).dtype), "float32")
    first, second = (convert_image_dtype(as_tensor(x), "float32") for x in (a, b))
    return 10 * ops.log10(peak**2 / ops.mean(ops.square(first - second), _IMAGE_AXES))


serve(
    "tf.image",
    flip_left_right=lambda image: ops.flip(as_images(image), -2),
    flip_up_down=lambda image: ops.flip(as_images(image), -3),
    transpose=lambda image: ops.swapaxes(as_images(image), -3, -2),
    grayscale_to_rgb=lambda images: ops.broadcast_to(images, (*images.shape[:-1], 3)),
    rgb_to_grayscale=lambda images: _in_floats(
        lambda x: ops.sum(x * ops.array([0.2989, 0.587, 0.114], x.dtype), -1, True), images
    ),
    rgb_to_hsv=lambda images: ops.image.rgb_to_hsv(images, _LAST),
    hsv_to_rgb=lambda images: ops.image.hsv_to_rgb(images, _LAST),
    adjust_gamma=lambda image, gamma=1, gain=1: _in_floats(lambda x: gain * x**gamma, image),
    ssim=lambda img1, img2, max_val, filter_size=11, filter_sigma=1.5, k1=0.01, k2=0.03: (
        ops.image.ssim(img1, img2, max_val, filter_size, filter_sigma, k1, k2, _LAST)
    ),
)


@served("tf.image")
def extract_patches(
    images: TensorLike,
    sizes: Sequence[int],
    strides: Sequence[int],
    rates: Sequence[int],
    padding: str,
) -> Any:
    window, steps, gaps = (tuple(numbers[1:3]) for numbers in (sizes, strides, rates))
    return ops.image.extract_patches(images, window, steps, gaps, padding.lower(), _LAST)
