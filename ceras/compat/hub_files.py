"""What KerasHub's modules get for the libraries that fetch and read weights.

Their errors then name the cure, and a file does not count as memory while it is read.
"""

import builtins
from collections.abc import Iterator, KeysView
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

import numpy as np

from ceras.saving import safetensors


class _Tensors:
    def __init__(self, path: Path) -> None:
        self._path, self._stored = path, safetensors.stored_in(path)

    def keys(self) -> KeysView[str]:
        return self._stored.keys()

    def get_tensor(self, name: str) -> np.ndarray:
        if name not in self._stored:
            raise ValueError(
                f"{str(self._path)!r} lacks the tensor {name!r}. Check that it belongs to the "
                "`config.json` beside it, and to the class that loads it."
            )
        return np.asarray(self._stored[name])


@contextmanager
def _safe_open(filename: str, framework: str) -> Iterator[_Tensors]:
    assert framework in ("np", "numpy")
    yield _Tensors(Path(filename))


def _hf_hub_download(repo_id: str, filename: str) -> str:
    import huggingface_hub

    try:
        return huggingface_hub.hf_hub_download(repo_id, filename)
    except huggingface_hub.errors.LocalEntryNotFoundError:
        # KerasHub asks for other files only to learn whether they exist.
        if filename != "config.json":
            raise
        raise ConnectionError(
            f"{repo_id!r} has not been downloaded, and Hugging Face cannot be reached. Check the "
            "network and `HF_HUB_OFFLINE`, or pass a folder that holds the model."
        ) from None


OWN_MEMBERS: dict[str, dict[str, object]] = {
    "safetensors": {"safe_open": _safe_open},
    "huggingface_hub": {"hf_hub_download": _hf_hub_download},
}


def stand_in(name: str) -> ModuleType:
    """The library, but for its `OWN_MEMBERS`."""
    library, module = builtins.__import__(name), ModuleType(name)
    vars(module).update(OWN_MEMBERS[name], __getattr__=lambda member: getattr(library, member))
    return module
