"""Writing ONNX nodes, constants and sizes under unique names."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from ceras.common import dtypes
from ceras.common.extras import import_extra
from ceras.graph.node import Node
from ceras.graph.sizes import Factor, Number, Real, Size, is_named, text_of

_MOST_BYTES = 2**31 - 2**24
"""A protocol buffer ends at 2 GiB, and the nodes need some of that."""
_MOST_SHARED_ELEMENTS = 16
_OPERATORS = {"+": "Add", "-": "Sub", "*": "Mul", "/": "Div", "**": "Pow"}


def free_sizes(values: object) -> list[Any]:
    """The named numbers in nested tuples."""
    if isinstance(values, (tuple, list)):
        return [size for item in values for size in free_sizes(item)]
    return [values] if is_named(values) else []


class Builder:
    def __init__(self, opset: int) -> None:
        self.onnx, self.opset = import_extra("onnx", "onnx"), opset
        self.main_nodes: list[Any] = []
        self.initializers: dict[str, np.ndarray] = {}
        self.free_axes: dict[str, tuple[str, int]] = {}
        """For each free size, an input and its axis."""
        self.free_names: dict[str, str] = {}
        """For each, the name that the file shows."""
        self.source: Node | None = None
        """The node that is being translated."""
        self.gaps: dict[str, None] = {}
        """What could not be translated."""
        self._nodes = self.main_nodes
        self._names: set[str] = set()
        self._counts: Counter[str] = Counter()
        self._shared: dict[Any, str] = {}

    def name(self, wanted: str) -> str:
        name = wanted
        while name in self._names:
            self._counts[wanted] += 1
            name = f"{wanted}_{self._counts[wanted]}"
        self._names.add(name)
        return name

    def refuse(self, what: str) -> NoReturn:
        assert self.source is not None
        layer = self.source.origin.layer
        raise NotImplementedError(f"{what}, in {f'layer {layer!r}' if layer else 'the model'}")

    def needs_opset(self, opset: int, what: str) -> None:
        if self.opset < opset:
            self.refuse(f"{what} before `opset_version={opset}`")

    def several(self, op: str, inputs: Sequence[str], count: int, **attrs: object) -> list[str]:
        layer = self.source.origin[0] if self.source and self.source.origin else ""
        outputs = [self.name(f"{layer}/{op}") for _ in range(count)]
        self._nodes.append(self.onnx.helper.make_node(op, inputs, outputs, outputs[0], **attrs))
        return outputs

    def __call__(self, op: str, *inputs: str, **attrs: object) -> str:
        return self.several(op, inputs, 1, **attrs)[0]

    def rename(self, value: str, name: str) -> None:
        self._nodes.append(self.onnx.helper.make_node("Identity", [value], [name], name))

    def element_type(self, dtype: str) -> int:
        return self.onnx.helper.np_dtype_to_tensor_dtype(dtypes.numpy_dtype(dtype))

    def cast(self, x: str, dtype: str) -> str:
        return self("Cast", x, to=self.element_type(dtype))

    def constant(self, value: ArrayLike, dtype: str = "int64", name: str = "constant") -> str:
        array = np.asarray(value, dtypes.numpy_dtype(dtype))
        is_small = array.size <= _MOST_SHARED_ELEMENTS
        key = (array.dtype, array.shape, array.tobytes()) if is_small else len(self.initializers)
        if key not in self._shared:
            self._shared[key] = self.name(name or "constant")
            self.initializers[self._shared[key]] = array
        return self._shared[key]

    def sizes(self, sizes: Sequence[Any]) -> str:
        """An int64 vector. It is computed in the main graph, which every sub-graph sees."""
        if not free_sizes(sizes):
            return self.constant(sizes)
        key = tuple(map(text_of, sizes))
        if key not in self._shared:
            with self._writing_to(self.main_nodes):
                self._shared[key] = self._computed_sizes(sizes)
        return self._shared[key]

    def _computed_sizes(self, sizes: Sequence[Any]) -> str:
        if len(sizes) > 1:
            return self("Concat", *(self.sizes([size]) for size in sizes), axis=0)
        terms = []
        for product, coefficient in sizes[0].terms.items():
            if len(product) == coefficient == len(sizes[0].terms) == 1:
                return self._factor(product[0])
            parts = [self.sizes([Size({(factor,): 1})]) for factor in product]
            parts += [self.constant([coefficient])] * (coefficient != 1 or not parts)
            terms.append(reduce(partial(self, "Mul"), parts))
        return reduce(partial(self, "Add"), terms)

    def _factor(self, factor: Factor) -> str:
        if factor.symbol == "name":
            source, axis = self.free_axes[factor.text]
            return self("Gather", self("Shape", source), self.constant([axis]))
        first, second = (self.sizes([x]) for x in factor.operands)
        if factor.symbol == "max":
            return self("Max", first, second)
        if factor.least is None:  # ONNX rounds a quotient towards 0.
            first = self("Sub", first, self("Mod", first, second))
        return self("Div", first, second)

    def number(self, value: float | Number, dtype: str = "int64") -> str:
        """A scalar, from a number or a formula."""
        if not isinstance(value, Number):
            return self.constant(value, dtype)
        if not isinstance(value, Real):
            return self.cast(self("Squeeze", self.sizes([value])), dtype)
        operands = [self.number(x, "float64") for x in value.operands]
        return self.cast(self(_OPERATORS[value.symbol], *operands), dtype)

    def counting(self, count: int | Size, dtype: str = "int64") -> str:
        return self("Range", *(self.number(value, dtype) for value in (0, count, 1)))

    def described(self, name: str, shape: Sequence[Any], dtype: str) -> Any:
        def shown(size: int | Size) -> Any:
            return self.free_names.get(size.text) if isinstance(size, Size) else size

        element = self.element_type(dtype)
        return self.onnx.helper.make_tensor_value_info(name, element, [*map(shown, shape)])

    @contextmanager
    def _writing_to(self, nodes: list[Any]) -> Iterator[list[Any]]:
        outer, source, self._nodes = self._nodes, self.source, nodes
        try:
            yield nodes
        finally:
            self._nodes, self.source = outer, source

    def sub_graph(self) -> Any:
        """A block whose nodes go to the list that it gives."""
        return self._writing_to([])

    def model(self, name: str, inputs: list[Any], outputs: list[Any]) -> Any:
        if (size := sum(x.nbytes for x in self.initializers.values())) > _MOST_BYTES:
            raise ValueError(
                f"The weights take {size / 2**30:.2f} GiB, and an ONNX file holds less than 2. "
                "Export the model in parts, or with float16 weights."
            )
        helper = self.onnx.helper
        arrays = [self.onnx.numpy_helper.from_array(x, key) for key, x in self.initializers.items()]
        graph = helper.make_graph(self.main_nodes, name, inputs, outputs, arrays)
        return helper.make_model_gen_version(
            graph, opset_imports=[helper.make_opsetid("", self.opset)], producer_name="ceras"
        )
