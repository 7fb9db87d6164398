"""Running the layers that need the host before a compiled step, on each batch or whole array.

A trial of the step on real data shows which layer reads which input, however deep in the model it
is. From then on, each such input is replaced by what its layers make of it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ceras.common import dtypes, tree
from ceras.common.types import Nested
from ceras.data.batches import Deferred, dense
from ceras.graph.shapes import UNKNOWN, as_shape
from ceras.layers.preprocessing.host_layer import encode_on_host, encoded_shape
from ceras.session import convert_to_tensor
from ceras.session.host_data import HostData, Request
from ceras.session.scopes import Scope


class Encoded(NamedTuple):
    """An input on its way into a step. It has `numbers` if a device can hold it, else `blank`."""

    numbers: Any
    blank: Any
    encodings: dict[Request, Any]


def with_host_data(data: Nested) -> Any:
    """Inside a step, makes each `Encoded` one leaf again."""
    if isinstance(data, Encoded):
        if data.numbers is None:
            return HostData(data.blank.shape, "string", None, data.encodings)
        return HostData(data.numbers.shape, data.numbers.dtype, data.numbers, data.encodings)
    if not any(tree.is_nested(item) for item in _items(data)):
        return data
    if isinstance(data, dict):
        return type(data)(zip(data, map(with_host_data, data.values())))
    items = map(with_host_data, data)
    return type(data)(*items) if hasattr(data, "_fields") else type(data)(items)


def _items(data: Nested) -> Any:
    return data.values() if isinstance(data, dict) else data if tree.is_nested(data) else ()


def _may_be_looked_up(leaf: object) -> bool:
    return isinstance(leaf, np.ndarray) and leaf.dtype.kind in "iuOSUT"


def kept_on_host(arrays: Nested) -> Any:
    """For a step that is not compiled, whose layers read the arrays themselves."""

    def keep(leaf: Any) -> Any:
        if _may_be_looked_up(leaf) and dtypes.is_host_only(leaf):
            return Deferred(leaf, HostData.of, (UNKNOWN,))
        return leaf

    return tree.map_structure(keep, arrays)


def with_float64_kept(arrays: Nested) -> Any:
    def keep(leaf: Any) -> Any:
        is_wide = isinstance(leaf, np.ndarray) and leaf.dtype == np.float64
        return leaf.view(dtypes.ExactArray) if is_wide else leaf

    return tree.map_structure(keep, arrays)


def holds_wide_integers(arrays: Nested) -> bool:
    return any(_may_be_looked_up(x) and dtypes.is_too_wide(x) for x in tree.flatten(arrays))


class _Use(NamedTuple):
    """What a trial did with an input."""

    readers: dict[Request, Any]
    is_read_in_64_bits: bool


def _encoded(array: np.ndarray, use: _Use) -> Any:
    if use.is_read_in_64_bits and dtypes.is_too_wide(array):
        array = array.view(dtypes.ExactArray)
    if not (readers := use.readers):
        return array
    encodings = {}
    for (number, rank), layer in readers.items():
        seen = array.reshape((*array.shape, 1)[:rank])
        shape = encoded_shape(layer, as_shape(seen.shape))
        encodings[number, rank] = Deferred(seen, partial(encode_on_host, layer), shape[1:])
    if dtypes.is_host_only(array):
        return Encoded(None, np.zeros(array.shape, bool), encodings)
    return Encoded(array, None, encodings)


def _tried(run: Callable[[Any], Any], arrays: Nested, batch_size: int | None) -> list[_Use]:
    def first_batch(leaf: Any) -> Any:
        if leaf is None:
            return None
        rows = leaf if batch_size is None else leaf[:batch_size]
        return HostData.of(rows) if _may_be_looked_up(leaf) else convert_to_tensor(dense(rows))

    with Scope():
        run(batch := tree.map_structure(first_batch, arrays))
    return [
        _Use(x.readers, bool(x.read_as) and x.read_as <= dtypes.NARROWED.keys())
        if isinstance(x, HostData)
        else _Use({}, False)
        for x in tree.flatten(batch)
    ]


class HostInputs:
    """Remembers what the trials of one step found."""

    def __init__(self) -> None:
        self._uses: dict[Any, list[_Use]] = {}

    def encoded(
        self, run: Callable[[Any], Any], arrays: Nested, batch_size: int | None = None
    ) -> Any:
        """`arrays` with an `Encoded` for each leaf that `run` hands to a layer on the host."""
        leaves = tree.flatten(arrays)
        key = tree.outline(arrays), *(_may_be_looked_up(x) and x.ndim + 1 for x in leaves)
        if key not in self._uses:
            self._uses[key] = _tried(run, arrays, batch_size)
        return tree.pack_sequence_as(arrays, map(_encoded, leaves, self._uses[key]))
