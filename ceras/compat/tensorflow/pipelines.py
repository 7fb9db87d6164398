"""`tf.data`, which is `ceras.data` with a few more names."""

import functools
import os
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

from ceras import data
from ceras.common import tree
from ceras.common.types import Nested
from ceras.compat.extensions import adapt, add_members
from ceras.compat.tensorflow.functions import leave_function
from ceras.compat.tensorflow.namespace import serve, served
from ceras.compat.tensorflow.tensors import TextLike, on_host
from ceras.data import Dataset
from ceras.data.dataset.elements import as_argument


@served("tf.data", "Iterator")
class Elements:
    """A trace would keep the elements it saw, so a `tf.function` that reads any is not traced."""

    def __init__(self, elements: Iterator[Any]) -> None:
        self._elements = elements

    def __iter__(self) -> "Elements":
        return self

    def __next__(self) -> Any:
        leave_function("A loop over a dataset")
        return next(self._elements)

    get_next = next = __next__


@served("tf.data")
class Options:
    """Elements always come in order, and there is one device, so none of these changes a result."""

    __slots__ = (
        "autotune",
        "deterministic",
        "experimental_deterministic",
        "experimental_distribute",
        "experimental_optimization",
        "threading",
    )

    def __init__(self) -> None:
        for name in self.__slots__:
            setattr(self, name, None if name.endswith("deterministic") else SimpleNamespace())


@served("tf.data")
def TextLineDataset(filenames: Dataset | TextLike) -> Dataset:
    paths = filenames if isinstance(filenames, Dataset) else on_host(filenames)

    def lines() -> Iterator[bytes]:
        for path in paths.as_numpy_iterator() if isinstance(paths, Dataset) else paths.flat:
            with open(os.fsdecode(path), "rb") as file:
                for number, line in enumerate(file):
                    yield line.rstrip(b"\r\n").removeprefix(b"" if number else b"\xef\xbb\xbf")

    return Dataset.from_generator(lines, output_signature=data.TensorSpec((), "string"))


def _reduce(dataset: Dataset, initial_state: Nested, reduce_func: Callable[..., Any]) -> Any:
    def step(state: Nested, element: Nested) -> Any:
        given = (tree.map_structure(as_argument, x) for x in (state, element))
        return tree.map_structure(on_host, reduce_func(*given))

    return functools.reduce(step, dataset, tree.map_structure(on_host, initial_state))


def install() -> None:
    adapt(Dataset, "__iter__", lambda original, dataset: Elements(original(dataset)))
    add_members(Dataset, reduce=_reduce, with_options=lambda dataset, options, name=None: dataset)


serve(
    "tf.data tf.data.experimental",
    AUTOTUNE=data.AUTOTUNE,
    INFINITE_CARDINALITY=data.INFINITE_CARDINALITY,
    UNKNOWN_CARDINALITY=data.UNKNOWN_CARDINALITY,
)
serve("tf.data", Dataset=Dataset)
serve(
    "tf.data.experimental",
    cardinality=lambda dataset: dataset.cardinality(),
    AutoShardPolicy=SimpleNamespace(OFF=-1, AUTO=0, FILE=1, DATA=2),
)
