"""What scripts for TensorFlow 1 call around Keras: the set-up of GPUs, seeds, logs and old names.

They are at the top level too, where version 1 had them.
"""

import logging
from contextlib import AbstractContextManager, nullcontext
from types import SimpleNamespace
from typing import Any, NoReturn, Self

from ceras import backend
from ceras.compat.extensions import add_names

# Their tables have the functions that are renamed below.
from ceras.compat.tensorflow import maths, networks, randomness  # noqa: F401
from ceras.compat.tensorflow.advice import SESSIONS
from ceras.compat.tensorflow.namespace import NAMES, serve, served, unchanged
from ceras.compat.tensorflow.tensors import convert_to_tensor

_BOTH = "tf.compat.v1 tf"
_RENAMED = {
    "ceil": "math.ceil",
    "is_nan": "math.is_nan",
    "log": "math.log",
    "random_normal": "random.normal",
    "random_uniform": "random.uniform",
    "rsqrt": "math.rsqrt",
    "set_random_seed": "random.set_seed",
    "squared_difference": "math.squared_difference",
    "truncated_normal": "random.truncated_normal",
    "random.set_random_seed": "random.set_seed",
}
NAMES.update(
    {f"{top}.{old}": NAMES[f"tf.{new}"] for old, new in _RENAMED.items() for top in _BOTH.split()}
)


@served(_BOTH)
class ConfigProto(SimpleNamespace):
    def __init__(self, **options: object) -> None:
        super().__init__(**{"gpu_options": SimpleNamespace(), **options})


class _Graph:
    def as_default(self) -> AbstractContextManager[Any]:
        return nullcontext(self)


@served(_BOTH, "InteractiveSession")
@served(_BOTH)
class Session(_Graph):
    """Scripts make one only to give Keras their GPU options. It runs nothing."""

    def __init__(
        self, target: str = "", graph: _Graph | None = None, config: object = None
    ) -> None:
        if target:
            self.run()
        self.graph = graph or _Graph()

    def run(self, *args: object, **kwargs: object) -> NoReturn:
        raise RuntimeError(SESSIONS)

    def close(self) -> None:
        """It holds nothing."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def install() -> None:
    """The last step of that set-up hands the session to `keras.backend`."""
    add_names(backend, set_session=lambda session: None, get_session=Session)


serve(
    _BOTH,
    GPUOptions=SimpleNamespace,
    get_default_graph=lambda: _Graph(),
    reset_default_graph=unchanged,
    enable_eager_execution=unchanged,
    disable_eager_execution=unchanged,
    enable_v2_behavior=unchanged,
    disable_v2_behavior=unchanged,
    to_float=lambda x: convert_to_tensor(x, "float32"),
    to_int32=lambda x: convert_to_tensor(x, "int32"),
)
serve("tf.python.framework.ops", reset_default_graph=unchanged, disable_eager_execution=unchanged)

_logger = logging.getLogger("tensorflow")
serve(
    "tf.compat.v1.logging tf.logging",
    **{level: getattr(logging, level) for level in ("DEBUG", "INFO", "WARN", "ERROR", "FATAL")},
    **{level: getattr(_logger, level) for level in ("debug", "info", "warning", "error")},
    set_verbosity=_logger.setLevel,
)
