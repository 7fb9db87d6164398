"""What the rules need to know of an entry: a dict with a `class_name` and a `config`."""

from typing import Any

from ceras.common import registry

Entry = dict[str, Any]


def is_entry(value: object) -> bool:
    return (
        isinstance(value, dict) and isinstance(value.get("class_name"), str) and "config" in value
    )


def is_functional(entry: Entry) -> bool:
    return "input_layers" in entry["config"]


def is_users(name: str) -> bool:
    """Whether the name is among the custom objects. No built-in object lives in that namespace."""
    return registry.find(name, "custom") is not None


def class_of(entry: Entry, namespace: str) -> Any:
    """The user's or the built-in class that the entry names, or None."""
    names = (entry.get("registered_name"), entry["class_name"])
    found = (registry.find(name, namespace) for name in names if name)
    return next((item for item in found if isinstance(item, type)), None)


def function_entry(name: str, namespace: str | None = None) -> Entry:
    """Without a namespace, only one of the user's functions answers to the name."""
    module = "builtins" if namespace is None else f"keras.{namespace}"
    return {"module": module, "class_name": "function", "config": name}


def current_name(layer_name: str) -> str:
    """Keras 2 allowed "/" in the name of a layer."""
    return layer_name.replace("/", "_")


def unsupported(entry: Entry, what: str) -> ValueError:
    return ValueError(
        f"The {entry['class_name']} layer {entry['config'].get('name')!r} {what} that ceras "
        "cannot restore. Build an equal model in code, and give the file to its `load_weights`."
    )
