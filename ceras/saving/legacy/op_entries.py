"""Config entries for ops."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

from ceras import activations, ops
from ceras.models import op_config
from ceras.saving.legacy.entries import Entry, is_users


def op_entry(function: Callable[..., Any], name: str) -> Entry:
    module, class_name = op_config.module_of(function), op_config.class_name(function)
    return {"module": module, "class_name": class_name, "config": {"name": name}, "name": name}


@cache
def _modules_by_class_name() -> dict[str, str | None]:
    return {
        spelling: op_config.module_of(function)
        for namespace in (activations, ops.image, ops)
        for name, function in vars(namespace).items()
        if inspect.isfunction(function) and not name.startswith("_")
        for spelling in (op_config.class_name(function), name.title().replace("_", ""))
    }


def with_module(entry: Entry) -> Entry:
    """In an `.h5` file, only the lack of `trainable` tells the op `Add` from the layer."""
    if "module" in entry or "trainable" in entry["config"] or is_users(entry["class_name"]):
        return entry
    module = _modules_by_class_name().get(entry["class_name"])
    return entry if module is None else entry | {"module": module}
