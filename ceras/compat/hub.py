"""Running KerasHub, as it is, without TensorFlow."""

import builtins
import functools
from collections.abc import Callable, Mapping, Sequence
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

import numpy as np

from ceras import data
from ceras.common import tree
from ceras.common.hooks import hooks
from ceras.common.types import Nested
from ceras.compat import hub_files
from ceras.compat.extensions import add_members
from ceras.layers import Layer
from ceras.models import Model
from ceras.session import function

_ABSENT = ("tensorflow", "tensorflow_text")
"""Without them, KerasHub prepares text and images in Python."""
_TAKE_DATASETS = ("keras_hub.src.utils.pipeline_model", "keras_hub.src.models.causal_lm")
"""These ask `tensorflow` for no more than `tf.data`."""


class _NeverMade:
    """They also test whether a value is one of TensorFlow's own."""


_ONLY_DATA = ModuleType("tensorflow")
vars(_ONLY_DATA).update(data=data, Tensor=_NeverMade, RaggedTensor=_NeverMade)


def _import_for_hub(
    name: str,
    globals: Mapping[str, object] | None = None,
    locals: Mapping[str, object] | None = None,
    fromlist: Sequence[str] = (),
    level: int = 0,
) -> ModuleType:
    if name == "tensorflow" and (globals or {}).get("__name__") in _TAKE_DATASETS:
        return _ONLY_DATA
    if not level and name.partition(".")[0] in _ABSENT:
        raise ModuleNotFoundError(f"On ceras, KerasHub does not get `{name}`.", name=name)
    if name in hub_files.OWN_MEMBERS and not level:
        return hub_files.stand_in(name)
    return builtins.__import__(name, globals, locals, fromlist, level)


class _WithoutTensorFlow(Loader):
    """Gives a module its own `import`, so the rest of the process still has the stand-in."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = _builtins()
        self._loader.exec_module(module)


@functools.cache
def _builtins() -> dict[str, object]:
    return vars(builtins) | {"__import__": _import_for_hub}


def _keep_generate_function(model: Model, step: Callable[..., object] | None) -> None:
    """On a backend that it does not know, KerasHub leaves the step uncompiled."""
    compiles = step is not None and step == getattr(model, "generate_step", None)
    is_eager = getattr(model, "run_eagerly", False)
    vars(model)["generate_function"] = (
        function(step) if step and compiles and not is_eager else step
    )


def _as_strings(leaf: object) -> object:
    if not (isinstance(leaf, np.ndarray) and leaf.dtype.kind in "OSU"):
        return leaf
    return tree.map_structure(lambda x: x.decode() if isinstance(x, bytes) else x, leaf.tolist())


def _with_text_in_lists(layer: Layer, arguments: Nested) -> Nested:
    """A dataset gives text as an array of bytes, which not all of KerasHub's tokenizers take."""
    is_hubs = any(base.__module__.startswith("keras_hub.") for base in type(layer).__mro__)
    return (
        tree.map_structure(_as_strings, arguments)
        if is_hubs and not isinstance(layer, Model)
        else arguments
    )


def find_spec(fullname: str, path: Sequence[str] | None) -> ModuleSpec | None:
    """For `keras_hub` and the modules in it."""
    spec = PathFinder.find_spec(fullname, path)
    if fullname == "keras_hub":
        if spec is None:
            raise ModuleNotFoundError(
                "KerasHub is not installed. In ceras's folder, run `pip install '.[hub]'`.",
                name=fullname,
            )
        add_members(Model, generate_function=property(None, _keep_generate_function))
        hooks.expects_pretrained, hooks.unconverted_arguments = True, _with_text_in_lists
    if spec and spec.loader:
        spec.loader = _WithoutTensorFlow(spec.loader)
    return spec
