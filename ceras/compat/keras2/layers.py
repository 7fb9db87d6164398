"""The arguments, attributes and classes that layers had in Keras 2."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ceras import layers
from ceras.common import configs
from ceras.common.hooks import Function, hooks
from ceras.compat.extensions import adapt, add_members, export
from ceras.compat.keras2.spellings import Arguments, Attribute, rename, warn
from ceras.layers import Layer
from ceras.layers.base import internals
from ceras.layers.base.calling import shapes_of
from ceras.saving.legacy.entries import current_name
from ceras.saving.legacy.old_arguments import SUCCESSORS
from ceras.session import Variable, outside_traces
from ceras.session.symbolic import Call
from ceras.session.tensor_base import TensorBase

_RENAMED = {
    "init": "kernel_initializer embeddings_initializer alpha_initializer",
    "inner_init": "recurrent_initializer",
    "inner_activation": "recurrent_activation",
    "output_dim": "units",
    "bias": "use_bias",
    "W_regularizer": "kernel_regularizer embeddings_regularizer",
    "U_regularizer": "recurrent_regularizer",
    "b_regularizer": "bias_regularizer",
    "W_constraint": "kernel_constraint embeddings_constraint",
    "b_constraint": "bias_constraint",
    "dropout_W": "dropout",
    "dropout_U": "recurrent_dropout",
    "p": "rate",
    "sigma": "stddev",
    "nb_filter": "filters",
    "filter_length": "kernel_size",
    "border_mode": "padding",
    "subsample": "strides",
    "subsample_length": "strides",
    "stride": "strides",
    "pool_length": "pool_size",
    "dim_ordering": "data_format",
}
"""Keras 1's names, which Keras 2 went on taking. Each means the first one that the layer has."""
_DATA_FORMATS = {"tf": "channels_last", "th": "channels_first", "default": None}
_GONE = "CuDNNLSTM CuDNNGRU Deconv2D Deconvolution2D"
"""Each name makes a layer of the class that computes the same."""
BATCH_SIZE, _GIVEN_WEIGHTS, _ASSIGNED_WEIGHTS = (
    "_batch_size_arg",
    "_weights_arg",
    "_assigned_weights",
)
"""Attributes in which this module keeps what a layer was given."""


def _successor(old: str, /, *args: object, **kwargs: object) -> Layer:
    new, arguments = SUCCESSORS[old]
    warn(old, f"Write `{new}`.")
    return getattr(layers, new)(*args, **arguments | kwargs)


def ThresholdedReLU(theta: float = 1.0, **kwargs: object) -> Layer:
    return _successor("ThresholdedReLU", threshold=theta, **kwargs)


def SyncBatchNormalization(*args: object, **kwargs: object) -> Layer:
    return _successor("SyncBatchNormalization", *args, **kwargs)


def _kernel_from_two_sizes(args: tuple[Any, ...], kwargs: Arguments) -> tuple[Any, ...]:
    """`Conv2D(32, 3, 3)` gave rows and columns until Keras 2.3, and gives a stride of 3 since."""
    if "nb_row" in kwargs or "nb_col" in kwargs:
        warn("nb_row=, nb_col=", "Write `kernel_size=(rows, columns)`.")
        kwargs["kernel_size"] = kwargs.pop("nb_row", None), kwargs.pop("nb_col", None)
    if len(args) != 3 or not all(isinstance(size, int) for size in args):
        return args
    if kwargs.keys() & {*_RENAMED, "strides"}:
        warn("Conv2D(filters, rows, columns)", "Write `Conv2D(filters, (rows, columns))`.")
        return args[0], args[1:]
    if args[1] == args[2] > 1:
        warn(
            "Conv2D(filters, n, n)",
            "The second n is taken as the stride, as it is since Keras 2.4. For a square kernel "
            "with no stride, write `Conv2D(filters, (n, n))`.",
        )
    return args


def _construct(original: Function, layer: Layer, /, *args: object, **kwargs: Any) -> None:
    taken = configs.constructor_parameters(configs.nearest_built_in(layer))
    if isinstance(layer, layers.Conv2D):
        args = _kernel_from_two_sizes(args, kwargs)
    if isinstance(padding := kwargs.get("padding"), str) and not padding.islower():
        warn("padding='Same'", "Write it in lower case.")
    if "dim_ordering" in kwargs:
        kwargs["dim_ordering"] = _DATA_FORMATS.get(kwargs["dim_ordering"], kwargs["dim_ordering"])
    for old in (_RENAMED.keys() & kwargs.keys()) - {*taken}:
        if new := next((name for name in _RENAMED[old].split() if name in taken), None):
            rename(kwargs, {old: new})
    if isinstance(layer, layers.RNN) and kwargs.keys() & {"input_dim", "input_length"}:
        warn("input_dim=, input_length=", "Begin the model with `Input((length, features))`.")
        length = kwargs.pop("input_length", None)
        if (features := kwargs.pop("input_dim", None)) is not None:
            kwargs.setdefault("input_shape", (length, features))
    if isinstance(kwargs.get("name"), str):
        kwargs["name"] = name_without_slash(kwargs["name"])
    original(layer, *args, **kwargs)


def _construct_base(original: Function, layer: Layer, /, *args: object, **kwargs: Any) -> None:
    batch_size, weights = kwargs.pop("batch_size", None), kwargs.pop("weights", None)
    if (shape := kwargs.pop("batch_input_shape", None)) is not None:
        batch_size, kwargs["input_shape"] = shape[0], tuple(shape[1:])
    if shape is not None or batch_size is not None:
        warn("batch_input_shape=", "Begin the model with `Input(batch_shape=...)`.")
    original(layer, *args, **kwargs)
    if batch_size is not None:
        setattr(layer, BATCH_SIZE, batch_size)
    if weights is not None and len(weights):
        if not internals.overrides(layer, "build"):
            raise ValueError(
                f"Layer {layer.name!r} creates no weights in `build`, so it cannot take "
                "`weights=`. Remove that, or call `set_weights` once the layer has them."
            )
        warn("weights=", "Call `set_weights` once the layer is built.")
        setattr(layer, _GIVEN_WEIGHTS, weights)


def _set_given_weights(layer: Layer) -> None:
    if _GIVEN_WEIGHTS in vars(layer):
        with outside_traces():
            layer.set_weights(vars(layer).pop(_GIVEN_WEIGHTS))


def name_without_slash(name: str) -> str:
    if "/" in name:
        warn("name='a/b'", "A name cannot hold '/', so it becomes 'a_b'.")
    return current_name(name)


def _add_weight(original: Function, layer: Layer, /, *args: object, **kwargs: Any) -> Any:
    if isinstance(kwargs.get("name"), str):
        kwargs["name"] = name_without_slash(kwargs["name"])
    return original(layer, *args, **kwargs)


def _keep_trainable_weights(layer: Layer, weights: Sequence[Variable]) -> None:
    warn("layer.trainable_weights = ...", "Create the weights with `add_weight`.")
    setattr(layer, _ASSIGNED_WEIGHTS, list(weights))
    for weight in internals.own_weights(layer):
        if not any(weight is listed for listed in weights):
            internals.freeze_for_good(weight)


def _set_embeddings(
    original: Function, layer: layers.Embedding, weights: Sequence[np.ndarray]
) -> None:
    """Keras 2 built a leading `Embedding` at once, with or without `input_length`."""
    if not layer.built:
        layer.build(None)
    original(layer, weights)


def _of_call(side: str, layer: Layer, node_index: int) -> Any:
    warn(f"get_{side}_at", f"Use `layer.{side}`, or keep the tensors of the call.")
    # A model's first node was its own network.
    if internals.network_of(layer) is not None:
        own = [getattr(layer, side)]
        return (own + [_side_of(call, side) for call in internals.symbolic_calls(layer)])[
            node_index
        ]
    return _side_of(internals.symbolic_calls(layer)[node_index], side)


def _side_of(call: Call, side: str) -> Any:
    tensors = (call.inputs or call.outputs) if side == "input" else call.outputs
    return tensors[0] if isinstance(tensors, list) and len(tensors) == 1 else tensors


def _install_side(side: str) -> None:
    def shape(layer: Layer) -> Any:
        return shapes_of(_side_of(internals.first_symbolic_call(layer), side))

    def tensor_at(layer: Layer, node_index: int) -> Any:
        return _of_call(side, layer, node_index)

    def shape_at(layer: Layer, node_index: int) -> Any:
        return shapes_of(_of_call(side, layer, node_index))

    attribute = Attribute(f"layer.{side}_shape", f"Write `layer.{side}.shape`.", shape)
    names = f"{side}_shape", f"get_{side}_at", f"get_{side}_shape_at"
    add_members(Layer, **dict(zip(names, (attribute, tensor_at, shape_at))))


def install() -> None:
    adapt(Layer, "__init__", _construct_base)
    public = (getattr(layers, name) for name in layers.__all__)
    classes = {base for x in public if isinstance(x, type) for base in x.__mro__}
    for cls in classes:
        if issubclass(cls, Layer) and "__init__" in vars(cls):
            adapt(cls, "__init__", _construct)
    hooks.layer_built = _set_given_weights
    adapt(Layer, "add_weight", _add_weight)
    adapt(layers.Embedding, "set_weights", _set_embeddings)
    # The core's own property answers when it is read.
    add_members(Layer, trainable_weights=property(fset=_keep_trainable_weights))
    add_members(TensorBase, _keras_shape=Attribute("_keras_shape", "Write `shape`.", shapes_of))
    _install_side("input")
    _install_side("output")
    successors = {old: partial(_successor, old) for old in _GONE.split()}
    export(layers, ThresholdedReLU=ThresholdedReLU, **successors)
    export(layers, SyncBatchNormalization=SyncBatchNormalization)
