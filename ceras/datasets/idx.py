"""The IDX files in which MNIST and its relatives are published."""

import io
import math
from pathlib import Path

import numpy as np

from ceras.saving import limits

Split = tuple[np.ndarray, np.ndarray]
_UNSIGNED_BYTES = b"\0\0\x08"
_GZIP = b"\x1f\x8b"


def _read(path: Path, rank: int) -> np.ndarray:
    import gzip
    import zlib

    content = path.read_bytes()
    not_whole = ValueError(f"{path} is not a whole IDX file of rank {rank}. Download it again.")
    # Browsers unpack a download, at times, without renaming it.
    plain = io.BytesIO(content)
    file = gzip.GzipFile(fileobj=plain) if content.startswith(_GZIP) else plain
    try:
        header = file.read(4 + 4 * rank)
        if header[:4] != _UNSIGNED_BYTES + bytes([rank]) or len(header) != 4 + 4 * rank:
            raise not_whole
        shape = np.frombuffer(header, ">u4", offset=4).tolist()
        claimed = math.prod(max(size, 1) for size in shape)
        limits.check_expansion(
            len(content), claimed, f"The array of shape {tuple(shape)} in {path}"
        )
        data = file.read(math.prod(shape) + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"{path} is damaged: {error}. Download it again.") from error
    if len(data) != math.prod(shape):
        raise not_whole
    return np.frombuffer(data, "uint8").reshape(shape).copy()


def _find(folder: Path, name: str, rank: int) -> Path:
    # Some archives have a dot before "idx".
    for path in sorted(folder.glob(f"{name}[-.]idx{rank}-ubyte*")):
        if path.is_file() and path.name.endswith(("ubyte", "ubyte.gz")):
            return path
    raise FileNotFoundError(
        f"There is no {name}-idx{rank}-ubyte or {name}-idx{rank}-ubyte.gz in {folder}. Give the "
        "folder of the four IDX files, or leave out `path` to download them."
    )


def _read_split(folder: Path, split: str) -> Split:
    images = _read(_find(folder, f"{split}-images", 3), 3)
    labels = _read(_find(folder, f"{split}-labels", 1), 1)
    if len(images) != len(labels):
        raise ValueError(
            f"{folder} has {len(images)} {split} images but {len(labels)} labels. Use the files "
            "of one data set."
        )
    return images, labels


def read_folder(folder: Path) -> tuple[Split, Split]:
    """The training and test images, each with their labels."""
    return _read_split(folder, "train"), _read_split(folder, "t10k")
