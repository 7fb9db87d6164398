"""The plain recurrent layer."""

from typing import Any

from ceras.activations import ActivationLike
from ceras.constraints import ConstraintLike
from ceras.initializers import InitializerLike
from ceras.layers.recurrent.cell import GatedCell, Step
from ceras.layers.recurrent.rnn import BuiltInRNN, take_cell_keywords
from ceras.regularizers import RegularizerLike
from ceras.session import Tensor


class SimpleRNNCell(GatedCell):
    """One step of `SimpleRNN`, whose arguments it shares. Its state is its last output."""

    _gates = 1

    def __init__(
        self,
        units: int,
        activation: ActivationLike | None = "tanh",
        use_bias: bool = True,
        kernel_initializer: InitializerLike | None = "glorot_uniform",
        recurrent_initializer: InitializerLike | None = "orthogonal",
        bias_initializer: InitializerLike | None = "zeros",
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

    def _recurrence(self, masks: Tensor | None) -> Step:
        kernel = self.recurrent_kernel.value

        def step(projected: Tensor, states: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
            output = self.activation(projected + self._project(states[0], kernel, masks))
            return output, [output]

        return step


class SimpleRNN(BuiltInRNN):
    """At each step, `activation(inputs @ kernel + last_output @ recurrent_kernel + bias)`.

    Args:
        units: The size of the output and of the state.
        activation: A function or its name.
        use_bias: Whether there is a bias.
        kernel_initializer: For the kernel, of shape `(features, units)`.
        recurrent_initializer: For the recurrent kernel, of shape `(units, units)`.
        bias_initializer: For the bias. Each weight also takes a regularizer and a constraint.
        dropout: The share of input features dropped in training, the same ones at every step.
        recurrent_dropout: Likewise, for the last output.
        seed: For dropout.

    `RNN` describes the other arguments, the shapes and the call.
    """

    _cell_class = SimpleRNNCell
    units: int

    def __init__(
        self,
        units: int,
        activation: ActivationLike | None = "tanh",
        use_bias: bool = True,
        kernel_initializer: InitializerLike | None = "glorot_uniform",
        recurrent_initializer: InitializerLike | None = "orthogonal",
        bias_initializer: InitializerLike | None = "zeros",
        kernel_regularizer: RegularizerLike | None = None,
        recurrent_regularizer: RegularizerLike | None = None,
        bias_regularizer: RegularizerLike | None = None,
        activity_regularizer: RegularizerLike | None = None,
        kernel_constraint: ConstraintLike | None = None,
        recurrent_constraint: ConstraintLike | None = None,
        bias_constraint: ConstraintLike | None = None,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        return_sequences: bool = False,
        return_state: bool = False,
        go_backwards: bool = False,
        stateful: bool = False,
        unroll: bool = False,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        cell = SimpleRNNCell(
            units=units,
            activation=activation,
            use_bias=use_bias,
            kernel_initializer=kernel_initializer,
            recurrent_initializer=recurrent_initializer,
            bias_initializer=bias_initializer,
            kernel_regularizer=kernel_regularizer,
            recurrent_regularizer=recurrent_regularizer,
            bias_regularizer=bias_regularizer,
            kernel_constraint=kernel_constraint,
            recurrent_constraint=recurrent_constraint,
            bias_constraint=bias_constraint,
            dropout=dropout,
            recurrent_dropout=recurrent_dropout,
            seed=seed,
            name="simple_rnn_cell",
            **take_cell_keywords(kwargs),
        )
        super().__init__(
            cell,
            return_sequences,
            return_state,
            go_backwards,
            stateful,
            unroll,
            activity_regularizer=activity_regularizer,
            **kwargs,
        )
