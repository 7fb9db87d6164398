"""A model's way to `saving`, which stands above `models` and so is imported late."""

from __future__ import annotations

from collections.abc import Mapping
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ceras.common.hooks import adaptable
from ceras.common.types import FileLike

if TYPE_CHECKING:
    from ceras.models import Model


def saving_package() -> ModuleType:
    from ceras import saving

    return saving


@adaptable
def save_model(
    model: Model,
    filepath: FileLike,
    overwrite: bool = True,
    zipped: bool | None = None,
    **kwargs: Any,
) -> None:
    """Saves a whole model, atomically. See `ceras.saving.save_model`."""
    saving_package().save_model(model, filepath, overwrite, zipped, **kwargs)


@adaptable
def load_model(
    filepath: FileLike,
    custom_objects: Mapping[str, Any] | None = None,
    compile: bool = True,
    safe_mode: bool = True,
) -> Any:
    """The model that ceras or Keras saved in a file. See `ceras.saving.load_model`."""
    return saving_package().load_model(filepath, custom_objects, compile, safe_mode)


def model_from_json(json_string: str, custom_objects: Mapping[str, Any] | None = None) -> Any:
    """The model that `to_json` described, here or in any Keras from 2.0 on, with new weights."""
    return saving_package().loading.model_from_json(json_string, custom_objects)
