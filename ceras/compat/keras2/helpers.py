"""Old spellings in `utils`, `losses`, `metrics`, `initializers`, `regularizers` and `datasets`."""

from typing import Any

from ceras import (
    constraints,
    datasets,
    initializers,
    losses,
    metrics,
    regularizers,
    utils,
)
from ceras.common.hooks import Function
from ceras.compat.extensions import adapt, export
from ceras.compat.keras2.spellings import accept_names, warn
from ceras.models import Model
from ceras.utils.images import require_choice

_ALIASES: list[tuple[Any, str, str]] = [
    (initializers, "normal", "RandomNormal"),
    (initializers, "uniform", "RandomUniform"),
    (initializers, "zero", "Zeros"),
    (initializers, "one", "Ones"),
    (constraints, "maxnorm", "MaxNorm"),
    (constraints, "nonneg", "NonNeg"),
    (constraints, "unitnorm", "UnitNorm"),
    (losses, "cosine_proximity", "cosine_similarity"),
    (metrics, "KLD", "kl_divergence"),
    (metrics, "kld", "kl_divergence"),
    (metrics, "kullback_leibler_divergence", "kl_divergence"),
    (metrics, "logcosh", "log_cosh"),
]


class Reduction:
    """The names of the values of a loss's `reduction`."""

    AUTO, NONE, SUM, SUM_OVER_BATCH_SIZE = "auto", "none", "sum", "sum_over_batch_size"

    @classmethod
    def all(cls) -> tuple[str, ...]:
        return cls.AUTO, cls.NONE, cls.SUM, cls.SUM_OVER_BATCH_SIZE

    @classmethod
    def validate(cls, key: str) -> None:
        require_choice("reduction", key, cls.all())


def _construct_loss(
    original: Function, loss: losses.Loss, /, *args: object, **kwargs: object
) -> None:
    if Reduction.AUTO in (*args[1:2], kwargs.get("reduction")):
        warn("reduction='auto'", "Remove it.")
        kwargs |= dict(zip(("name", "reduction", "dtype"), args))
        args, kwargs["reduction"] = (), Reduction.SUM_OVER_BATCH_SIZE
    original(loss, *args, **kwargs)


def _to_categorical(original: Function, /, *args: object, **kwargs: object) -> Any:
    if (dtype := kwargs.pop("dtype", None)) is None:
        return original(*args, **kwargs)
    warn("to_categorical(dtype=)", "Call `astype` on the result.")
    return original(*args, **kwargs).astype(dtype)


def _load_img(original: Function, /, *args: object, **kwargs: object) -> Any:
    if "grayscale" in kwargs:
        warn("grayscale=", "Write `color_mode='grayscale'`.")
        if kwargs.pop("grayscale"):
            kwargs |= dict(zip(("path", "color_mode", "target_size", "interpolation"), args))
            args, kwargs["color_mode"] = (), "grayscale"
    return original(*args, **kwargs)


def print_summary(model: Model, *args: Any, **kwargs: Any) -> None:
    warn("print_summary", "Call `model.summary`.")
    model.summary(*args, **kwargs)


def install() -> None:
    for module, old, new in _ALIASES:
        export(module, **{old: getattr(module, new)})
    export(losses, Reduction=Reduction)
    adapt(losses.Loss, "__init__", _construct_loss)
    accept_names(regularizers.L1, "__init__", l="l1")
    accept_names(regularizers.L2, "__init__", l="l2")
    accept_names(datasets.imdb, "load_data", nb_words="num_words")
    accept_names(datasets.reuters, "load_data", nb_words="num_words")
    adapt(utils, "to_categorical", _to_categorical)
    adapt(utils, "load_img", _load_img)
    export(utils, print_summary=print_summary)
