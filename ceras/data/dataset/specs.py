"""Shapes and dtypes of elements."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ceras.common.types import DTypeLike, Nested
from ceras.data.dataset.elements import Leaf, Nestable, as_leaf, columns, each, leaves, rebuilt
from ceras.session.tensor_shape import shown_shape


def _dtype_name(dtype: DTypeLike) -> str:
    name = getattr(dtype, "name", dtype)
    return "string" if name == "string" or np.dtype(name).kind in "OUS" else np.dtype(name).name


@dataclass(init=False, unsafe_hash=True)
class TensorSpec:
    """The shape and dtype of one array of an element.

    Args:
        shape: Its sizes, with None for one that varies; or None if even their number does.
        dtype: A NumPy dtype, or `"string"`.
        name: A label for it.
    """

    shape: tuple[int | None, ...] | None
    dtype: str
    name: str | None = field(compare=False)

    def __init__(
        self,
        shape: Iterable[int | None] | None,
        dtype: DTypeLike = "float32",
        name: str | None = None,
    ) -> None:
        self.shape = None if shape is None else shown_shape(tuple(shape))
        self.dtype, self.name = _dtype_name(dtype), name


def batch_spec(spec: TensorSpec, size: int | None) -> TensorSpec:
    return TensorSpec(None if spec.shape is None else (size, *spec.shape), spec.dtype)


def row_spec(spec: TensorSpec) -> TensorSpec:
    return TensorSpec(spec.shape and spec.shape[1:], spec.dtype)


@dataclass
class DatasetSpec:
    """A part of an element that is itself a dataset, such as a window."""

    element_spec: Any


def _spec_of(leaf: Leaf) -> Any:
    if isinstance(leaf, Nestable):
        return DatasetSpec(leaf.element_spec)
    return TensorSpec(leaf.shape, leaf.dtype)


def _widest(specs: Sequence[Any]) -> Any:
    if isinstance(specs[0], DatasetSpec):
        return DatasetSpec(common_spec([spec.element_spec for spec in specs]))
    shapes = [spec.shape for spec in specs]
    if None in shapes or len(set(map(len, shapes))) > 1:
        return TensorSpec(None, specs[0].dtype)
    return TensorSpec([x[0] if len(set(x)) == 1 else None for x in zip(*shapes)], specs[0].dtype)


def common_spec(specs: Sequence[Any]) -> Any:
    """Sizes that differ become None."""
    return columns(_widest, specs)


def spec_of(samples: Sequence[Any]) -> Any:
    if not samples:
        raise ValueError("The dataset is empty, so its `element_spec` cannot be found.")
    return columns(lambda column: _widest([*map(_spec_of, column)]), samples)


def _conformed_leaf(spec: TensorSpec, value: object) -> np.ndarray:
    if spec.dtype == "string":
        array = as_leaf(value)
    else:
        array = np.asarray(value)
        array = array if array.dtype.kind in "US" else array.astype(spec.dtype)
    fits = spec.shape is None or (
        len(spec.shape) == array.ndim
        and all(size in (None, found) for size, found in zip(spec.shape, array.shape))
    )
    if not fits or (array.dtype.kind in "OUS") != (spec.dtype == "string"):
        raise ValueError(
            f"The generator gave {_spec_of(array)} where its signature has {spec}. Make them "
            "agree, with None for a size that varies."
        )
    return array


def conformed(signature: Nested, value: Nested) -> Any:
    """A generator's value, nested and cast as its signature says."""
    if isinstance(signature, TensorSpec):
        return _conformed_leaf(signature, value)
    is_dict = isinstance(signature, dict)
    if not isinstance(value, dict if is_dict else (list, tuple)) or (
        set(value) != set(signature) if is_dict else len(value) != len(signature)
    ):
        raise ValueError(
            f"The generator gave a {type(value).__name__} that is not nested like its signature, "
            f"{signature}. Make them agree."
        )
    if is_dict:
        return {key: conformed(spec, value[key]) for key, spec in signature.items()}
    return rebuilt(signature, [*map(conformed, signature, value)])


def declared_spec(signature: Nested, types: Nested, shapes: Nested) -> Any:
    """What the arguments of `from_generator` say of its elements, or None."""
    if (shapes if types is None else signature) is not None:
        raise TypeError("Pass `output_signature` alone, or `output_types` with `output_shapes`.")
    if types is not None:
        return columns(lambda dtype, shape: TensorSpec(shape, dtype[0]), [types], shapes)
    return tuple(signature) if isinstance(signature, list) else signature


def with_open_batch_size(results: Nested, inputs: Nested, samples: Nested) -> Any:
    """Opens first sizes of a function's results that only repeat those of its sample batches."""
    batch_sizes = {
        seen.shape[0]
        for spec, seen in zip(leaves(inputs), leaves(samples))
        if isinstance(spec, TensorSpec) and spec.shape and spec.shape[0] is None and seen.shape
    }

    def opened(spec: TensorSpec | DatasetSpec) -> TensorSpec | DatasetSpec:
        if isinstance(spec, TensorSpec) and spec.shape and spec.shape[0] in batch_sizes:
            return batch_spec(row_spec(spec), None)
        return spec

    return each(opened, results)
