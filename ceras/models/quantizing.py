"""Quantising the layers of a model, one at a time."""

import re
from collections.abc import Callable, Sequence
from inspect import signature

from ceras.common.callers import warn_at_users_line
from ceras.layers import InputLayer, Layer
from ceras.layers.base.internals import flatten_layers, is_quantized, own_policy, require_built
from ceras.quantizers.modes import QuantizationConfig, policy_for
from ceras.quantizers.report import QuantizationReport
from ceras.training.trainer import Trainer

Filters = str | Sequence[str] | Callable[[Layer], bool] | None


def _test_for(filters: Filters) -> Callable[[Layer], bool]:
    if callable(filters):
        return filters
    patterns = [""] if filters is None else [filters] if isinstance(filters, str) else filters
    if not isinstance(patterns, (list, tuple)):
        raise ValueError(
            "`filters` must be a regular expression, a list of them or a function, but got a "
            f"{type(filters).__name__}."
        )
    compiled = [*map(re.compile, patterns)]
    return lambda layer: any(pattern.search(layer.name) for pattern in compiled)


def _quantize(layer: Layer, config: QuantizationConfig, type_check: bool) -> bool:
    """False if it cannot be. A vector quantiser's own `quantize` means something else."""
    method = type(layer).quantize
    if not (layer.built and callable(method) and "type_check" in signature(method).parameters):
        return False
    try:
        method(layer, config.mode, type_check=type_check, config=config)
    except NotImplementedError:
        return False
    return True


def quantize_layers(
    model: Layer, config: QuantizationConfig, filters: Filters, type_check: bool
) -> QuantizationReport:
    require_built(model, "Model")
    report, is_chosen, chosen = QuantizationReport(config.mode), _test_for(filters), []
    for layer in flatten_layers(model):
        if isinstance(layer, (Trainer, InputLayer)):
            continue
        if not is_chosen(layer):
            report.skipped.append((layer.path or layer.name, report.SKIP_FILTERED))
        elif is_quantized(layer):
            report.skipped.append((layer.path or layer.name, report.SKIP_ALREADY_QUANTIZED))
        else:
            chosen.append(layer)
    for layer in chosen:  # A dtype is refused before any layer has changed.
        policy_for(config, own_policy(layer).float_name)
    for layer in chosen:
        path = layer.path or layer.name
        if _quantize(layer, config, type_check):
            report.quantized.append((path, config.mode, own_policy(layer).name))
        else:
            report.skipped.append((path, report.SKIP_NO_SUPPORT))
    if not report.quantized:
        warn_at_users_line(
            f"No layer of {model.name!r} was quantised. Only Dense, EinsumDense and Embedding "
            "layers can be, once each."
        )
    return report
