"""One layout inside every image op, whatever the caller's is."""

from collections.abc import Callable

from ceras import ops
from ceras.common import dtypes
from ceras.ops.nn.layout import channels_last, in_format
from ceras.ops.operands import in_full_precision
from ceras.session import Tensor, TensorLike, as_node, convert_to_tensor


def as_batch(
    images: TensorLike, data_format: str | None, spatial_axes: int = 2
) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    """`(batch, *space, channels)`, and the function that gives a result the caller's layout."""
    x = convert_to_tensor(images)
    is_single = x.ndim == spatial_axes + 1
    if not is_single and x.ndim != spatial_axes + 2:
        raise ValueError(
            f"Expected {spatial_axes} spatial axes, a channel axis and perhaps a batch axis, but "
            f"got shape {x.shape}. Give grey images a channel axis of size 1."
        )

    def restore(result: Tensor) -> Tensor:
        result = in_format(as_node(result), data_format)
        return result.reshape(result.shape[1:]) if is_single else result

    return Tensor(channels_last(x[None] if is_single else x, data_format)), restore


def precise(x: TensorLike) -> Tensor:
    """`x` as floats of at least 32 bits."""
    return in_full_precision(x)[0]


def stored_as(values: Tensor, dtype: str) -> Tensor:
    """Computed pixels in the image's dtype. Integers are rounded, and saturate."""
    return ops.cast(values if dtypes.is_float(dtype) else ops.round(values), dtype)
