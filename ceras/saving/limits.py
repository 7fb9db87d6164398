"""How large a model file may claim to be. Each limit is far above any real model."""

import json
from typing import Any

import numpy as np

MOST_CONFIG_BYTES = 64 << 20
MOST_NESTING = 128
MOST_ARRAY_BYTES = 16 << 30
MOST_MODEL_BYTES = 256 << 30
MOST_EXPANSION = 100
"""How many times its own size a file may unpack to, once past `_FREE_EXPANSION_BYTES`."""
_FREE_EXPANSION_BYTES = 256 << 20

_MARKS = b'[{]}"'
_NOT_MARKS = bytes(set(range(256)) - set(_MARKS))
_STEPS = bytes.maketrans(_MARKS, np.array([1, 1, -1, -1, 0], np.int8).tobytes())
_CHUNK = 1 << 16


def _in_mebibytes(size: int) -> str:
    return f"{size >> 20:,} MiB"


def require_at_most(limit: int, size: int, what: str) -> None:
    if size > limit:
        raise ValueError(
            f"{what} would take {_in_mebibytes(size)}, past the limit of {_in_mebibytes(limit)}. "
            "The file is probably damaged: get a new copy."
        )


def check_expansion(stored: int, unpacked: int, what: str) -> None:
    """Refuses `stored` bytes that claim to hold far more."""
    require_at_most(max(_FREE_EXPANSION_BYTES, MOST_EXPANSION * stored), unpacked, what)


def _is_too_deep(text: bytes) -> bool:
    """Counts the brackets outside strings, which is much quicker than parsing."""
    unescaped = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    steps = np.frombuffer(unescaped.translate(_STEPS, _NOT_MARKS), np.int8)
    depth, in_string = 0, False
    for start in range(0, len(steps), _CHUNK):
        chunk = steps[start : start + _CHUNK]
        quoted = np.logical_xor.accumulate(chunk == 0) ^ in_string
        depths = np.cumsum(chunk * ~quoted, dtype=np.int32)
        if depth + int(depths.max()) > MOST_NESTING:
            return True
        depth, in_string = depth + int(depths[-1]), quoted[-1]
    return False


def parse_config(text: str | bytes) -> Any:
    """The JSON value in `text`, if it is within the limits on size and nesting."""
    require_at_most(MOST_CONFIG_BYTES, len(text), "The config")
    text = text.encode(errors="surrogatepass") if isinstance(text, str) else bytes(text)
    if _is_too_deep(text):
        raise ValueError(
            f"The config is nested more than {MOST_NESTING} levels deep, which is the limit. The "
            "file is probably damaged: get a new copy."
        )
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"The config is not valid JSON ({error}). It may be cut short: get a new copy."
        ) from None


def dump_config(config: object) -> str:
    """The JSON of a config, unless `parse_config` would refuse it."""
    text = json.dumps(config)
    if len(text) > MOST_CONFIG_BYTES or _is_too_deep(text.encode()):
        raise ValueError(
            f"The model's config is past the limit of {_in_mebibytes(MOST_CONFIG_BYTES)} or "
            f"{MOST_NESTING} levels, so it could not be loaded. Keep large arrays in weights and "
            "not in constructor arguments, or use `save_weights`."
        )
    return text
