"""`Resize` and `Upsample`. The host works out each axis's taps and weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ceras import ops
from ceras.graph.shapes import with_size
from ceras.interop.onnx_import.known import Known
from ceras.interop.onnx_import.operators.layout import Layout
from ceras.interop.onnx_import.operators.table import Context, Static, choose, operator
from ceras.ops.image.taps import (
    FILTERS,
    Edge,
    cubic,
    filter_taps,
    half_pixel_centres,
    nearest_taps,
    resample,
)
from ceras.saving import limits
from ceras.session import Tensor

_ROUNDINGS = {
    "round_prefer_floor": lambda at: np.ceil(at - 0.5),
    "round_prefer_ceil": lambda at: np.floor(at + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


def _sources(mode: str, length: int, size: int, scale: float, region: Any) -> np.ndarray:
    """Where each element of the result lies along the input's axis."""
    limits.require_at_most(limits.MOST_CONFIG_BYTES, size, "One resized axis")
    places, exact = np.arange(size), length * scale
    centres = np.asarray(half_pixel_centres(places, scale))
    start, end = region
    spread = places / (size - 1) if size > 1 else np.full(size, 0.5)
    choices = {
        "half_pixel": centres,
        "half_pixel_symmetric": centres + length / 2 * (1 - size / exact),
        "pytorch_half_pixel": centres * (size > 1),
        "tf_half_pixel_for_nn": centres + 0.5,
        "align_corners": spread * (length - 1) * (size > 1),
        "asymmetric": places / scale,
        "tf_crop_and_resize": (start + spread * (end - start)) * (length - 1),
    }
    # Rounding errors must not decide which neighbour is the nearest.
    return choose("coordinate_transformation_mode", mode, choices).round(9)


def _along(values: np.ndarray, x: Tensor, axis: int, dtype: str) -> Tensor:
    return Known(values.reshape(with_size((1,) * x.ndim, axis, -1)), dtype)


def _targets(lengths: list[int], scales: Static, sizes: Static, policy: str) -> tuple[Any, Any]:
    """The size and the scale of each resized axis."""
    if len(sizes or scales or ()) != len(lengths) or min(sizes or scales) <= 0:
        raise ValueError(f"It needs {len(lengths)} positive scales or sizes.")
    if not sizes:
        return np.multiply(lengths, scales, dtype="float32").astype(int).tolist(), scales
    ratios = np.divide(sizes, lengths)
    policies = {"stretch": None, "not_larger": np.min, "not_smaller": np.max}
    if pick := choose("keep_aspect_ratio_policy", policy, policies):
        ratios = np.full(len(lengths), pick(ratios))
        sizes = np.floor(ratios * lengths + 0.5).astype(int).tolist()
    return sizes, ratios


@operator("Resize")
def resize(
    x: Tensor,
    roi: Static = None,
    scales: Static = None,
    sizes: Static = None,
    /,
    *,
    antialias: int = 0,
    axes: Sequence[int] | None = None,
    coordinate_transformation_mode: str = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0.0,
    keep_aspect_ratio_policy: str = "stretch",
    mode: str = "nearest",
    nearest_mode: str = "round_prefer_floor",
    context: Context,
) -> Tensor:
    transformation, is_old = coordinate_transformation_mode, context.opset < 11
    if is_old:
        roi, scales, transformation = None, roi, "asymmetric"
    linear = FILTERS["bilinear"]
    kernels = {
        "nearest": None,
        "linear": linear,
        "bilinear": linear,
        "cubic": cubic(0, -cubic_coeff_a),
    }
    kernel, layout = choose("mode", mode, kernels), Layout.of(x)
    edge: Edge = "exclude" if exclude_outside else "repeat"
    x, chosen = layout.enter(x), layout.axes(axes)
    crops = transformation == "tf_crop_and_resize"
    regions = np.reshape(roi, (2, -1)).T if crops and roi else [(0, 1)] * len(chosen)
    lengths = [x.shape[axis] for axis in chosen]
    targets = _targets(lengths, scales, sizes, keep_aspect_ratio_policy)
    y = ops.cast(x, "float32") if kernel else x
    outside: list[Tensor] = []
    for axis, length, size, scale, region in zip(chosen, lengths, *targets, regions, strict=True):
        sources = _sources(transformation, length, size, scale, region)
        if np.array_equal(sources, np.arange(length)):
            continue
        if kernel:
            stretch = max(1 / scale, 1) if antialias else 1
            taps = filter_taps(sources, length, kernel, edge, stretch)
        else:
            rounding = ("ceil" if scale < 1 else "floor") if is_old else nearest_mode
            taps = nearest_taps(choose("nearest_mode", rounding, _ROUNDINGS)(sources), length)
        y = resample(y, axis, taps)
        if crops:
            outside.append(_along((sources < 0) | (sources > length - 1), y, axis, "bool"))
    for mask in outside:
        y = ops.where(mask, extrapolation_value, y)
    return layout.leave(ops.cast(y, x.dtype))


@operator("Upsample")
def upsample(x: Tensor, /, scales: Static, *, mode: str = "nearest", context: Context) -> Tensor:
    return resize(x, scales, mode=mode, context=context._replace(opset=10))
