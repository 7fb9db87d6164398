"""The operators of `ai.onnx.ml` that scikit-learn's converter puts around a network."""

from collections.abc import Sequence

from ceras import ops
from ceras.interop.onnx_import.known import Known
from ceras.interop.onnx_import.operators.indexing import gather
from ceras.interop.onnx_import.operators.table import choose, operator
from ceras.session import Tensor


@operator("ai.onnx.ml.ArrayFeatureExtractor")
def extract_features(x: Tensor, indices: Tensor, /) -> Tensor:
    return gather(x[None] if x.ndim == 1 else x, ops.ravel(indices), axis=-1)


@operator("ai.onnx.ml.Binarizer")
def binarize(x: Tensor, /, *, threshold: float = 0.0) -> Tensor:
    return ops.cast(x > threshold, x.dtype)


@operator("ai.onnx.ml.Scaler")
def rescale(
    x: Tensor, /, *, offset: float | Sequence[float] = 0.0, scale: float | Sequence[float] = 1.0
) -> Tensor:
    return (x - Known(offset, "float32")) * Known(scale, "float32")


@operator("ai.onnx.ml.Normalizer")
def normalize(x: Tensor, /, *, norm: str = "MAX") -> Tensor:
    x = ops.cast(x, "float32")
    norms = {
        "MAX": ops.max(x, -1, keepdims=True),
        "L1": ops.sum(ops.abs(x), -1, keepdims=True),
        "L2": ops.sqrt(ops.sum(x * x, -1, keepdims=True)),
    }
    divisor = choose("norm", norm, norms)
    return x / ops.where(divisor == 0, 1, divisor)


@operator("ai.onnx.ml.ZipMap")
def zip_map(
    x: Tensor, /, *, classlabels_int64s: Sequence[int] = (), classlabels_strings: Sequence[str] = ()
) -> Tensor:
    """Tensors cannot be dicts, so the probabilities stay one column for each label."""
    if len(classlabels_int64s or classlabels_strings) != x.shape[-1]:
        raise ValueError("It needs one label for each column.")
    return x
