"""Weights in the safetensors format, under names such as `block/dense/kernel`."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from ceras.common.callers import warn_at_users_line
from ceras.common.extras import import_extra
from ceras.common.interrupts import interrupts
from ceras.layers import Layer
from ceras.layers.base.internals import cleared_by_loading, saved_values, saved_weights
from ceras.models import Model
from ceras.models.transfer import matched_arrays, names_of, sample
from ceras.saving import assignment, versions
from ceras.saving.layout import join, paths_of
from ceras.session import Variable
from ceras.session.variable import cell_of

ENDING = ".safetensors"
_PLACES = "ceras_places"
"""In the metadata: the name of the tensor at each place of Keras's layout, as JSON."""
_READABLE = "BOOL U8 I8 U16 I16 U32 I32 U64 I64 F16 BF16 F32 F64"


def is_its_start(head: bytes) -> bool:
    """The length of a header in eight bytes, and then JSON."""
    return head[8:9] == b"{" and head[7] == 0


def _layers(model: Model, skipped: Iterable[object]) -> list[tuple[str, Layer]]:
    return [(path, x) for path, x in paths_of(model, skipped) if isinstance(x, Layer)]


def _as_written(weight: Variable, value: np.ndarray) -> np.ndarray:
    if cell_of(weight).dtype == "bfloat16":
        return value.astype(import_extra("ml_dtypes", "safetensors").bfloat16, order="C")
    return np.asarray(value, order="C")


def write(model: Model, path: Path, skipped: Iterable[object]) -> None:
    library = import_extra("safetensors.numpy", "safetensors")
    names, places, arrays = names_of(model), {}, {}
    for place, layer in _layers(model, skipped):
        for number, (weight, value) in enumerate(zip(saved_weights(layer), saved_values(layer))):
            name = places[join(place, str(number))] = names.get(
                id(weight), join(place, weight.name)
            )
            arrays[name] = _as_written(weight, value.numpy())
    stamp = {key: str(value) for key, value in versions.STAMP.items()}
    library.save_file(arrays, path, stamp | {_PLACES: json.dumps(places)})


class Stored:
    """A tensor that is read when NumPy asks for it."""

    def __init__(self, path: Path, name: str, view: Any) -> None:
        self._path, self._name, self.shape = path, name, tuple(view.get_shape())
        if (dtype := view.get_dtype()) not in _READABLE.split():
            raise ValueError(f"The tensor {name[:80]!r} has dtype {dtype}. Convert it to float16.")
        if dtype == "BF16":  # Importing it teaches NumPy that dtype.
            import_extra("ml_dtypes", "safetensors")

    def __array__(self, dtype: None = None, copy: bool | None = None) -> np.ndarray:
        # While the file stays open, all that was read of it counts as the process's memory.
        with _opened(self._path) as file:
            return file.get_tensor(self._name)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    library = import_extra("safetensors", "safetensors")
    try:
        with library.safe_open(path, "np") as file:
            yield file
    except library.SafetensorError as error:
        raise ValueError(
            f"{path.name!r} is not a whole safetensors file ({str(error)[:120]}). Copy or "
            "download it again."
        ) from None


def stored_in(path: Path) -> dict[str, Stored]:
    with _opened(path) as file:
        return {name: Stored(path, name, file.get_slice(name)) for name in file.keys()}  # noqa: SIM118


def _places_in(metadata: Mapping[str, str]) -> dict[str, object] | None:
    if _PLACES not in metadata:
        return None
    versions.check_format({key: int(x) if x.isdecimal() else x for key, x in metadata.items()})
    with suppress(ValueError):
        if isinstance(places := json.loads(metadata[_PLACES]), dict):
            return places
    raise ValueError("The file's list of layers is damaged. Load it with `by_name=True`.")


def read(
    model: Model, path: Path, by_name: bool, skip_mismatch: bool, skipped: Iterable[object]
) -> None:
    """Nothing changes unless all can be read."""
    stored = stored_in(path)
    with _opened(path) as file:
        places = None if by_name else _places_in(file.metadata() or {})
    layers, names = _layers(model, skipped), names_of(model)
    by_names = matched_arrays(stored, model) if places is None else {}
    pairs, lacking, unfitting = [], [], []
    for place, layer in layers:
        own = []
        for number, weight in enumerate(saved_weights(layer)):
            name = (places or {}).get(join(place, str(number)), by_names.get(id(weight)))
            if (found := stored.get(str(name))) is None:
                lacking.append(names.get(id(weight), weight.path))
            elif found.shape != weight.shape:
                unfitting.append(f"{name} is {found.shape} and not {tuple(weight.shape)}")
            else:
                own.append((weight, found))
        if len(own) == len(saved_weights(layer)) or by_name:
            pairs += [*own, *((x, np.zeros(x.shape)) for x in cleared_by_loading(layer) if own)]
    problems = [f"The file lacks {sample(lacking)}."] * bool(lacking and not by_name)
    problems += [f"In the file, {sample(unfitting)}."] * bool(unfitting)
    if problems and not skip_mismatch:
        renaming = " For another library's names, use `transfer_weights`." * (places is None)
        raise assignment.Mismatch(" ".join(problems) + renaming)
    if problems:
        warn_at_users_line(f"Some layers were skipped. {' '.join(problems)}")
    _assign_in_turn(pairs)


def _assign_in_turn(pairs: list[tuple[Variable, Any]]) -> None:
    """All are read twice, so that a failure changes nothing, and yet only one is held at a time."""
    for weight, value in pairs:
        assignment.read_values([(weight, np.asarray(value))])
    with interrupts.between_steps():
        interrupts.hold()
        try:
            for weight, value in pairs:
                assignment.assign(assignment.read_values([(weight, np.asarray(value))]))
        finally:
            interrupts.release()
