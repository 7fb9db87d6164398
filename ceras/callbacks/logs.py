"""Logs on their way from the device to a callback."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ceras.callbacks.callback import Logs
from ceras.common.hooks import hooks
from ceras.session.tensor import to_numpy

Hook = TypeVar("Hook", bound=Callable[..., None])


def read_logs(logs: Logs) -> dict[str, Any]:
    """A flat copy with floats for scalars and arrays for other tensors. It waits for the device."""
    plain: dict[str, Any] = {}
    for name, value in to_numpy(logs or {}).items():
        if isinstance(value, dict):
            plain |= read_logs(value)
        else:
            plain[name] = float(value) if _is_scalar(value) else value
    return hooks.wrap_logs(plain) if hooks.wrap_logs else plain


def _is_scalar(value: object) -> bool:
    return isinstance(value, (np.ndarray, np.number)) and value.ndim == 0


def takes_unread_logs(hook: Hook) -> Hook:
    """Marks a batch hook that gets tensors, and calls `read_logs` only when it needs numbers."""
    vars(hook)["takes_unread_logs"] = True
    return hook
