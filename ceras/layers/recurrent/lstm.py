"""Long short-term memory."""

from collections.abc import Callable
from typing import Any

from ceras import activations, ops
from ceras.activations import ActivationLike
from ceras.common.types import DTypeLike
from ceras.constraints import ConstraintLike
from ceras.graph.shapes import Shape
from ceras.initializers import InitializerLike
from ceras.layers.recurrent.cell import GatedCell, Step
from ceras.layers.recurrent.rnn import BuiltInRNN, take_cell_keywords
from ceras.regularizers import RegularizerLike
from ceras.session import Tensor, Variable


class LSTMGates(GatedCell):
    """The input, forget, candidate and output gates, for dense and convolutional cells."""

    _gates, _states = 4, 2
    _channel_axis = -1
    recurrent_activation: Callable[[Tensor], Tensor]
    unit_forget_bias: bool

    def _add_bias(self, width: int) -> Variable:
        def with_open_forget_gate(shape: Shape, dtype: DTypeLike | None = None) -> Tensor:
            before, after = (self.bias_initializer((n * self.units,), dtype=dtype) for n in (1, 2))
            return ops.concatenate([before, ops.ones((self.units,), dtype), after])

        initializer = with_open_forget_gate if self.unit_forget_bias else self.bias_initializer
        return self._add_configured_weight("bias", (width,), initializer=initializer)

    def _recurrence(self, masks: Tensor | None) -> Step:
        kernel, gate = self.recurrent_kernel.value, self.recurrent_activation

        def step(projected: Tensor, states: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
            output, memory = states
            sums = projected + self._project(output, kernel, masks)
            write, keep, candidate, show = ops.split(sums, 4, axis=self._channel_axis)
            memory = gate(keep) * memory + gate(write) * self.activation(candidate)
            output = gate(show) * self.activation(memory)
            return output, [output, memory]

        return step


class LSTMCell(LSTMGates):
    """One step of `LSTM`, whose arguments it shares. Its states are the output and the memory."""

    def __init__(
        self,
        units: int,
        activation: ActivationLike | None = "tanh",
        recurrent_activation: ActivationLike | None = "sigmoid",
        use_bias: bool = True,
        kernel_initializer: InitializerLike | None = "glorot_uniform",
        recurrent_initializer: InitializerLike | None = "orthogonal",
        bias_initializer: InitializerLike | None = "zeros",
        unit_forget_bias: bool = True,
        kernel_regularizer: RegularizerLike | None = None,
        recurrent_regularizer: RegularizerLike | None = None,
        bias_regularizer: RegularizerLike | None = None,
        kernel_constraint: ConstraintLike | None = None,
        recurrent_constraint: ConstraintLike | None = None,
        bias_constraint: ConstraintLike | None = None,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(units, activation, use_bias, dropout, recurrent_dropout, seed, **kwargs)
        self._set_kernel_options(kernel_initializer, kernel_regularizer, kernel_constraint)
        self._set_recurrent_options(
            recurrent_initializer, recurrent_regularizer, recurrent_constraint
        )
        self._set_bias_options(bias_initializer, bias_regularizer, bias_constraint)
        self.recurrent_activation = activations.get(recurrent_activation)
        self.unit_forget_bias = unit_forget_bias


class LSTM(BuiltInRNN):
    """Long short-term memory (Hochreiter and Schmidhuber, 1997).

    The weights hold the input, forget, candidate and output gates side by side. The states are
    the output and the memory.

    Args:
        units: The size of the output and of the memory.
        activation: For the candidate and the output.
        recurrent_activation: For the other gates.
        use_bias: Whether there is a bias.
        kernel_initializer: For the kernel, of shape `(features, 4 * units)`.
        recurrent_initializer: For the recurrent kernel, of shape `(units, 4 * units)`.
        bias_initializer: For the bias. Each weight also takes a regularizer and a constraint.
        unit_forget_bias: Whether the forget gate's bias starts at 1.
        dropout: The share of input features dropped in training, the same ones at every step.
        recurrent_dropout: Likewise, for the last output. With it, each gate has its own masks.
        seed: For dropout.
        use_cudnn: `"auto"` or False, as ceras never uses cuDNN.

    `RNN` describes the other arguments, the shapes and the call.
    """

    _cell_class = LSTMCell
    units: int
    recurrent_activation: Callable[[Tensor], Tensor]
    unit_forget_bias: bool

    def __init__(
        self,
        units: int,
        activation: ActivationLike | None = "tanh",
        recurrent_activation: ActivationLike | None = "sigmoid",
        use_bias: bool = True,
        kernel_initializer: InitializerLike | None = "glorot_uniform",
        recurrent_initializer: InitializerLike | None = "orthogonal",
        bias_initializer: InitializerLike | None = "zeros",
        unit_forget_bias: bool = True,
        kernel_regularizer: RegularizerLike | None = None,
        recurrent_regularizer: RegularizerLike | None = None,
        bias_regularizer: RegularizerLike | None = None,
        activity_regularizer: RegularizerLike | None = None,
        kernel_constraint: ConstraintLike | None = None,
        recurrent_constraint: ConstraintLike | None = None,
        bias_constraint: ConstraintLike | None = None,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        seed: int | None = None,
        return_sequences: bool = False,
        return_state: bool = False,
        go_backwards: bool = False,
        stateful: bool = False,
        unroll: bool = False,
        use_cudnn: str | bool = "auto",
        **kwargs: Any,
    ) -> None:
        cell = LSTMCell(
            units=units,
            activation=activation,
            recurrent_activation=recurrent_activation,
            use_bias=use_bias,
            kernel_initializer=kernel_initializer,
            recurrent_initializer=recurrent_initializer,
            bias_initializer=bias_initializer,
            unit_forget_bias=unit_forget_bias,
            kernel_regularizer=kernel_regularizer,
            recurrent_regularizer=recurrent_regularizer,
            bias_regularizer=bias_regularizer,
            kernel_constraint=kernel_constraint,
            recurrent_constraint=recurrent_constraint,
            bias_constraint=bias_constraint,
            dropout=dropout,
            recurrent_dropout=recurrent_dropout,
            seed=seed,
            name="lstm_cell",
            **take_cell_keywords(kwargs),
        )
        super().__init__(
            cell,
            return_sequences,
            return_state,
            go_backwards,
            stateful,
            unroll,
            use_cudnn=use_cudnn,
            activity_regularizer=activity_regularizer,
            **kwargs,
        )
