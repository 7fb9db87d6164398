"""The one resizer: which pixels along an axis make each new one, and with what weights.

Pixel `j` has its centre at `j`. A caller states its convention by where it puts the centres of the
new pixels. Centres in a NumPy array give taps that are worked out on the host. Centres in a tensor
give taps that are part of the graph, whose sizes may have names.
"""

import math
from collections.abc import Callable
from types import ModuleType
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from ceras import ops
from ceras.graph import indexing
from ceras.graph.shapes import with_size
from ceras.graph.windows import Window, windows
from ceras.session import Tensor, as_node
from ceras.session.tensor_base import TensorBase

Array: TypeAlias = Tensor | np.ndarray
Edge: TypeAlias = Literal["repeat", "exclude", "blank"]
"""A tap beyond the edge repeats the last pixel, or is excluded and the others weigh more.
`"blank"` excludes it too, and gives 0 for a new pixel whose centre is outside the image."""


def _library(x: Array) -> ModuleType:
    return np if isinstance(x, np.ndarray) else ops


class Filter(NamedTuple):
    """`weight_at` is for distances below `radius`. Its scale does not matter."""

    radius: float
    weight_at: Callable[[Array], Array]


def cubic(b: float, c: float) -> Filter:
    """Mitchell and Netravali's family. That of Keys, with the coefficient `a`, is `(0, -a)`."""

    def weight_at(x: Array) -> Array:
        near = ((2 - 1.5 * b - c) * x + (2 * b + c - 3)) * x * x + (1 - b / 3)
        far = (x - 2) * (x - 2) * (b / 3 + c - (b / 6 + c) * x)
        return _library(x).where(x < 1, near, far)

    return Filter(2, weight_at)


def _lanczos(lobes: int) -> Filter:
    def weight_at(x: Array) -> Array:
        library = _library(x)
        angle = math.pi * library.maximum(x, 1e-4)
        return lobes * library.sin(angle) * library.sin(angle / lobes) / angle**2

    return Filter(lobes, weight_at)


FILTERS = {
    "bilinear": Filter(1, lambda x: 1 - x),
    "bicubic": cubic(0, 1 / 2),
    "mitchellcubic": cubic(1 / 3, 1 / 3),
    "gaussian": Filter(1.5, lambda x: _library(x).exp(-2 * x**2)),
    "lanczos3": _lanczos(3),
    "lanczos5": _lanczos(5),
}


class Taps(NamedTuple):
    """How one axis is resized.

    Attributes:
        places: The old pixels of each new one, `(new, taps)`; or `(new,)` without `weights`. One
            that lies outside the axis has no weight.
        weights: Those of `places`, or None if pixels are copied.
        factor: If set, the places of pixel `i` are those around `i // factor`. Views can read
            them, and their gradient needs no scatter.
        reads_all: Whether `places` is a single row of all the old pixels.
    """

    places: Array
    weights: Array | None = None
    factor: int | None = None
    reads_all: bool = False


def half_pixel_centres(
    outputs: Array, scale: float | TensorBase[Tensor], shift: float | TensorBase[Tensor] = 0
) -> Array:
    """Where the new pixels `outputs` lie if, from the edge, `p` moves to `p * scale + shift`."""
    return (outputs + 0.5 - shift) / scale - 0.5


def nearest_taps(places: Array, length: int) -> Taps:
    """Copies the pixels at `places`, which are whole numbers, or the nearest that the axis has."""
    places = _library(places).clip(places, 0, length - 1).astype("int32")
    if isinstance(places, np.ndarray):
        factor = len(places) // length
        if np.array_equal(places, np.arange(length).repeat(factor)):
            return Taps(places, factor=factor)
    return Taps(places)


def area_taps(outputs: Array, length: int, dtype: str) -> Taps:
    """The mean over the stretch that each new pixel covers. `outputs` counts them from 0."""
    library, count = _library(outputs), outputs.shape[0]
    # In units of `1 / count` pixels, all edges are whole numbers.
    starts = outputs[:, None] * length
    places = starts // count + library.arange(math.ceil(length / count) + 1)
    ends = library.minimum(starts + length, (places + 1) * count)
    overlaps = library.maximum(ends - library.maximum(starts, places * count), 0)
    return Taps(places, overlaps.astype(dtype) / length)


def filter_taps(
    centres: Array,
    length: int,
    kernel: Filter,
    edge: Edge,
    stretch: float | Tensor = 1,
    factor: int | None = None,
) -> Taps:
    """The pixels within the reach of `kernel` from each of `centres`, with weights that sum to 1.

    Args:
        centres: Where each new pixel lies along the old axis.
        length: The size of the old axis.
        kernel: The filter.
        edge: What becomes of taps beyond the ends.
        stretch: Widens the filter, which is how shrinking is antialiased. If it is a tensor, the
            reach is not known in advance, and every pixel is a tap.
        factor: Promises that `centres` enlarge the axis by this whole number.
    """
    library, centres = _library(centres), centres[:, None]
    if isinstance(stretch, Tensor):
        places = library.arange(length)[None]
    elif factor is not None:
        radius = math.ceil(kernel.radius)
        own = library.arange(centres.shape[0])[:, None] // factor
        places = own + library.arange(-radius, radius + 1)
    else:
        reach = kernel.radius * stretch
        first = library.floor(centres - reach).astype("int32") + 1
        places = first + library.arange(math.ceil(2 * reach))
    distances = abs(centres - places) / stretch
    counts = distances < kernel.radius
    if edge == "repeat":
        places, factor = library.clip(places, 0, length - 1), None  # Views have zeros there.
    else:
        counts = counts & (places >= 0) & (places < length)
    if edge == "blank":
        counts = counts & (centres >= -0.5) & (centres <= length - 0.5)
    weights = library.where(counts, kernel.weight_at(distances), 0)
    total = library.sum(weights, 1, keepdims=True)
    weights = weights / library.where(total == 0, 1, total)
    return Taps(places, weights, factor, reads_all=isinstance(stretch, Tensor))


def repeated(x: Tensor, axis: int, factor: int) -> Tensor:
    """Each pixel `factor` times, as a view."""
    column = ops.expand_dims(x, axis + 1)
    copies = ops.broadcast_to(column, with_size(column.shape, axis + 1, factor))
    return copies.reshape(with_size(x.shape, axis, x.shape[axis] * factor))


def _read(x: Tensor, axis: int, taps: Taps) -> Tensor:
    if taps.factor is not None:
        return repeated(x, axis, taps.factor)
    return Tensor(indexing.take(as_node(x), as_node(taps.places, "int32"), axis))


def resample(x: Tensor, axis: int, taps: Taps) -> Tensor:
    """`x` with `axis` resized. It must hold floats if the taps have weights."""
    if taps.weights is None:
        return _read(x, axis, taps)
    count, width = taps.weights.shape
    rows = x.reshape(math.prod(x.shape[:axis]), x.shape[axis], math.prod(x.shape[axis + 1 :]))
    if taps.factor is not None:
        window = Window((width,), (1,), (1,), ((width // 2, width // 2),))
        rows = Tensor(windows(as_node(rows), window))
    values = rows[:, None] if taps.reads_all else _read(rows, 1, taps)
    weights = taps.weights[:, :, None]
    if isinstance(weights, np.ndarray):
        weights = ops.convert_to_tensor(weights, x.dtype)
    return ops.sum(values * weights, 2).reshape(with_size(x.shape, axis, count))


def resample_on_host(image: np.ndarray, axis: int, taps: Taps) -> np.ndarray:
    """`resample` for axis 0 or 1 of `(height, width, channels)`, with taps from the host."""
    places = np.asarray(taps.places).T
    if taps.weights is None:
        return image.take(places, axis)
    weights = np.ascontiguousarray(np.asarray(taps.weights).T, "float32")
    # A weight for each number of a row keeps NumPy's inner loop long.
    spread = weights[..., None, None] if axis == 0 else weights[..., None].repeat(image.shape[2], 2)
    places = places.clip(0, image.shape[axis] - 1)
    result = image.take(places[0], axis) * spread[0]
    for tap in range(1, len(places)):
        result += image.take(places[tap], axis) * spread[tap]
    return result
