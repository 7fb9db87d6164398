"""`If`, `Loop` and `Scan`."""

from collections.abc import Callable, Sequence
from typing import Any

from ceras import ops
from ceras.interop.onnx_import.known import Known
from ceras.interop.onnx_import.operators.table import Context, operator
from ceras.session import Tensor, as_node
from ceras.session.symbolic import trace_shapes

Body = Callable[..., list[Any]]
MOST_TRACED_STEPS = 4096
_ENDLESS = 2**31 - 1


@operator("If", has_effects=True)
def branch(condition: Tensor, /, *, then_branch: Body, else_branch: Body) -> tuple[Any, ...]:
    if isinstance(condition, Known):
        return tuple(then_branch() if condition.array.item() else else_branch())
    return tuple(ops.cond(condition, then_branch, else_branch))


def _forgotten(x: Tensor) -> Tensor:
    """The same tensor, as one whose value is not known."""
    return Tensor(as_node(x))


def _unrolled(
    body: Body, most: int, going: Tensor, state: list[Any]
) -> tuple[list[Any], list[Any]]:
    """The last state and each step's outputs, for a loop whose condition the host knows."""
    steps: list[Any] = []
    while len(steps) < most:
        if not isinstance(going, Known):
            raise _EndsByData
        if not going.array.item():
            break
        if len(steps) == MOST_TRACED_STEPS:
            raise ValueError(
                f"The loop must be traced step by step, and runs past the limit of "
                f"{MOST_TRACED_STEPS:,} steps. Export it with a trip count and fixed shapes."
            )
        going, *results = body(Known(len(steps), "int32"), going, *state)
        state = results[: len(state)]
        steps.append(results[len(state) :])
    return state, steps


class _EndsByData(Exception):
    pass


def _trial(body: Body, going: Tensor, state: list[Any]) -> Any:
    """The body's next condition for any step, or None if it cannot be traced once for all."""
    if not all(isinstance(x, Tensor) for x in state):
        return None
    try:
        counter = _forgotten(Known(0, "int32"))
        going, *results = trace_shapes(body, counter, going, *map(_forgotten, state))
    except ValueError:  # Unrolling either gets past it, or raises it again.
        return None
    return going if all(old.shape == new.shape for old, new in zip(state, results)) else None


def _counted(body: Body, count: int, state: list[Any]) -> tuple[Any, ...]:
    def step(old: list[Tensor], counter: Tensor) -> Any:
        results = body(counter, Known(True, "bool"), *old)[1:]
        return results[: len(old)], results[len(old) :]

    last, stacked = ops.scan(step, state, ops.arange(count))
    return *last, *stacked


def _until_done(body: Body, most: Tensor | int, going: Tensor, state: list[Any]) -> tuple[Any, ...]:
    def step(counter: Tensor, going: Tensor, *old: Tensor) -> Any:
        going, *new = body(counter, going, *old)
        if len(new) > len(old):
            raise ValueError(
                "The data decides how often the loop runs, and so the size of its stacked "
                "outputs. Export it with a trip count that follows from shapes."
            )
        return counter + 1, ops.reshape(going, ()), *new

    start = (Known(0, "int32"), ops.reshape(going, ()), *state)
    return tuple(ops.while_loop(lambda n, going, *_: going & (n < most), step, start)[2:])


@operator("Loop", has_effects=True)
def loop(
    trips: Tensor | None, condition: Tensor | None, /, *initial: Any, body: Body, context: Context
) -> tuple[Any, ...]:
    """A `scan` if the host can count the steps, else a `while`. Changing shapes unroll it."""
    going, state = Known(True, "bool") if condition is None else condition, list(initial)
    if trips is not None and not isinstance(trips, Known):
        return _until_done(body, ops.reshape(trips, ()), going, state)
    most = _ENDLESS if trips is None else max(trips.array.item(), 0)
    after = None if context.is_needed_on_host else _trial(body, going, state)
    never_ends = all(isinstance(x, Known) and x.array.item() for x in (going, after))
    if never_ends and most < _ENDLESS:
        return _counted(body, most, state)
    try:
        if after is not None:
            return _counted(body, len(trace_shapes(_unrolled, body, most, going, state)[1]), state)
        last, steps = _unrolled(body, most, going, state)
    except _EndsByData:
        return _until_done(body, most, going, state)
    return *last, *map(ops.stack, zip(*steps))


def _each(values: Sequence[int], count: int) -> Sequence[int]:
    return values or [0] * count


@operator("Scan", has_effects=True)
def scan(
    *inputs: Tensor,
    body: Body,
    num_scan_inputs: int,
    scan_input_axes: Sequence[int] = (),
    scan_input_directions: Sequence[int] = (),
    scan_output_axes: Sequence[int] = (),
    scan_output_directions: Sequence[int] = (),
    context: Context,
) -> tuple[Any, ...]:
    def step(old: list[Tensor], xs: list[Tensor]) -> Any:
        results = body(*old, *xs)
        return results[: len(old)], results[len(old) :]

    def run(inputs: Sequence[Tensor]) -> list[Tensor]:
        state, xs = list(inputs[:-num_scan_inputs]), inputs[-num_scan_inputs:]
        ways = zip(xs, _each(scan_input_axes, len(xs)), _each(scan_input_directions, len(xs)))
        xs = [ops.flip(ops.moveaxis(x, axis, 0), [0] * back) for x, axis, back in ways]
        last, ys = ops.scan(step, state, xs)
        ways = zip(ys, _each(scan_output_axes, len(ys)), _each(scan_output_directions, len(ys)))
        return [*last, *(ops.moveaxis(ops.flip(y, [0] * back), 0, axis) for y, axis, back in ways)]

    if context.opset > 8:
        return tuple(run(inputs))
    # Opset 8 has a batch axis, and the lengths of the sequences as its first input.
    if inputs[0] is not None:
        raise ValueError("`sequence_lens` is not supported. Export with opset 9 or later.")
    return tuple(ops.map(run, list(inputs[1:])))
