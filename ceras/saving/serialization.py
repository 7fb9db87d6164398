"""Keras's names for turning objects into configs and back."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ceras.common import configs, registry, sharing
from ceras.common.hooks import adaptable
from ceras.common.settings import settings


def serialize_keras_object(obj: object) -> Any:
    """An object's class and config, in JSON's types."""
    return sharing.describe_whole(configs.serialize, obj)[0]


@contextmanager
def deserializing(custom_objects: Mapping[str, Any] | None, safe_mode: bool) -> Iterator[None]:
    """The block in which one whole config becomes objects."""
    was_safe = settings.safe_mode
    settings.safe_mode = was_safe and safe_mode is not False
    try:
        with registry.CustomObjectScope(custom_objects), sharing.making_whole():
            yield
    finally:
        settings.safe_mode = was_safe


@adaptable
def deserialize_keras_object(
    config: object,
    custom_objects: Mapping[str, Any] | None = None,
    safe_mode: bool = True,
    *,
    module_objects: Mapping[str, Any] | None = None,
    printable_module_name: str = "object",
) -> Any:
    """The inverse of `serialize_keras_object`.

    Names are looked up among the built-in, registered and custom objects; nothing is imported.
    `safe_mode=False` also allows the bytecode of a `Lambda` layer, which can do anything.
    `module_objects` are a library's own classes. With them, a bare name gives an instance, and an
    unknown one is an error that speaks of a `printable_module_name`.
    """
    with deserializing({**(module_objects or {}), **(custom_objects or {})}, safe_mode):
        if not (module_objects and isinstance(config, str)):
            return configs.deserialize(config)
        if (found := registry.find(config, "custom")) is None:
            raise ValueError(
                f"Unknown {printable_module_name} {config!r}. Use one of {list(module_objects)}."
            )
        return found() if isinstance(found, type) else found


def get_registered_object(
    name: str,
    custom_objects: Mapping[str, Any] | None = None,
    module_objects: Mapping[str, Any] | None = None,
) -> Any:
    """The user's class or function of that name, or None."""
    tables = {**(module_objects or {}), **(custom_objects or {})}
    # No built-in object lives in that namespace.
    return registry.find(name, "custom") or tables.get(name)
