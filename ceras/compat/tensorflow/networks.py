"""`tf.nn`."""

from collections import namedtuple
from collections.abc import Callable, Sequence
from typing import Any

import ceras.random
from ceras import ops
from ceras.common import registry
from ceras.common.hooks import Function
from ceras.common.types import Axes, ShapeLike, Sizes
from ceras.compat.tensorflow.maths import axes_of
from ceras.compat.tensorflow.namespace import NAMES, serve, served
from ceras.compat.tensorflow.randomness import generator_for
from ceras.compat.tensorflow.tensors import as_tensor
from ceras.graph.shapes import as_shape
from ceras.ops.nn.logits import as_in_tensorflow
from ceras.ops.operands import check_choice
from ceras.session import Tensor, TensorLike

TopK = namedtuple("TopK", "values indices")
_LAST = "channels_last"


def _of_features(op: Function) -> Callable[..., Any]:
    return lambda features: op(features)


def _plain(logits: TensorLike) -> Tensor:
    """TensorFlow's own cross-entropies take any tensor as logits, even an activation's."""
    return ops.multiply(logits, 1)


def _of_logits(op: Function) -> Callable[..., Any]:
    return lambda logits, axis=None: op(logits, -1 if axis is None else axis)


serve(
    "tf.nn",
    **{name: _of_features(getattr(ops, name)) for name in ("relu", "relu6", "elu", "selu")},
    leaky_relu=lambda features, alpha=0.2: ops.leaky_relu(features, alpha),
    gelu=lambda features, approximate=False: ops.gelu(features, approximate),
    silu=lambda features, beta=1.0: ops.multiply(features, ops.sigmoid(beta * as_tensor(features))),
)
serve(
    "tf.nn tf.math",
    softplus=_of_features(ops.softplus),
    softsign=_of_features(ops.softsign),
    softmax=_of_logits(lambda x, axis: as_in_tensorflow(ops.softmax(x, axis), "softmax")),
    log_softmax=_of_logits(ops.log_softmax),
)
NAMES.update({f"tf.nn.{name}": NAMES[f"tf.{name}"] for name in ("sigmoid", "tanh")})
NAMES["tf.nn.swish"] = NAMES["tf.nn.silu"]
for _path, _function in NAMES.items():
    if _path.startswith("tf.nn.") and registry.find(_function.__name__, "activations"):
        # A layer with this activation is then saved with Keras's name for it.
        registry.set_home(_function, "activations")


@served("tf.nn")
def weighted_cross_entropy_with_logits(
    labels: TensorLike, logits: TensorLike, pos_weight: TensorLike
) -> Tensor:
    labels, logits = as_tensor(labels), as_tensor(logits)
    return (1 - labels) * ops.softplus(logits) + labels * pos_weight * ops.softplus(-logits)


@served("tf.nn")
def dropout(
    x: TensorLike,
    rate: float,
    noise_shape: Sequence[int | None] | None = None,
    seed: int | None = None,
) -> Tensor:
    return ceras.random.dropout(x, rate, noise_shape, generator_for(seed))


@served("tf.nn")
def bias_add(value: TensorLike, bias: TensorLike, data_format: str | None = None) -> Tensor:
    spatial_axes = as_tensor(value).ndim - 2 if (data_format or "").startswith("NC") else 0
    return ops.add(value, ops.reshape(bias, (-1, *[1] * spatial_axes)))


@served("tf.nn")
def batch_normalization(
    x: TensorLike,
    mean: TensorLike,
    variance: TensorLike,
    offset: TensorLike | None,
    scale: TensorLike | None,
    variance_epsilon: float,
) -> Tensor:
    result = ops.subtract(x, mean) * ops.rsqrt(ops.add(variance, variance_epsilon))
    result = result if scale is None else result * scale
    return result if offset is None else result + offset


@served("tf.nn", "lrn")
@served("tf.nn")
def local_response_normalization(
    input: Tensor, depth_radius: int = 5, bias: float = 1, alpha: float = 1, beta: float = 0.5
) -> Tensor:
    squares = ops.pad(ops.square(input), [(0, 0)] * 3 + [(depth_radius, depth_radius)])
    depth = as_tensor(input).shape[-1]
    nearby = sum(squares[..., start : start + depth] for start in range(2 * depth_radius + 1))
    return input / (bias + alpha * nearby) ** beta


@served("tf.nn")
def moments(
    x: TensorLike, axes: Axes, shift: None = None, keepdims: bool = False
) -> tuple[Any, Any]:
    """TensorFlow does not use `shift` either."""
    return ops.mean(x, axes_of(axes), keepdims), ops.var(x, axes_of(axes), keepdims)


serve(
    "tf.nn",
    softmax_cross_entropy_with_logits=lambda labels, logits, axis=-1: (
        -ops.sum(ops.multiply(labels, ops.log_softmax(logits, axis)), axis)
    ),
    sparse_softmax_cross_entropy_with_logits=lambda labels, logits: (
        ops.sparse_categorical_crossentropy(labels, _plain(logits), from_logits=True)
    ),
    sigmoid_cross_entropy_with_logits=lambda labels=None, logits=None: ops.binary_crossentropy(
        labels, _plain(logits), from_logits=True
    ),
    l2_loss=lambda t: ops.sum(ops.square(t)) / 2,
    embedding_lookup=lambda params, ids: ops.take(params, ids, 0),
    compute_average_loss=lambda per_example_loss, *, global_batch_size=None: (
        ops.sum(per_example_loss) / (global_batch_size or len(per_example_loss))
    ),
    scale_regularization_loss=lambda regularization_loss: ops.sum(regularization_loss),
    depth_to_space=lambda input, block_size, data_format="NHWC": ops.depth_to_space(
        input, block_size, _format(data_format)
    ),
    space_to_depth=lambda input, block_size, data_format="NHWC": ops.space_to_depth(
        input, block_size, _format(data_format)
    ),
)
serve(
    "tf.nn tf.math",
    top_k=lambda input, k=1, sorted=True: TopK(*ops.top_k(input, int(k), sorted)),
    in_top_k=lambda targets, predictions, k: ops.in_top_k(targets, predictions, k),
)


def _format(data_format: str | None) -> str:
    check_choice("data_format", data_format, (None, "NWC", "NHWC", "NDHWC", "NCW", "NCHW", "NCDHW"))
    return "channels_first" if (data_format or "").startswith("NC") else _LAST


def _spatial(sizes: Sizes | None, x: TensorLike, data_format: str | None) -> tuple[int, ...]:
    """TensorFlow takes one number, one for each spatial axis, or one for each axis."""
    sizes, rank = as_shape(1 if sizes is None else sizes), as_tensor(x).ndim
    if len(sizes) != rank:
        return sizes * (rank - 2) if len(sizes) == 1 else sizes
    others = (sizes[0], sizes[-1]) if _format(data_format) == _LAST else sizes[:2]
    if others != (1, 1):
        raise ValueError(f"Windows and strides must be 1 for batch and channels, but got {sizes}.")
    return sizes[1:-1] if _format(data_format) == _LAST else sizes[2:]


def _padded(x: TensorLike, padding: str | Sequence[Sequence[int]]) -> tuple[Any, str]:
    return (x, padding.lower()) if isinstance(padding, str) else (ops.pad(x, padding), "valid")


def _convolved(
    op: Function,
    x: TensorLike,
    filters: TensorLike,
    strides: Sizes,
    padding: str | Sequence[Sequence[int]],
    data_format: str | None,
    dilations: Sizes | None,
) -> Tensor:
    x, padding = _padded(x, padding)
    strides, dilations = (_spatial(sizes, x, data_format) for sizes in (strides, dilations))
    return op(x, filters, strides, padding, _format(data_format), dilations)


def _convolution(op: Function, usual_format: str | None) -> Callable[..., Any]:
    return lambda input, filters, strides, padding, data_format=usual_format, dilations=None: (
        _convolved(op, input, filters, strides, padding, data_format, dilations)
    )


def _pooling(op: Function, usual_format: str | None) -> Callable[..., Any]:
    def pool(
        input: TensorLike,
        ksize: Sizes,
        strides: Sizes,
        padding: str,
        data_format: str | None = usual_format,
    ) -> Tensor:
        check_choice("padding", padding, ("SAME", "VALID"))
        window, steps = (_spatial(sizes, input, data_format) for sizes in (ksize, strides))
        return op(input, window, steps, padding.lower(), _format(data_format))

    return pool


@served("tf.nn")
def conv2d_transpose(
    input: Tensor,
    filters: TensorLike,
    output_shape: ShapeLike,
    strides: Sizes,
    padding: str = "SAME",
    data_format: str = "NHWC",
) -> Tensor:
    check_choice("padding", padding, ("SAME", "VALID"))
    steps, layout = _spatial(strides, input, data_format), _format(data_format)
    first = 1 if layout == _LAST else 2
    full = ops.conv_transpose(input, filters, steps, "valid", (0, 0), layout)
    for axis, step, span in zip((first, first + 1), steps, as_tensor(filters).shape):
        wanted, given = as_shape(output_shape)[axis], as_tensor(input).shape[axis]
        fitting = (wanted - (1 if padding == "SAME" else span)) // step + 1
        if fitting < given or fitting > given:
            raise ValueError(
                f"No convolution with these strides turns {output_shape} into {input.shape}. "
                "Correct `output_shape`."
            )
        excess = full.shape[axis] - wanted
        start = max(excess, 0) // 2 if padding == "SAME" else 0
        widths = [(0, max(-excess, 0) * (place == axis)) for place in range(4)]
        full = ops.pad(full, widths)[(*[slice(None)] * axis, slice(start, start + wanted))]
    return full


serve(
    "tf.nn",
    conv1d=lambda input, filters, stride, padding, data_format="NWC", dilations=None: _convolved(
        ops.conv, input, filters, stride, padding, data_format, dilations
    ),
    conv2d=_convolution(ops.conv, "NHWC"),
    conv3d=_convolution(ops.conv, "NDHWC"),
    depthwise_conv2d=lambda input, filter, strides, padding, data_format=None, dilations=None: (
        _convolved(ops.depthwise_conv, input, filter, strides, padding, data_format, dilations)
    ),
    max_pool=_pooling(ops.max_pool, None),
    max_pool1d=_pooling(ops.max_pool, "NWC"),
    max_pool2d=_pooling(ops.max_pool, "NHWC"),
    avg_pool=_pooling(ops.average_pool, None),
    avg_pool1d=_pooling(ops.average_pool, "NWC"),
    avg_pool2d=_pooling(ops.average_pool, "NHWC"),
)
