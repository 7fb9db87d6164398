"""A layer applied to each step of a sequence."""

from typing import Any

from ceras import ops
from ceras.common import tree
from ceras.common.configs import is_built_in
from ceras.common.types import Nested
from ceras.layers.base import internals
from ceras.layers.base.calling import parameters_of
from ceras.layers.base.input_spec import InputSpec
from ceras.layers.base.layer import Layer
from ceras.layers.core import Lambda, Wrapper
from ceras.layers.normalization import BatchNormalization
from ceras.layers.recurrent.time_loop import check_mask, scan_with_losses, swap_batch_and_time
from ceras.session import Tensor


def _keeps_samples_apart(layer: Layer, training: bool | None) -> bool:
    """Whether the layer itself is known to do the same for one large batch as for its parts."""
    has_statistics = any(
        not internals.is_learnable(weight) for weight in internals.own_weights(layer)
    )
    network = internals.network_of(layer)
    return (
        is_built_in(type(layer))
        and (layer.built or not internals.overrides(layer, "build"))
        and not isinstance(layer, Lambda)
        and (network is None or all(isinstance(x.operation, Layer) for x in network.calls))
        and 0 not in tree.flatten(getattr(layer, "axis", None))
        and not (has_statistics and training and layer.trainable)
        and layer.activity_regularizer is None
        and not getattr(layer, "stateful", False)
        and (getattr(layer, "noise_shape", None) or [None])[0] is None
    )


def _masks_inner_axes(layer: Layer, rank: int) -> bool:
    """Whether it is a built-in layer that cannot take a mask of whole samples of that rank."""
    if isinstance(layer, BatchNormalization):
        return rank > 2
    takes_mask = any(name.split("_")[-1] == "mask" for name in parameters_of(layer.call))
    hands_it_on = isinstance(layer, Lambda) or hasattr(type(layer), "layers")
    return takes_mask and is_built_in(type(layer).call) and not hands_it_on


class TimeDistributed(Wrapper):
    """Applies one layer, with the same weights, to every step of a sequence.

    Built-in layers take all steps as one large batch. The steps run in a loop where that could
    change the result: for batch normalisation in training, for `ops` in a model, and for
    layers of your own.

    Args:
        layer: The layer. If it takes a mask, it gets that of its step. A mask of shape
            `(batch, steps)` is withheld from layers, such as `LSTM`, that mask axes inside a step.

    Shapes: `(batch, steps, ...)` to `(batch, steps, ...)`.
    """

    def __init__(self, layer: Layer, **kwargs: Any) -> None:
        super().__init__(layer, **kwargs)
        self.input_spec = InputSpec(min_ndim=3)
        self.supports_masking = True

    def build(self, input_shape: Nested = None) -> None:
        super().build((input_shape[0], *input_shape[2:]))

    def call(
        self, inputs: Tensor, training: bool | None = None, mask: Tensor | None = None
    ) -> Nested:
        if mask is not None:
            check_mask(mask, inputs)
        layers = internals.flatten_layers(self.layer)
        has_one_flag_a_step = mask is not None and mask.ndim == 2
        if "mask" not in parameters_of(self.layer.call) or (
            has_one_flag_a_step and any(_masks_inner_axes(x, inputs.ndim - 1) for x in layers)
        ):
            mask = None

        def apply(x: Tensor, mask: Tensor | None) -> Nested:
            return self.layer(x, training=training, **({} if mask is None else {"mask": mask}))

        if not all(_keeps_samples_apart(layer, training) for layer in layers):
            steps = swap_batch_and_time((inputs, mask))
            _, outputs = scan_with_losses(self, lambda _, row: (None, apply(*row)), None, steps)
            return swap_batch_and_time(outputs)
        batch, length = inputs.shape[:2]
        folded: Any = (
            None if x is None else ops.reshape(x, (batch * length, *x.shape[2:]))
            for x in (inputs, mask)
        )
        return tree.map_structure(
            lambda y: ops.reshape(y, (batch, length, *y.shape[1:])), apply(*folded)
        )
