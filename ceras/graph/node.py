"""The node, the primitive that it applies, and the walk over nodes."""

from __future__ import annotations

import dataclasses
import enum
import itertools
import math
import operator
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from ceras.graph.origin import building
from ceras.graph.shapes import Shape

if TYPE_CHECKING:
    from ceras.graph.graph import ClosedGraph

next_serial = itertools.count().__next__

Type = tuple[Shape, str]
"""A shape and a dtype."""
SEVERAL = "tuple"
"""The dtype of a node with several results, each of which an `Item` picks."""
Arrays = Sequence[np.ndarray]
Gradients = Sequence["Node | None"]
Interpret = Callable[["ClosedGraph", Arrays], list[np.ndarray]]


class Kind(enum.Enum):
    """What the compiler needs to know of a primitive to place it in a kernel."""

    INPUT = enum.auto()
    CONSTANT = enum.auto()
    MAP = enum.auto()
    """Each element comes from the same element of each input."""
    VIEW = enum.auto()
    """Each element is one of an input's, found by arithmetic on its index."""
    LOOKUP = enum.auto()
    """Likewise, but the index is data."""
    REDUCTION = enum.auto()
    SEQUENTIAL = enum.auto()
    """It works through its input in order, in a kernel of its own."""
    PRODUCT = enum.auto()
    CONTROL = enum.auto()
    COMPOSITE = enum.auto()
    """It has a body of other primitives."""
    MARK = enum.auto()
    """Its value is its first input. Only gradients tell them apart."""
    STORE = enum.auto()


@dataclasses.dataclass(frozen=True)
class Primitive:
    """An operation: its attributes are fields, its rules are methods, and a call makes a node.

    A primitive trusts its inputs. The function beside it, such as `views.reshape`, checks them.
    """

    kind: ClassVar[Kind]
    size_fields: ClassVar[tuple[str, ...]] = ()
    """The fields that may hold named sizes."""
    passes_gradient: ClassVar[bool] = True
    keeps_places: ClassVar[bool] = False
    """Whether it reads its inputs once, and in the order in which they lie."""
    cost: ClassVar[int] = 1
    """Of computing one element again, rather than storing it."""

    def __call__(self, *inputs: Node) -> Node:
        return Node(self, inputs, *self.result(inputs))

    @property
    def name(self) -> str:
        """Such as `conv_input_gradient`."""
        return "".join(f"_{x.lower()}" if x.isupper() else x for x in type(self).__name__)[1:]

    def result(self, inputs: Sequence[Node]) -> Type:
        """The shape rule."""
        return inputs[0].shape, inputs[0].dtype

    def evaluate(self, node: Node, arrays: Arrays) -> Any:
        """The NumPy form, which kernels are tested against."""
        raise NotImplementedError

    def run(self, node: Node, arrays: Arrays, interpret: Interpret) -> Any:
        """The NumPy form of a primitive that has graphs inside."""
        return self.evaluate(node, arrays)

    def on_arrays(self, node: Node, interpret: Interpret) -> Callable[..., Any]:
        """`run` as a function of the arrays. NumPy's own is quicker, where there is one."""
        return lambda *arrays: self.run(node, arrays, interpret)

    def gradient(self, node: Node, upstream: Node) -> Gradients:
        """One for each input, or None where there is none."""
        raise NotImplementedError

    def needed_gradient(self, node: Node, upstream: Node, needed: Sequence[bool]) -> Gradients:
        """Like `gradient`, for a primitive that can spare itself the others."""
        return self.gradient(node, upstream)

    def gradient_of_several(
        self, node: Node, upstream: Mapping[int, Node], needed: Sequence[bool]
    ) -> Gradients:
        """Like `gradient`, from those of some of its results, for the inputs that are `needed`."""
        raise NotImplementedError

    def batched(self, node: Node, inputs: Sequence[Node], count: int) -> Node | None:
        """`node` for `count` examples, or None. Inputs that have gained a first axis vary."""
        return None

    def simplified(self, node: Node) -> Node:
        return node

    def without_empty_inputs(self, node: Node) -> Node:
        """For a node that has elements although an input has none. Kernels know no such input."""
        return node

    def repeats(self, node: Node, place: int) -> bool:
        """Whether it asks for the elements of its input at `place` many times each."""
        return False

    def work(self, node: Node) -> int:
        """About how long NumPy takes, in elements of a map."""
        return node.size

    @property
    def bodies(self) -> tuple[ClosedGraph, ...]:
        return ()

    def with_bodies(self, bodies: Sequence[ClosedGraph]) -> Self:
        return self

    def with_sizes(
        self,
        change: Callable[[Any], Any],
        change_graph: Callable[[ClosedGraph], ClosedGraph] | None = None,
    ) -> Self:
        """With `change` of each number in the `size_fields`, and of those in graphs there."""

        def changed(value: Any) -> Any:
            if change_graph and hasattr(value, "parameters"):
                return change_graph(value)
            if hasattr(value, "with_sizes"):
                return value.with_sizes(change)
            is_sizes = isinstance(value, tuple) and not hasattr(value, "_fields")
            return tuple(map(changed, value)) if is_sizes else change(value)

        fields = {name: changed(getattr(self, name)) for name in self.size_fields}
        return dataclasses.replace(self, **fields) if fields else self


class Node:
    """One primitive applied to its inputs.

    `primitive`, `inputs`, `shape` and `dtype` say what is computed. The rest is not hashed:

    - `serial`: the order of creation.
    - `identity`: what a gradient's source is matched by. All reads of a variable share one, and a
      computed tensor keeps the one it had.
    - `payload`: the stored value of a `Data` node, or of one that is computed but keeps its inputs.
    - `computed_in`: the read that has computed it, if only in passing.
    - `site`: the place in the user's code whose result it is, outside layers and traces.
    - `history`: for a computed tensor, the identities that it was derived from.
    - `origin`: the layer and the user's line.
    """

    __slots__ = (
        "__weakref__",
        "_size",
        "computed_in",
        "dtype",
        "history",
        "identity",
        "inputs",
        "origin",
        "payload",
        "primitive",
        "serial",
        "shape",
        "site",
    )

    def __init__(
        self, primitive: Primitive, inputs: Sequence[Node], shape: Shape, dtype: str
    ) -> None:
        self.primitive = primitive
        self.inputs = tuple(inputs)
        self.shape = tuple(shape)  # A tensor's is a subclass, which is slower.
        self.dtype = dtype
        self.serial = self.identity = next_serial()
        self.payload: Any = None
        self.computed_in: Any = None
        self.site: Hashable = None
        self.history: frozenset[int] | None = None
        self.origin = building.origin
        self._size: int | None = None

    @property
    def size(self) -> int:
        if self._size is None:
            self._size = math.prod(self.shape)
        return self._size

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def kind(self) -> Kind:
        return self.primitive.kind

    def is_a(self, *primitives: type[Primitive]) -> bool:
        return isinstance(self.primitive, primitives)

    def copy(self, inputs: Sequence[Node], primitive: Primitive | None = None) -> Node:
        """A new node of the same shape, dtype and origin."""
        copy = Node(primitive or self.primitive, inputs, self.shape, self.dtype)
        copy.origin = self.origin
        return copy

    def with_inputs(self, inputs: Sequence[Node]) -> Node:
        return self if tuple(inputs) == self.inputs else self.copy(inputs)

    def __repr__(self) -> str:
        return f"<{self.primitive} {self.dtype}{self.shape}>"


serial_of: Callable[[Node], int] = operator.attrgetter("serial")


def topological(
    outputs: Iterable[Node], descend: Callable[[Node], bool] | None = None
) -> list[Node]:
    """Every node that `outputs` need, inputs first. `descend` says whose inputs to visit."""
    order: list[Node] = []
    seen: set[Node] = set()
    stack: list[tuple[Node, Iterator[Node]]] = []
    remaining = iter(outputs)
    while True:
        for node in remaining:
            if node not in seen:
                seen.add(node)
                if (descend is None or descend(node)) and node.inputs:
                    stack.append((node, remaining))
                    remaining = iter(node.inputs)
                    break
                order.append(node)
        else:
            if not stack:
                return order
            node, remaining = stack.pop()
            order.append(node)


def in_creation_order(outputs: Iterable[Node]) -> list[Node]:
    """A topological order that follows the user's program: forward pass, gradients, updates."""
    return sorted(topological(outputs), key=serial_of)
