"""The kinds of argument that many functions take. `session` has `TensorLike`."""

import os
from collections.abc import Sequence
from typing import IO, Any, TypeAlias

import numpy as np

DTypeLike: TypeAlias = str | type | np.dtype[Any]
"""Such as `"float32"`, `float` or `np.float32`."""
ShapeLike: TypeAlias = int | Sequence[int | None]
"""One size or several. None is a size that is not known."""
Axes: TypeAlias = int | Sequence[int]
Sizes: TypeAlias = int | Sequence[int]
"""One for all axes, or one for each, as for a kernel or strides."""
PathLike: TypeAlias = str | os.PathLike[str]
FileLike: TypeAlias = PathLike | IO[bytes]
Config: TypeAlias = dict[str, Any]
"""What `get_config` returns."""
Nested: TypeAlias = Any
"""Tensors or other leaves, alone or in lists, tuples and dicts, whose shape no type can state."""
