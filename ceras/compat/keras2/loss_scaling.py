"""Gradients as tf.keras's optimizers took them: already divided by the loss scale.

Today's `LossScaleOptimizer` divides for itself. `apply_gradients` serves both, and tells them apart
by how the loss was last scaled. `apply` is today's alone.
"""

from collections.abc import Callable, Iterable, Sequence

from ceras import ops
from ceras.common import tree
from ceras.compat.keras2.spellings import warn
from ceras.optimizers import LossScaleOptimizer, Optimizer
from ceras.session import GradientTape, Tensor, Variable

Gradient = Tensor | None
Loss = Tensor | Callable[[], Tensor]
Variables = Sequence[Variable] | Callable[[], Sequence[Variable]]

_GETS_SCALED = "_gets_scaled_gradients"


def scale_loss(original: Callable[..., Tensor], optimizer: Optimizer, loss: Tensor) -> Tensor:
    vars(optimizer)[_GETS_SCALED] = True
    return original(optimizer, loss)


def get_scaled_loss(optimizer: LossScaleOptimizer, loss: Loss) -> Loss:
    warn("get_scaled_loss", "Call `scale_loss`, and apply its gradients as they are.")
    vars(optimizer)[_GETS_SCALED] = False
    if callable(loss):
        return lambda: _times(loss(), optimizer.dynamic_scale)
    return _times(loss, optimizer.dynamic_scale)


def get_unscaled_gradients(
    optimizer: LossScaleOptimizer, grads: Iterable[Gradient]
) -> list[Gradient]:
    vars(optimizer)[_GETS_SCALED] = False
    factor = 1 / optimizer.dynamic_scale
    return [None if gradient is None else _times(gradient, factor) for gradient in grads]


def _times(value: Tensor, factor: Tensor | Variable) -> Tensor:
    value = ops.convert_to_tensor(value)
    return value * ops.cast(factor, value.dtype)


def apply_gradients(
    original: Callable[..., Variable],
    optimizer: LossScaleOptimizer,
    grads_and_vars: Iterable[tuple[Gradient, Variable]],
    *args: object,
    **kwargs: object,
) -> Variable:
    if vars(optimizer).get(_GETS_SCALED):
        return original(optimizer, grads_and_vars, *args, **kwargs)
    if _GETS_SCALED not in vars(optimizer):
        warn(
            "LossScaleOptimizer.apply_gradients without scale_loss",
            "The gradients are applied as they are. Take those of `optimizer.scale_loss(loss)`.",
        )
    scale = optimizer.dynamic_scale
    # The step divides again. With a power of two, as the scale is by default, that is exact.
    pairs = [(g if g is None else _times(g, scale), v) for g, v in grads_and_vars]
    counter = original(optimizer, pairs, *args, **kwargs)
    # tf.keras counted a skipped step, which Adam sees, and never scaled by less than 1.
    if pairs and isinstance(optimizer.iterations, Variable):
        is_finite = optimizer.check_finite(gradient for gradient, _ in pairs)
        optimizer.iterations.assign_add(ops.where(is_finite, 0, 1))
    scale.assign(ops.maximum(scale, 1))
    return counter


def compute_gradients(
    optimizer: Optimizer, loss: Loss, var_list: Variables, tape: GradientTape | None = None
) -> list[tuple[Gradient, Variable]]:
    """The pairs for `apply_gradients`."""
    if tape is None and not callable(loss):
        raise ValueError("Pass the `tape` that recorded the loss, or a function that computes it.")
    with (tape := tape or GradientTape()):
        scaled = optimizer.scale_loss(loss() if callable(loss) else loss)
    variables = tree.flatten(var_list() if callable(var_list) else var_list)
    gradients = tape.gradient(scaled, variables)
    if isinstance(optimizer, LossScaleOptimizer):
        gradients = get_unscaled_gradients(optimizer, gradients)
    return list(zip(gradients, variables))


def minimize(
    original: Callable[..., object],
    optimizer: Optimizer,
    loss: Loss,
    var_list: Variables | None = None,
    tape: GradientTape | None = None,
) -> object:
    if tape is None and not callable(loss):
        return original(optimizer, loss, var_list)
    if var_list is None:
        raise ValueError("Pass the variables to update as `var_list`.")
    optimizer.apply_gradients(compute_gradients(optimizer, loss, var_list, tape))
    return None
