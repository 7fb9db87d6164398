"""Control flow, and calls of Python from among tensors."""

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, SupportsInt, TextIO

from ceras import ops
from ceras import tree as public_tree
from ceras.common import tree
from ceras.common.types import DTypeLike, Nested, ShapeLike
from ceras.compat.tensorflow.functions import has_values, require_values
from ceras.compat.tensorflow.namespace import serve, served
from ceras.compat.tensorflow.tensors import TensorOrText, as_tensor, convert_to_tensor, ensure_shape
from ceras.data.freezing import thawed
from ceras.session import TensorLike, is_tracing
from ceras.session.scopes import infers_shapes
from ceras.session.tensor_base import TensorBase

Body = Callable[..., Any]


@served("tf")
def cond(pred: TensorLike, true_fn: Any = None, false_fn: Any = None) -> Any:
    if has_values() or not isinstance(pred, TensorBase):
        return true_fn() if pred else false_fn()
    return ops.cond(pred, true_fn, false_fn)


@served("tf")
def while_loop(
    cond: Body, body: Body, loop_vars: Sequence[Nested], *, maximum_iterations: int | None = None
) -> Any:
    state, count = tree.map_structure(as_tensor, tuple(loop_vars)), 0
    if not has_values():
        state = ops.while_loop(cond, body, state, maximum_iterations)
    while has_values() and count != maximum_iterations and cond(*state):
        result, count = body(*state), count + 1
        state = result if isinstance(result, (list, tuple)) else (result,)
    return list(state) if isinstance(loop_vars, list) else tuple(state)


@served("tf")
def map_fn(
    fn: Body,
    elems: Nested,
    dtype: object = None,
    parallel_iterations: int | None = None,
    *,
    fn_output_signature: object = None,
) -> Any:
    """The dtypes only declare what `fn` gives, which ceras can see."""
    elems = tree.map_structure(as_tensor, elems)
    if not has_values():
        return ops.map(fn, elems)
    rows = (tree.pack_sequence_as(elems, row) for row in zip(*tree.flatten(elems)))
    return tree.map_structure(lambda *column: convert_to_tensor(column), *map(fn, rows))


def _python_call(convert: Body) -> Body:
    def call(func: Body, inp: Iterable[TensorOrText], Tout: Any) -> Any:
        require_values("A Python function")
        results = thawed(func)(*map(convert, inp))
        if not isinstance(Tout, (list, tuple)):
            return convert_to_tensor(results, getattr(Tout, "dtype", Tout))
        results = results if isinstance(results, (list, tuple)) else [results] * len(Tout[:1])
        dtypes = [getattr(declared, "dtype", declared) for declared in Tout]
        return [convert_to_tensor(*pair) for pair in zip(results, dtypes, strict=True)]

    return call


@served("tf", "print")
def print_values(
    *inputs: object, output_stream: TextIO | None = None, sep: str = " ", end: str = "\n"
) -> None:
    if not infers_shapes():
        require_values("`tf.print`")
        print(*inputs, sep=sep, end=end, file=output_stream or sys.stderr)


@served("tf")
class TensorArray:
    """A list of tensors. Its indices must be known when it is traced."""

    def __init__(
        self,
        dtype: DTypeLike,
        size: SupportsInt | None = None,
        dynamic_size: bool | None = None,
        clear_after_read: bool | None = None,
        *,
        element_shape: ShapeLike | None = None,
        name: str | None = None,
    ) -> None:
        self.dtype, self.dynamic_size, self._shape = dtype, bool(dynamic_size), element_shape
        self._items: list[Any] = [None] * int(size or 0)

    def write(self, index: SupportsInt, value: TensorLike) -> "TensorArray":
        if self.dynamic_size:
            self._items += [None] * (int(index) + 1 - len(self._items))
        self._items[int(index)] = ensure_shape(convert_to_tensor(value, self.dtype), self._shape)
        return self

    def read(self, index: SupportsInt) -> Any:
        if (item := self._items[int(index)]) is not None:
            return item
        written = (x.shape for x in self._items if x is not None)
        return ops.zeros(next(written, self._shape or ()), self.dtype)

    def size(self) -> Any:
        return convert_to_tensor(len(self._items))

    def stack(self) -> Any:
        return convert_to_tensor([*map(self.read, range(len(self._items)))], self.dtype)

    def mark_used(self) -> None:
        """Silences a warning that only TensorFlow gives."""


serve(
    "tf",
    py_function=_python_call(as_tensor),
    numpy_function=_python_call(lambda x: as_tensor(x).numpy()),
    vectorized_map=lambda fn, elems: ops.vectorized_map(fn, elems),
    executing_eagerly=lambda: not is_tracing(),
)
serve(
    "tf.nest",
    flatten=lambda structure: public_tree.flatten(structure),
    is_nested=lambda seq: public_tree.is_nested(seq),
    map_structure=lambda func, *structure: public_tree.map_structure(func, *structure),
    pack_sequence_as=public_tree.pack_sequence_as,
)
