"""Keras 2's spellings, as tables and thin adapters over the current interface."""

import importlib
from types import ModuleType

from ceras.compat.keras2 import patching


def install() -> None:
    """Switches the old spellings on for the rest of the process."""
    if patching.is_patched():
        return
    # Later parts wrap earlier ones, so `arguments` sees a call first.
    for part in [
        "layers",
        "models",
        "training",
        "optimizers",
        "callbacks",
        "helpers",
        "paths",
        "members",
        "arguments",
    ]:
        importlib.import_module(f"{__name__}.{part}").install()


def find_module(path: str) -> ModuleType | None:
    """The module at `path` below `keras`, such as "layers.core", or None if there is none."""
    from ceras.compat.keras2.paths import old_module

    if (old := old_module(path)) is not None:
        return old
    name = f"ceras.{path}".rstrip(".")
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        return None
