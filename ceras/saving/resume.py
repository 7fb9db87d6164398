"""What training needs to go on exactly, and Keras does not save."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ceras.common import tree
from ceras.layers import RNN
from ceras.models import Model
from ceras.optimizers import Optimizer
from ceras.random import SeedGenerator
from ceras.random.seed_generator import global_generator
from ceras.saving import hdf5
from ceras.saving.layout import Layout, join, paths_of
from ceras.session import Variable

GROUP = "ceras.resume"
"""Where the state lies in an HDF5 file that also has the weights."""
_GLOBAL_SEED, _SHUFFLING, _UNDECAYED = "global.seed", "shuffling.seed", "undecayed.weights"


def _running_variables(path: str, owner: Any) -> Iterator[tuple[str, Variable]]:
    for number, generator in enumerate(owner._tracked(SeedGenerator)):
        yield join(path, f"seed.{number}"), generator.state
    if isinstance(owner, RNN) and owner.stateful:
        for number, state in enumerate(tree.flatten(owner.states or [])):
            yield join(path, f"state.{number}"), state


def write(model: Model, group: Any) -> None:
    waiting = model._resumed_global_seed
    group[_GLOBAL_SEED] = global_generator().state.numpy() if waiting is None else waiting
    if model._shuffling is not None:
        group[_SHUFFLING] = model._shuffling.state.numpy()
    for path, owner in paths_of(model):
        for name, variable in _running_variables(path, owner):
            group[name] = variable.numpy()
        if isinstance(owner, Optimizer) and (owner._undecayed_names or owner._undecayed_variables):
            spared = [not owner._use_weight_decay(weight) for weight in model.weights]
            group[join(path, _UNDECAYED)] = np.array(spared, "uint8")


def read(group: Any) -> dict[str, np.ndarray]:
    return {name: hdf5.read_array(dataset) for name, dataset in hdf5.datasets_in(group).items()}


def restore(model: Model, saved: dict[str, np.ndarray], layout: Layout) -> None:
    """Takes what fits. The weights may have come from a model that differs in other ways."""

    def fitting(name: str, shape: Any) -> Any:
        fits = name in saved and saved[name].shape == shape and saved[name].dtype.kind in "biuf"
        return saved[name] if fits else None

    model._resumed_global_seed = fitting(_GLOBAL_SEED, (2,))
    if (seed := fitting(_SHUFFLING, (2,))) is not None:
        model._shuffling = SeedGenerator(0, name="shuffling")
        model._shuffling.state.assign(seed)
    weights = model.weights
    for path, owner in paths_of(model, layout=layout):
        for name, variable in _running_variables(path, owner):
            if (value := fitting(name, variable.shape)) is not None:
                variable.assign(value)
        if (spared := fitting(join(path, _UNDECAYED), (len(weights),))) is not None:
            owner._undecayed_variables |= {x for x, flag in zip(weights, spared) if flag}
