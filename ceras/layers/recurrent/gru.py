"""The gated recurrent unit."""

from collections.abc import Callable
from typing import Any

from ceras import activations, ops
from ceras.activations import ActivationLike
from ceras.constraints import ConstraintLike
from ceras.initializers import InitializerLike
from ceras.layers.recurrent.cell import GatedCell, Step
from ceras.layers.recurrent.rnn import BuiltInRNN, take_cell_keywords
from ceras.regularizers import RegularizerLike
from ceras.session import Tensor, Variable


class GRUCell(GatedCell):
    """One step of `GRU`, whose arguments it shares. Its state is its last output."""

    _gates = 3

    def __init__(
        self,
        units: int,
        activation: ActivationLike | None = "tanh",
        recurrent_activation: ActivationLike | None = "sigmoid",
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
        reset_after: bool = True,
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
        self.reset_after = reset_after

    def _add_bias(self, width: int) -> Variable:
        return self._add_configured_weight("bias", (2, width) if self.reset_after else (width,))

    def _project_inputs(self, sequence: Tensor, masks: Tensor | None) -> Tensor:
        if not (self.use_bias and self.reset_after):
            return super()._project_inputs(sequence, masks)
        return self._project(sequence, self.kernel, masks) + self.bias[0]

    def _recurrence(self, masks: Tensor | None) -> Step:
        kernel, gate = self.recurrent_kernel.value, self.recurrent_activation
        bias = self.bias[1] if self.use_bias and self.reset_after else None
        gate_kernel, candidate_kernel = ops.split(kernel, [2 * self.units], axis=1)
        gate_masks, candidate_masks = (None, None) if masks is None else ops.split(masks, [2])

        def step(projected: Tensor, states: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
            (last,) = states
            keep, reset, candidate = ops.split(projected, 3, axis=-1)
            if self.reset_after:
                sums = self._project(last, kernel, masks)
                parts = ops.split(sums if bias is None else sums + bias, 3, axis=-1)
                recalled = gate(reset + parts[1]) * parts[2]
            else:
                parts = ops.split(self._project(last, gate_kernel, gate_masks), 2, axis=-1)
                shown = gate(reset + parts[1]) * last
                recalled = self._project(shown, candidate_kernel, candidate_masks)
            keep = gate(keep + parts[0])
            output = keep * last + (1 - keep) * self.activation(candidate + recalled)
            return output, [output]

        return step


class GRU(BuiltInRNN):
    """The gated recurrent unit (Cho et al., 2014).

    The weights hold the update, reset and candidate gates side by side.

    Args:
        units: The size of the output and of the state.
        activation: For the candidate.
        recurrent_activation: For the other gates.
        use_bias: Whether there is a bias.
        kernel_initializer: For the kernel, of shape `(features, 3 * units)`.
        recurrent_initializer: For the recurrent kernel, of shape `(units, 3 * units)`.
        bias_initializer: For the bias. Each weight also takes a regularizer and a constraint.
        dropout: The share of input features dropped in training, the same ones at every step.
        recurrent_dropout: Likewise, for the last output. With it, each gate has its own masks.
        seed: For dropout.
        reset_after: Whether the reset gate applies after the recurrent product, which then has
            a row of the bias to itself. Otherwise a step takes two products.
        use_cudnn: `"auto"` or False, as ceras never uses cuDNN.

    `RNN` describes the other arguments, the shapes and the call.
    """

    _cell_class = GRUCell
    units: int
    recurrent_activation: Callable[[Tensor], Tensor]
    reset_after: bool

    def __init__(
        self,
        units: int,
        activation: ActivationLike | None = "tanh",
        recurrent_activation: ActivationLike | None = "sigmoid",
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
        seed: int | None = None,
        return_sequences: bool = False,
        return_state: bool = False,
        go_backwards: bool = False,
        stateful: bool = False,
        unroll: bool = False,
        reset_after: bool = True,
        use_cudnn: str | bool = "auto",
        **kwargs: Any,
    ) -> None:
        cell = GRUCell(
            units=units,
            activation=activation,
            recurrent_activation=recurrent_activation,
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
            reset_after=reset_after,
            seed=seed,
            name="gru_cell",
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
