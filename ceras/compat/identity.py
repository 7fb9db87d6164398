"""What `keras` says of itself once it is an alias: that it is the Keras that ceras follows."""

from importlib.machinery import ModuleSpec
from importlib.metadata import Distribution
from os import PathLike
from pathlib import Path
from types import ModuleType

import ceras
from ceras.saving.versions import KERAS_VERSION


class _Keras(ModuleType):
    """All of `ceras`, but for its version."""

    __version__ = KERAS_VERSION

    @staticmethod
    def version() -> str:
        return KERAS_VERSION

    def __getattr__(self, name: str) -> object:
        return getattr(ceras, name)

    def __dir__(self) -> list[str]:
        return dir(ceras)

    def __reduce__(self) -> str:
        """cloudpickle, and so joblib, knows only plain modules."""
        return "KERAS"


KERAS = _Keras("keras", ceras.__doc__)
KERAS.__spec__ = ModuleSpec("keras", None, is_package=True)


class KerasDistribution(Distribution):
    """The answer to `importlib.metadata.version("keras")`."""

    def read_text(self, filename: str) -> str | None:
        return f"Name: keras\nVersion: {KERAS_VERSION}\n" if filename == "METADATA" else None

    def locate_file(self, path: str | PathLike[str]) -> Path:
        return Path(ceras.__file__).parents[1] / path
