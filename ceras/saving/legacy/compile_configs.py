"""The arguments of `compile`, and the optimizers, losses and metrics among them."""

from typing import Any

from ceras.common import configs, registry
from ceras.saving.legacy.entries import (
    Entry,
    class_of,
    current_name,
    function_entry,
    is_entry,
    is_users,
)
from ceras.saving.legacy.old_arguments import upgrade_config
from ceras.saving.legacy.releases import Release

_PACKAGES = ("Custom>", "experimentalOptimizer>", "Addons>")
_OPTIMIZER_NAMES = {"LossScaleOptimizerV3": "LossScaleOptimizer", "LAMB": "Lamb"}


def upgrade_arguments(old: dict[str, Any], model: Entry, release: Release) -> dict[str, Any]:
    """The `compile_config` of a `.keras` file, or the `training_config` of an `.h5` file."""
    arguments = {key.removesuffix("_config"): value for key, value in old.items()}
    for key in {"metrics", "weighted_metrics"} & arguments.keys():
        arguments[key] = _with_users_functions(arguments[key])
    if not release.is_keras_2:
        return arguments
    # The shape of the sample weights now says what this did.
    arguments.pop("sample_weight_mode", None)
    arguments = {key: _with_current_keys(x) for key, x in arguments.items() if x is not None}
    outputs = model["config"].get("output_layers") or [""]
    count = 1 if isinstance(outputs, list) and isinstance(outputs[0], str) else len(outputs)
    for key in {"metrics", "weighted_metrics"} & arguments.keys():
        arguments[key] = _for_each_output(arguments[key], count)
    return arguments


def _with_users_functions(metrics: object) -> Any:
    """A name would be looked up at the first step, when the custom objects are gone."""
    if isinstance(metrics, list):
        return list(map(_with_users_functions, metrics))
    if isinstance(metrics, dict) and not is_entry(metrics):
        return {output: _with_users_functions(own) for output, own in metrics.items()}
    return function_entry(metrics) if isinstance(metrics, str) and is_users(metrics) else metrics


def _with_current_keys(value: object) -> Any:
    if not isinstance(value, dict) or is_entry(value):
        return value
    return {current_name(output): item for output, item in value.items()}


def _for_each_output(metrics: object, count: int) -> Any:
    if isinstance(metrics, dict) and not is_entry(metrics):
        return metrics
    metrics = metrics if isinstance(metrics, list) else [metrics]
    if not any(isinstance(item, list) for item in metrics):
        metrics = [metrics] * count
    metrics = [[x for x in own if x] if isinstance(own, list) else own for own in metrics]
    return (metrics[0] if count == 1 else metrics) if any(metrics) else None


def upgrade_object(entry: Entry, namespace: str, release: Release) -> Entry:
    """An optimizer, a loss or a metric. What cannot be restored is left for `compile` to refuse."""
    if not release.is_keras_2:
        return entry
    config = entry["config"]
    if namespace == "optimizers":
        return _optimizer(entry, release)
    if config.get("reduction") == "auto":
        config["reduction"] = "sum_over_batch_size"
    if (cls := class_of(entry, namespace)) and "fn" not in configs.constructor_parameters(cls):
        config.pop("fn", None)
    if isinstance(config.get("fn"), str):
        config["fn"] = function_entry(config["fn"], namespace)
    return entry


def _optimizer(entry: Entry, release: Release) -> Entry:
    config, name = entry["config"], entry["class_name"]
    if not is_users(name) and name.startswith(_PACKAGES):
        name = name.partition(">")[2]
    name = _OPTIMIZER_NAMES.get(name) or name
    if registry.home_of(cls := registry.find(name, "optimizers")) != "optimizers":
        return entry
    entry |= {"class_name": name, "registered_name": None}
    if not config.pop("dynamic", True):
        inner = config["inner_optimizer"]
        scaled = inner["config"] | {"loss_scale_factor": config["initial_scale"]}
        return _optimizer(inner | {"config": scaled}, release)
    upgrade_config(entry, cls)
    if release.is_multi_backend and "clipnorm" in config:
        config["global_clipnorm"] = config.pop("clipnorm")
    # Nadam's `decay` was that of its momentum. With a schedule, `decay` is left to be refused.
    if name == "Nadam" or not config.get("decay"):
        config.pop("decay", None)
    elif not is_entry(rate := config["learning_rate"]):
        decay = {"initial_learning_rate": rate, "decay_steps": 1, "decay_rate": config.pop("decay")}
        config["learning_rate"] = {"class_name": "InverseTimeDecay", "config": decay}
    return entry
