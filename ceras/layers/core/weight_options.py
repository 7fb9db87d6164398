"""Bases that keep the initializer, the regularizer and the constraint of a common weight."""

from ceras import constraints, initializers, regularizers
from ceras.constraints import ConstraintLike
from ceras.initializers import InitializerLike
from ceras.layers.base.layer import Layer
from ceras.regularizers import RegularizerLike


class WithKernel(Layer):
    """A layer that takes `kernel_initializer`, `kernel_regularizer` and `kernel_constraint`."""

    def _set_kernel_options(
        self,
        initializer: InitializerLike | None,
        regularizer: RegularizerLike | None,
        constraint: ConstraintLike | None,
    ) -> None:
        self.kernel_initializer = initializers.get(initializer)
        self.kernel_regularizer = regularizers.get(regularizer)
        self.kernel_constraint = constraints.get(constraint)


class WithBias(Layer):
    """A layer that takes `bias_initializer`, `bias_regularizer` and `bias_constraint`."""

    def _set_bias_options(
        self,
        initializer: InitializerLike | None,
        regularizer: RegularizerLike | None,
        constraint: ConstraintLike | None,
    ) -> None:
        self.bias_initializer = initializers.get(initializer)
        self.bias_regularizer = regularizers.get(regularizer)
        self.bias_constraint = constraints.get(constraint)
