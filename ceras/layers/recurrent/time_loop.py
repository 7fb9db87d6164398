"""Running a layer's step over the time axis."""

from collections.abc import Callable
from typing import Any

from ceras import ops
from ceras.common import tree
from ceras.common.types import Nested
from ceras.graph.shapes import UNKNOWN, shapes_differ
from ceras.layers.base import internals
from ceras.layers.base.layer import Layer
from ceras.session import Tensor
from ceras.session.control_flow import scan

Body = Callable[[Nested, Nested], tuple[Nested, Nested]]


def swap_batch_and_time(structure: Nested) -> Nested:
    return tree.map_structure(lambda x: x if x is None else ops.swapaxes(x, 0, 1), structure)


def check_mask(mask: Tensor, sequences: Tensor) -> None:
    if shapes_differ(mask.shape[:2], sequences.shape[:2]):
        raise ValueError(
            f"A mask of shape {mask.shape} does not fit inputs of shape {sequences.shape}. Give "
            "it the shape (batch, steps)."
        )


def scan_with_losses(
    owner: Layer, body: Body, init: Nested, xs: Nested, reverse: bool = False
) -> tuple[Any, Any]:
    """`scan`, where the losses that layers inside `owner` add in a step are summed over steps."""
    layers = internals.flatten_layers(owner)
    earlier = {id(layer): len(internals.added_losses(layer)) for layer in layers}

    def step(carry: Nested, x: Nested) -> tuple[Any, Any]:
        carry, y = body(carry, x)
        losses = []
        for layer in internals.flatten_layers(owner):
            first_new = earlier.get(id(layer), 0)
            losses += [loss for _, loss in internals.added_losses(layer)[first_new:]]
            del internals.added_losses(layer)[first_new:]
        return carry, (y, losses)

    carry, (ys, losses) = scan(step, init, xs, reverse=reverse)
    owner.add_loss([ops.sum(loss, axis=0) for loss in losses])
    return carry, ys


def unrolled(body: Body, carry: Nested, xs: Nested, reverse: bool = False) -> tuple[Any, Any]:
    """What `scan` gives, with the body built once for each step."""
    length = tree.flatten(xs)[0].shape[0]
    if length is UNKNOWN:
        raise ValueError(
            "`unroll=True` needs a known number of steps. Give it in `Input(shape=...)`, or leave "
            "`unroll` off."
        )
    ys: list[Any] = [None] * length
    for time in reversed(range(length)) if reverse else range(length):
        leaves = [None if x is None else x[time] for x in tree.flatten(xs)]
        carry, ys[time] = body(carry, tree.pack_sequence_as(xs, leaves))
    return carry, tree.map_structure(lambda *y: None if y[0] is None else ops.stack(y), *ys)
