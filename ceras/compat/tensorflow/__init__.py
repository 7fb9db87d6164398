"""A stand-in for `tensorflow`. Each module here adds a table of names to `namespace`."""

from types import ModuleType

from ceras.compat.tensorflow import (  # noqa: F401
    arrays,
    augmentation,
    autodiff,
    checkpoints,
    control,
    devices,
    files,
    functions,
    images,
    maths,
    namespace,
    networks,
    pipelines,
    randomness,
    state,
    strings,
    summaries,
    tensors,
    version1,
)


def stand_in(name: str) -> ModuleType:
    """The module for `tensorflow` or a name below it. From then on, tensors have its methods."""
    for part in (tensors, pipelines, checkpoints, functions, version1):
        part.add_tensorflow_methods()
    return namespace.find_module(name)
