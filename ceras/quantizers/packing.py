"""Two 4-bit integers in a byte. Of two neighbours, the first has the low bits."""

import numpy as np

from ceras import ops
from ceras.graph.shapes import Shape, normalize_axis
from ceras.session import Tensor, TensorLike, convert_to_tensor

_BYTES = ("int8", "uint8")


def pack_int4(arr: TensorLike, axis: int = 0, dtype: str = "int8") -> tuple[Tensor, Shape, int]:
    """The bytes, their shape, and the length that `axis` had. It is computed at once.

    Args:
        arr: Integers from -8 to 7, or for `"uint8"` from 0 to 15.
        axis: The axis that is halved. An odd length is padded with a 0.
        dtype: That of `arr` and of the bytes: `"int8"` or `"uint8"`.
    """
    values = np.moveaxis(np.asarray(arr), axis, 0)
    if dtype not in _BYTES:
        raise ValueError(f"`dtype` must be one of {_BYTES}, but got {dtype!r}.")
    if values.dtype != dtype:
        raise TypeError(f"Expected {dtype} values to pack, but got {values.dtype}. Cast them.")
    packed = values[::2] & 15
    packed[: len(values) // 2] |= values[1::2] << 4
    result = convert_to_tensor(np.moveaxis(packed, 0, axis), dtype)
    return result, tuple(result.shape), len(values)


def nibbles(packed: Tensor, axis: int) -> Tensor:
    """With a new axis of two, at `axis`: the low bits and the high bits. They have 32 bits each."""
    wide = "int32" if packed.dtype == "int8" else "uint32"
    shifts = ops.reshape(28 - 4 * ops.arange(2, dtype=wide), (2, *[1] * (packed.ndim - axis)))
    return ops.right_shift(
        ops.left_shift(ops.expand_dims(ops.cast(packed, wide), axis), shifts), 28
    )


def unpack_int4(packed: TensorLike, orig_len: int, axis: int = 0, dtype: str = "int8") -> Tensor:
    """The inverse of `pack_int4`.

    Args:
        packed: The bytes.
        orig_len: The length that `axis` had.
        axis: The axis that was halved.
        dtype: `"int8"` for integers from -8 to 7, or `"uint8"` for those from 0 to 15.
    """
    packed = convert_to_tensor(packed)
    if dtype not in _BYTES:
        raise ValueError(f"`dtype` must be one of {_BYTES}, but got {dtype!r}.")
    if packed.dtype not in _BYTES:
        raise TypeError(f"Expected bytes to unpack, but got {packed.dtype}. Use `pack_int4`'s.")
    axis, shape = normalize_axis(axis, packed.ndim), list(packed.shape)
    shape[axis] *= 2
    values = ops.cast(ops.reshape(nibbles(ops.cast(packed, dtype), axis + 1), shape), dtype)
    return values[(slice(None),) * axis + (slice(orig_len),)]
