"""Blurring, edges and structural similarity."""

from ceras import ops
from ceras.common.types import Sizes
from ceras.graph.shapes import shapes_differ
from ceras.ops.image.batches import as_batch, precise, stored_as
from ceras.ops.nn.convolution import depthwise_conv
from ceras.ops.nn.layout import per_axis
from ceras.ops.operands import as_float, as_floats
from ceras.session import Tensor, TensorLike, operation


def _bell(size: int, sigma: TensorLike) -> Tensor:
    offsets = (ops.arange(size) - (size - 1) / 2) / sigma
    return ops.softmax(-0.5 * offsets**2)


def _separably(x: Tensor, down: Tensor, across: Tensor, padding: str) -> Tensor:
    """Correlates each channel with the outer product of two vectors."""
    x = precise(x)
    for taps in (down[:, None, None, None], across[None, :, None, None]):
        kernel = ops.broadcast_to(taps, (*taps.shape[:2], x.shape[-1], 1))
        x = depthwise_conv(x, kernel, padding=padding, data_format="channels_last")
    return x


@operation
def gaussian_blur(
    images: TensorLike,
    kernel_size: Sizes = (3, 3),
    sigma: TensorLike = (1.0, 1.0),
    data_format: str | None = None,
) -> Tensor:
    """Blurs with a Gaussian, whose arguments are `(vertical, horizontal)`. Outside is 0."""
    x, restore = as_batch(images, data_format)
    height, width = per_axis(kernel_size, 2, "kernel_size")
    sigmas = ops.broadcast_to(precise(sigma), (2,))
    blurred = _separably(x, _bell(height, sigmas[0]), _bell(width, sigmas[1]), "same")
    return restore(stored_as(blurred, x.dtype))


@operation
def sobel_edges(images: TensorLike, data_format: str | None = None) -> Tensor:
    """The vertical and the horizontal Sobel gradient, on a new last axis. Outside is 0."""
    x, restore = as_batch(as_float(images), data_format)
    slope = ops.arange(3) - 1.0
    ridge = 2 - abs(slope)
    edges = [_separably(x, *taps, "same") for taps in ((slope, ridge), (ridge, slope))]
    return ops.stack([restore(edge.astype(x.dtype)) for edge in edges], -1)


@operation
def ssim(
    image1: TensorLike,
    image2: TensorLike,
    max_val: float = 1.0,
    filter_size: int = 11,
    filter_sigma: float = 1.5,
    k1: float = 0.01,
    k2: float = 0.03,
    data_format: str | None = None,
) -> Tensor:
    """The structural similarity (Wang et al., 2004) of each pair of images; 1 when equal.

    `max_val` is the range of the pixels. Local statistics come from a Gaussian window, and `k1`
    and `k2` keep the terms for brightness and contrast away from 0 / 0.
    """
    first, second = as_floats(image1, image2)
    if shapes_differ(first.shape, second.shape):
        raise ValueError(f"The images have shapes {first.shape} and {second.shape}. Resize one.")
    a, b = (precise(as_batch(x, data_format)[0]) for x in (first, second))
    bell = _bell(filter_size, filter_sigma)
    mean_a, mean_b, mean_product, mean_squares = (
        _separably(x, bell, bell, "valid") for x in (a, b, a * b, a * a + b * b)
    )
    product, squares = mean_a * mean_b, mean_a**2 + mean_b**2
    c1, c2 = (k1 * max_val) ** 2, (k2 * max_val) ** 2
    brightness = (2 * product + c1) / (squares + c1)
    structure = (2 * (mean_product - product) + c2) / (mean_squares - squares + c2)
    scores = ops.mean(brightness * structure, (1, 2, 3))
    return scores.reshape(first.shape[:-3]).astype(first.dtype)
