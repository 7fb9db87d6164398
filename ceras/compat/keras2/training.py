"""The methods and arguments with which Keras 2 trained, evaluated and predicted."""

import inspect
import math
import numbers
from functools import partialmethod
from typing import Any

import numpy as np

from ceras.callbacks import Callback
from ceras.common import configs, tree
from ceras.common.hooks import Function
from ceras.common.types import Nested
from ceras.compat.extensions import adapt, add_members
from ceras.compat.keras2.callbacks import VALIDATION_DATA
from ceras.compat.keras2.spellings import Arguments, rename, warn
from ceras.data import PyDataset
from ceras.models import Model
from ceras.training.internals import training_state

_RENAMED = {
    "nb_epoch": "epochs",
    "nb_worker": "workers",
    "pickle_safe": "use_multiprocessing",
    "max_q_size": "max_queue_size",
}
_LOADING = ("workers", "use_multiprocessing", "max_queue_size")
_QUEUE = "max_queue_size workers use_multiprocessing"
_GENERATOR_METHODS = {
    "fit": "x steps_per_epoch epochs verbose callbacks validation_data validation_steps "
    f"validation_freq class_weight {_QUEUE} shuffle initial_epoch",
    "evaluate": f"x steps callbacks {_QUEUE} verbose",
    "predict": f"x steps callbacks {_QUEUE} verbose",
}
"""The order of the arguments of each `<method>_generator`."""
_SAMPLE_COUNTS = {
    "samples_per_epoch": "steps_per_epoch",
    "nb_val_samples": "validation_steps",
    "val_samples": "steps",
}


class _Loaded(PyDataset):
    """Another's batches, with the loading options that were given to the method."""

    def __init__(self, batches: PyDataset, **options: Any) -> None:
        super().__init__(**{name: getattr(batches, name) for name in _LOADING} | options)
        self._batches = batches

    @property
    def num_batches(self) -> int | None:
        return self._batches.num_batches

    def __getitem__(self, index: int) -> Any:
        return self._batches[index]

    def on_epoch_begin(self) -> None:
        self._batches.on_epoch_begin()

    def on_epoch_end(self) -> None:
        self._batches.on_epoch_end()


class _Repeated(_Loaded):
    """Pass after pass, so that every epoch has all the steps that were asked for."""

    def __init__(self, batches: PyDataset, seed: list[int] | None) -> None:
        super().__init__(batches)
        self._seed = seed
        self._order: tuple[int, Any] = (-1, ())

    @property
    def num_batches(self) -> None:
        return None

    def __getitem__(self, index: int) -> Any:
        count = self._batches.num_batches or 0
        turn, place = divmod(index, count)
        if self._seed is not None:
            order = self._order  # Other threads may be in another pass.
            if order[0] != turn:
                random = np.random.default_rng([*self._seed, turn])
                self._order = order = turn, random.permutation(count).tolist()
            place = order[1][place]
        return self._batches[place]


def _apply_loading_options(arguments: Arguments) -> None:
    options = {name: arguments.pop(name) for name in _LOADING if name in arguments}
    for name in options:
        warn(f"{name}=", "Give it to the constructor of a `PyDataset`; other data has one loader.")
    if options.get("workers", 0) < 0:
        options["workers"] = 0  # Keras 2 started no worker.
    for key in ("x", "validation_data"):
        if options and isinstance(arguments.get(key), PyDataset):
            arguments[key] = _Loaded(arguments[key], **options)


def _round_up_steps(arguments: Arguments) -> None:
    for key in arguments.keys() & {*_SAMPLE_COUNTS.values()}:
        steps = arguments[key]
        if isinstance(steps, numbers.Real) and not isinstance(steps, numbers.Integral):
            warn(f"{key}=<float>", "It is rounded up. Pass an integer.")
            arguments[key] = math.ceil(steps)


def _prepare_fit(model: Model, arguments: Arguments) -> None:
    x, steps = arguments.get("x"), arguments.get("steps_per_epoch")
    if isinstance(x, PyDataset) and x.num_batches and steps not in (None, x.num_batches):
        seed = (
            training_state(model).next_shuffle_seed().tolist()
            if arguments.get("shuffle", True)
            else None
        )
        arguments["x"] = _Repeated(x, seed)
    weights = arguments.get("class_weight")
    if isinstance(weights, (list, np.ndarray)) and all(map(np.isscalar, weights)):
        warn("class_weight=<array>", "Pass `dict(enumerate(weights))`.")
        arguments["class_weight"] = dict(enumerate(map(float, weights)))
    data = arguments.get("validation_data")
    for callback in tree.flatten(arguments.get("callbacks")):
        if isinstance(callback, Callback) and not configs.is_built_in(type(callback)):
            vars(callback)[VALIDATION_DATA] = data


def _run(original: Function, model: Model, /, *args: object, **kwargs: object) -> Any:
    rename(kwargs, _RENAMED)
    old = {name: kwargs.pop(name) for name in _LOADING if name in kwargs}
    arguments = inspect.signature(original).bind(model, *args, **kwargs).arguments | old
    del arguments["self"]
    _apply_loading_options(arguments)
    _round_up_steps(arguments)
    if original.__name__ == "fit":
        _prepare_fit(model, arguments)
    return original(model, **arguments)


def _from_generator(model: Model, method: str, /, *args: Any, **kwargs: Any) -> Any:
    warn(f"{method}_generator", f"Call `{method}`.")
    names = _GENERATOR_METHODS[method].split()
    if len(args) > len(names) or kwargs.keys() & names[: len(args)]:
        raise TypeError(f"`{method}_generator` got too many arguments by position. Name them.")
    arguments = dict(zip(names, args)) | kwargs
    if "generator" in arguments:
        arguments["x"] = arguments.pop("generator")
    if "samples_per_epoch" in arguments:
        # Keras 2 took the other counts of samples as counts of steps, as they were.
        size = getattr(arguments.get("x"), "batch_size", 1)
        arguments["samples_per_epoch"] = arguments["samples_per_epoch"] // size
    rename(arguments, _SAMPLE_COUNTS)
    return getattr(model, method)(**{"verbose": int(method == "fit")} | arguments)


def predict_proba(model: Model, x: Nested, batch_size: int | None = None, verbose: int = 0) -> Any:
    warn("predict_proba", "Call `predict`.")
    return model.predict(x, batch_size, verbose)


def predict_classes(
    model: Model, x: Nested, batch_size: int | None = None, verbose: int = 0
) -> Any:
    warn("predict_classes", "Write `predict(x).argmax(-1)`, or for one output `predict(x) > 0.5`.")
    return classes_of(model.predict(x, batch_size, verbose))


def classes_of(scores: np.ndarray) -> np.ndarray:
    return scores.argmax(-1) if scores.shape[-1] > 1 else (scores > 0.5).astype("int32")


def install() -> None:
    for method in _GENERATOR_METHODS:
        adapt(Model, method, _run)
        add_members(Model, **{f"{method}_generator": partialmethod(_from_generator, method)})
    add_members(Model, predict_proba=predict_proba, predict_classes=predict_classes)
