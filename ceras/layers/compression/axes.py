"""Tensors whose axes have letters, as in an `einsum`."""

import string
from typing import NamedTuple

from ceras import ops
from ceras.session import Tensor


def aligned(x: Tensor, own: str, wanted: str) -> Tensor:
    """With the axes `wanted`. Those that it gains or loses have size 1."""
    order = sorted(range(len(own)), key=lambda axis: wanted.find(own[axis]))
    sizes = dict(zip(own, x.shape))
    return ops.reshape(ops.transpose(x, order), [sizes.get(letter, 1) for letter in wanted])


def spare_letters(used: str, count: int) -> str:
    return "".join(letter for letter in string.ascii_letters if letter not in used)[:count]


class Equation(NamedTuple):
    """The letters of a layer's product."""

    inputs: str
    weight: str
    outputs: str

    @classmethod
    def of_matmul(cls, rank: int, weight: str = "io") -> "Equation":
        lead = spare_letters("io", rank - 1)
        return cls(lead + "i", weight, lead + "o")

    def __call__(self, inputs: Tensor, weight: Tensor) -> Tensor:
        if self == self.of_matmul(len(self.inputs)):
            return ops.matmul(inputs, weight)
        if self == self.of_matmul(len(self.inputs), "oi"):
            return ops.matmul(inputs, ops.transpose(weight))
        return ops.einsum("{},{}->{}".format(*self), inputs, weight)

    def through_factors(self, inputs: Tensor, a: Tensor, b: Tensor) -> Tensor:
        """The product with the weight `a @ b`, which is not formed where that can be avoided."""
        lead, last, rank = self.weight[:-1], self.weight[-1], spare_letters("".join(self), 1)
        if last not in self.inputs:
            thin = self.outputs.replace(last, rank)
            middle = Equation(self.inputs, lead + rank, thin)(inputs, a)
            return Equation(thin, rank + last, self.outputs)(middle, b)
        if last not in self.outputs:
            thin = self.inputs.replace(last, rank)
            middle = Equation(self.inputs, rank + last, thin)(inputs, b)
            return Equation(thin, lead + rank, self.outputs)(middle, a)
        return self(inputs, ops.matmul(a, b))
