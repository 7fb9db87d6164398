"""What training needs to go on exactly, and Keras does not save."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from ceras.common import tree
from ceras.common.tracking import tracked
from ceras.layers import RNN
from ceras.models import Model
from ceras.optimizers import Optimizer
from ceras.optimizers.internals import (
    add_weight_decay_exclusions,
    has_weight_decay_exclusions,
    uses_weight_decay,
)
from ceras.random import SeedGenerator
from ceras.random.seed_generator import global_generator, progress_of, resume
from ceras.saving import hdf5
from ceras.saving.layout import Layout, Owner, join, paths_of
from ceras.session import Variable
from ceras.training.internals import training_state

if TYPE_CHECKING:
    import h5py

GROUP = "ceras.resume"
"""Where the state lies in an HDF5 file that also has the weights."""
_GLOBAL_SEED, _SHUFFLING, _UNDECAYED = "global.seed", "shuffling.seed", "undecayed.weights"
_PASSES = ".passes"
"""After a generator's name: how many passes over data have taken a stream from it."""


def _generators(path: str, owner: Owner) -> Iterator[tuple[str, SeedGenerator]]:
    for number, generator in enumerate(tracked(owner, SeedGenerator)):
        yield join(path, f"seed.{number}"), generator


def _write_progress(group: h5py.Group, name: str, progress: np.ndarray) -> None:
    group[name] = progress[:2]
    if progress[2:].any():
        group[name + _PASSES] = progress[2:]


def _running_variables(path: str, owner: Owner) -> Iterator[tuple[str, Variable]]:
    if isinstance(owner, RNN) and owner.stateful:
        for number, state in enumerate(tree.flatten(owner.states or [])):
            yield join(path, f"state.{number}"), state


def write(model: Model, group: h5py.Group) -> None:
    waiting = training_state(model).resumed_global_seed
    progress = progress_of(global_generator()) if waiting is None else waiting
    _write_progress(group, _GLOBAL_SEED, progress)
    if (shuffling := training_state(model).shuffling) is not None:
        group[_SHUFFLING] = shuffling.state.numpy()
    for path, owner in paths_of(model):
        for name, generator in _generators(path, owner):
            _write_progress(group, name, progress_of(generator))
        for name, variable in _running_variables(path, owner):
            group[name] = variable.numpy()
        if isinstance(owner, Optimizer) and has_weight_decay_exclusions(owner):
            is_excluded = [not uses_weight_decay(owner, weight) for weight in model.weights]
            group[join(path, _UNDECAYED)] = np.array(is_excluded, "uint8")


def read(group: h5py.Group) -> dict[str, np.ndarray]:
    return {name: hdf5.read_array(dataset) for name, dataset in hdf5.datasets_in(group).items()}


def restore(model: Model, saved: dict[str, np.ndarray], layout: Layout) -> None:
    """Takes what fits. The weights may have come from a model that differs in other ways."""

    def fitting(name: str, shape: tuple[int, ...]) -> Any:
        fits = name in saved and saved[name].shape == shape and saved[name].dtype.kind in "biuf"
        return saved[name] if fits else None

    def progress(name: str) -> Any:
        state, passes = fitting(name, (2,)), fitting(name + _PASSES, (1,))
        return state if state is None or passes is None else np.append(state, passes)

    training_state(model).resumed_global_seed = progress(_GLOBAL_SEED)
    if (seed := fitting(_SHUFFLING, (2,))) is not None:
        training_state(model).shuffling = shuffling = SeedGenerator(0, name="shuffling")
        shuffling.state.assign(seed)
    weights = model.weights
    for path, owner in paths_of(model, layout=layout):
        for name, generator in _generators(path, owner):
            if (found := progress(name)) is not None:
                resume(generator, found)
        for name, variable in _running_variables(path, owner):
            if (value := fitting(name, variable.shape)) is not None:
                variable.assign(value)
        if (is_excluded := fitting(join(path, _UNDECAYED), (len(weights),))) is not None:
            add_weight_decay_exclusions(owner, compress(weights, is_excluded))
