"""`RNN`, `GRU` and `LSTM`: one product for all the inputs, then a `scan`."""

from collections.abc import Callable, Sequence
from typing import Any

from ceras import ops
from ceras.interop.onnx_import.operators.table import OPERATORS, choose, operator
from ceras.session import Tensor

Activation = Callable[[Tensor], Tensor]
Step = Callable[[list[Tensor], Tensor], list[Tensor]]

_DIRECTIONS = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}
_ACTIVATIONS: dict[str, Any] = {
    name.lower(): name
    for name in (
        *("Relu", "Tanh", "Sigmoid", "Softsign", "Softplus"),
        *("LeakyRelu", "ThresholdedRelu", "Elu", "HardSigmoid"),
    )
} | {
    "affine": lambda x, alpha=1.0, beta=0.0: alpha * x + beta,
    "scaledtanh": lambda x, alpha=1.0, beta=1.0: alpha * ops.tanh(beta * x),
}


def _activation(name: str, pending: dict[str, list[float]], clip: float | None) -> Activation:
    """Takes from `pending` the next alpha and beta, if it has such parameters."""
    function, wanted = choose("activations", name.lower(), _ACTIVATIONS), {"alpha", "beta"}
    if isinstance(function, str):
        entry = OPERATORS[function]
        function, wanted = entry.function, entry.attributes
    options = {key: left.pop(0) for key, left in pending.items() if key in wanted and left}
    return lambda x: function(x if clip is None else ops.clip(x, -clip, clip), **options)


def _scan(
    step: Step, projected: Tensor, states: list[Tensor], lengths: Tensor | None, reverse: bool
) -> tuple[list[Tensor], Tensor]:
    def plain(old: list[Tensor], x: Tensor) -> Any:
        new = step(old, x)
        return new, new[0]

    def masked(old: list[Tensor], xs: list[Tensor]) -> Any:
        x, is_real = xs
        new = step(old, x)
        return [ops.where(is_real, *pair) for pair in zip(new, old)], ops.where(is_real, new[0], 0)

    if lengths is None:
        return ops.scan(plain, states, projected, reverse=reverse)
    mask = ops.arange(len(projected))[:, None, None] < lengths[:, None]
    return ops.scan(masked, states, [projected, mask], reverse=reverse)


def _run(
    cell: Callable[..., tuple[Tensor, Step]],
    inputs: Sequence[Any],
    usual_activations: list[str],
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    activations: list[str] | None = None,
    clip: float | None = None,
    direction: str = "forward",
    hidden_size: int | None = None,
    layout: int = 0,
) -> tuple[Tensor, ...]:
    """`cell` gives one direction's step, and the bias that can be added before the loop."""
    x, weights, recurrent, biases, lengths, *initial = inputs
    reversals, size = choose("direction", direction, _DIRECTIONS), recurrent.shape[-1]
    if hidden_size not in (None, size) or len(weights) != len(reversals):
        raise ValueError("Its weights do not fit its `hidden_size` and `direction`.")
    if layout:
        x, *initial = (None if t is None else ops.swapaxes(t, 0, 1) for t in (x, *initial))
    if biases is None:
        biases = ops.zeros((len(weights), 2 * weights.shape[1]), x.dtype)
    pending = {"alpha": list(activation_alpha), "beta": list(activation_beta)}
    names = activations or usual_activations * len(reversals)
    functions, count = [_activation(name, pending, clip) for name in names], len(usual_activations)
    zeros = ops.zeros((x.shape[1], size), x.dtype)
    results = []
    for side, reverse in enumerate(reversals):
        own = functions[side * count : (side + 1) * count]
        bias, step = cell(side, recurrent[side].T, *ops.split(biases[side], 2), *own)
        states = [zeros if state is None else state[side] for state in initial]
        last, sequence = _scan(step, x @ weights[side].T + bias, states, lengths, reverse)
        results.append([sequence, *last])
    sequences, *finals = zip(*results)
    y = ops.stack(sequences, 1)
    return ops.moveaxis(y, 2, 0) if layout else y, *(ops.stack(x, layout) for x in finals)


def _filled(inputs: Sequence[Any], count: int) -> list[Any]:
    if len(inputs) > count:
        raise ValueError(f"It takes at most {count} inputs.")
    return [*inputs, *[None] * (count - len(inputs))]


@operator("RNN")
def rnn(*inputs: Tensor | None, **recurrence: Any) -> tuple[Tensor, ...]:
    def cell(side: int, kernel: Tensor, bias: Tensor, inner_bias: Tensor, f: Activation) -> Any:
        return bias + inner_bias, lambda states, x: [f(x + states[0] @ kernel)]

    return _run(cell, _filled(inputs, 6), ["Tanh"], **recurrence)


@operator("GRU")
def gru(
    *inputs: Tensor | None, linear_before_reset: int = 0, **recurrence: Any
) -> tuple[Tensor, ...]:
    def cell(
        side: int, kernel: Tensor, bias: Tensor, inner_bias: Tensor, f: Activation, g: Activation
    ) -> Any:
        gates = 2 * len(kernel)

        def step(states: list[Tensor], x: Tensor) -> list[Tensor]:
            (h,) = states
            inner = h @ kernel + inner_bias if linear_before_reset else h @ kernel[:, :gates]
            update, reset = ops.split(f(x[:, :gates] + inner[:, :gates]), 2, -1)
            if linear_before_reset:
                from_state = reset * inner[:, gates:]
            else:
                from_state = (reset * h) @ kernel[:, gates:]
            return [(1 - update) * g(x[:, gates:] + from_state) + update * h]

        return bias if linear_before_reset else bias + inner_bias, step

    return _run(cell, _filled(inputs, 6), ["Sigmoid", "Tanh"], **recurrence)


@operator("LSTM")
def lstm(*inputs: Tensor | None, input_forget: int = 0, **recurrence: Any) -> tuple[Tensor, ...]:
    *others, peepholes = _filled(inputs, 8)

    def cell(side: int, kernel: Tensor, bias: Tensor, inner_bias: Tensor, *fs: Activation) -> Any:
        gate, squash, emit = fs

        def peeping(x: Tensor, number: int, memory: Tensor) -> Tensor:
            if peepholes is None:
                return gate(x)
            return gate(x + ops.split(peepholes[side], 3)[number] * memory)

        def step(states: list[Tensor], x: Tensor) -> list[Tensor]:
            h, memory = states
            let_in, let_out, forget, candidate = ops.split(x + h @ kernel, 4, -1)
            let_in = peeping(let_in, 0, memory)
            kept = 1 - let_in if input_forget else peeping(forget, 2, memory)
            memory = kept * memory + let_in * squash(candidate)
            return [peeping(let_out, 1, memory) * emit(memory), memory]

        return bias + inner_bias, step

    return _run(cell, others, ["Sigmoid", "Tanh", "Tanh"], **recurrence)
