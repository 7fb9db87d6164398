"""`tf.io`: local files, and the images in them."""

from __future__ import annotations

import glob
import io
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ceras.common.atomic import replacing
from ceras.common.types import DTypeLike, PathLike
from ceras.compat.tensorflow.functions import require_values
from ceras.compat.tensorflow.images import convert_image_dtype
from ceras.compat.tensorflow.namespace import serve, served
from ceras.compat.tensorflow.tensors import TextLike, on_host
from ceras.ops.operands import check_choice
from ceras.session import TensorLike
from ceras.utils.images import in_mode, pillow

if TYPE_CHECKING:
    from PIL.Image import Image

_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}


def _local(name: PathLike | bytes) -> str:
    if "://" in (path := os.fsdecode(name)):
        raise ValueError(f"ceras reads only local files, but got {path}. Download it first.")
    return path


@served("tf.io")
def write_file(filename: PathLike | bytes, contents: TextLike) -> None:
    require_values("`tf.io.write_file`")
    with replacing(_local(filename)) as draft:
        draft.write_bytes(on_host(contents).item())


def _opened(contents: TextLike) -> Any:
    """Like TensorFlow, it goes by the bytes, and does not apply an EXIF rotation."""
    Image = pillow()
    try:
        image = Image.open(io.BytesIO(encoded := on_host(contents).item()))
        image.load()
    except (OSError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
        raise ValueError(
            f"Could not decode an image of {len(encoded)} bytes that begins with {encoded[:16]!r}. "
            "Pass the result of `tf.io.read_file`, and remove damaged files."
        ) from error
    return image


def _pixels(image: Image, channels: int | None, dtype: DTypeLike = "uint8") -> Any:
    check_choice("channels", channels, (None, 0, *_MODES))
    is_grey = pillow().getmodebase(image.mode) == "L" and image.mode != "P"
    own = (1 if is_grey else 3) + image.has_transparency_data
    if image.mode.startswith("I") and dtype != "uint8" and channels in (None, 0, 1):
        array = np.asarray(image).astype("uint16")
    else:
        array = np.asarray(in_mode(image, _MODES[channels or own]))
    return on_host(convert_image_dtype(np.atleast_3d(array), dtype))


@served("tf.io tf.image")
def decode_image(
    contents: TextLike,
    channels: int | None = None,
    dtype: DTypeLike = "uint8",
    name: str | None = None,
    expand_animations: bool = True,
) -> Any:
    if (image := _opened(contents)).format != "GIF":
        return _pixels(image, channels, dtype)
    from PIL import ImageSequence

    frames = [_pixels(frame, channels or 3, dtype) for frame in ImageSequence.Iterator(image)]
    return on_host(np.stack(frames)) if expand_animations else frames[0]


def _encoded(image: TensorLike, **options: object) -> Any:
    array = np.asarray(image)
    if array.dtype != "uint8" or array.ndim != 3:
        raise ValueError(
            f"Expected a uint8 image with channels, but got {array.dtype} of shape {array.shape}. "
            "Use `tf.image.convert_image_dtype`."
        )
    picture = pillow().fromarray(array[..., 0] if array.shape[-1] == 1 else array)
    picture.save(file := io.BytesIO(), **options)
    return on_host(file.getvalue())


serve(
    "tf.io tf.image",
    decode_jpeg=lambda contents, channels=0: _pixels(_opened(contents), channels),
    decode_bmp=lambda contents, channels=0: _pixels(_opened(contents), channels),
    decode_png=lambda contents, channels=0, dtype="uint8": _pixels(
        _opened(contents), channels, dtype
    ),
    decode_gif=lambda contents: decode_image(contents),
    encode_png=lambda image, compression=-1: _encoded(
        image, format="PNG", compress_level=compression
    ),
    encode_jpeg=lambda image, *, quality=95: _encoded(image, format="JPEG", quality=quality),
)
serve(
    "tf.io",
    read_file=lambda filename: on_host(Path(_local(filename)).read_bytes()),
    decode_raw=lambda input_bytes, out_type: on_host(
        np.frombuffer(on_host(input_bytes).item(), out_type)
    ),
)


def _on_path(function: Callable[[str], Any]) -> Callable[..., Any]:
    return lambda path: function(_local(path))


@served("tf.io.gfile")
def GFile(name: PathLike | bytes, mode: str = "r") -> Any:
    return open(_local(name), mode, encoding=None if "b" in mode else "utf-8")


serve(
    "tf.io.gfile",
    exists=_on_path(os.path.exists),
    isdir=_on_path(os.path.isdir),
    listdir=_on_path(os.listdir),
    makedirs=_on_path(lambda path: os.makedirs(path, exist_ok=True)),
    remove=_on_path(os.remove),
    rmtree=_on_path(shutil.rmtree),
    glob=lambda pattern: [
        path for one in on_host(pattern).flat for path in sorted(glob.glob(_local(one)))
    ],
)
