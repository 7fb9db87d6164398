"""The operators on images, as layers."""

import math
from collections.abc import Sequence
from typing import Any

from ceras import initializers, layers
from ceras.graph.windows import Window
from ceras.interop.dlprimitives.layers import (
    GroupedConv2DTranspose,
    Interpolation2D,
    PaddedPooling2D,
)
from ceras.interop.dlprimitives.wiring import Flow, Step

_LAST: dict[str, Any] = {"data_format": "channels_last"}
_NO_PADDING = ((0, 0), (0, 0))


def product_options(step: Step, fan_in: int) -> dict[str, Any]:
    """What dense and convolution layers share. They start as in DLPrimitives."""
    reach = fan_in**-0.5
    return {
        "activation": step.activation(),
        "use_bias": "bias" in step.operator.parameters,
        "kernel_initializer": initializers.RandomUniform(-reach, reach),
        "bias_initializer": initializers.RandomUniform(-reach, reach),
    }


def _window(step: Step, dilations: tuple[int, ...] = (1, 1)) -> Window:
    options = step.options
    padding = tuple((pad, pad) for pad in options.pair("pad", 0, least=0))
    return Window(options.pair("kernel"), options.pair("stride", 1), dilations, padding)


def _keras_padding(window: Window, x: Flow) -> str | None:
    """The name of the window's padding, if Keras has one."""
    if window.padding == _NO_PADDING:
        return "valid"
    return "same" if window == window.padded_to_same(x.shape[2:]) else None


def _check_fit(window: Window, x: Flow) -> None:
    for length, span, pads in zip(x.shape[2:], window.spans, window.padding):
        if length + sum(pads) < span:
            raise ValueError(
                f"Shape mismatch: a kernel that spans {window.spans} does not fit in the image. "
                "Lower `kernel`, or raise `pad`."
            )


def _zero_padded(step: Step, x: Flow, padding: Sequence[int] | Sequence[tuple[int, int]]) -> Flow:
    return x.then(layers.ZeroPadding2D(padding, name=step.part("pad"), **_LAST))


def _convolution_options(step: Step, channels: int) -> tuple[int, int, Window]:
    options = step.options
    filters, groups = options.integer("channels_out"), options.integer("groups", 1)
    step.check_size("channels_in", channels)
    if channels % groups or filters % groups:
        raise ValueError(f"`groups` is {groups}. Make it divide both {channels} and {filters}.")
    for key in ("fwd_algo", "bwd_data_algo", "bwd_filter_algo"):
        options.text(key, "auto")  # They choose among kernels that give the same result.
    return filters, groups, _window(step, options.pair("dilate", 1))


def convolution(step: Step) -> Flow:
    x = step.image()
    filters, groups, window = _convolution_options(step, x.shape[1])
    _check_fit(window, x)
    rows, columns = window.strides
    skips_later = max(window.strides) > 1 and max(window.dilations) > 1  # `Conv2D` refuses both.
    window = window._replace(strides=(1, 1)) if skips_later else window
    options = product_options(step, x.shape[1] // groups * math.prod(window.size))
    options |= {"dilation_rate": window.dilations, "groups": groups, **_LAST}
    if (padding := _keras_padding(window, x)) is None:
        x, padding = _zero_padded(step, x, window.padding), "valid"
    y = step.weighted(x, layers.Conv2D, filters, window.size, window.strides, padding, **options)
    return y.then(lambda y: y[:, ::rows, ::columns]) if skips_later else y


def transposed_convolution(step: Step) -> Flow:
    x = step.image()
    filters, groups, window = _convolution_options(step, x.shape[1])
    extra = step.options.pair("output_pad", 0, least=0)
    if any(size >= stride for size, stride in zip(extra, window.strides)):
        raise ValueError(f"`output_pad` is {extra}. Make it less than `stride`, {window.strides}.")
    options = product_options(step, filters // groups * math.prod(window.size))
    options |= {"output_padding": extra, "dilation_rate": window.dilations}
    is_plain = groups == 1 and 1 in (max(window.strides), max(window.dilations))
    cls = layers.Conv2DTranspose if is_plain else GroupedConv2DTranspose
    options |= _LAST if is_plain else {"groups": groups}
    y = step.weighted(x, cls, filters, window.size, window.strides, **options)
    if window.padding == _NO_PADDING:
        return y
    return y.then(layers.Cropping2D(window.padding, name=step.part("crop"), **_LAST))


def _overhangs(window: Window, x: Flow, rounds_up: bool) -> list[int]:
    """How far the last window along each axis reaches past the image."""
    overhangs = []
    for length, size, stride, (pad, _) in zip(
        x.shape[2:], window.size, window.strides, window.padding
    ):
        start = (length + 2 * pad - size + rounds_up * (stride - 1)) // stride * stride - pad
        overhangs.append(max(start - stride * (start >= length) + size - length, 0))
    return overhangs


def pooling(step: Step) -> Flow:
    x, options, window = step.image(), step.options, _window(step)
    mode = options.choice("mode", ("max", "avg"), "max")
    _check_fit(window, x)
    before = [pad for pad, _ in window.padding]
    if any(pad >= size for pad, size in zip(before, window.size)):
        raise ValueError(f"`pad` is {before}. Make it less than `kernel`, {list(window.size)}.")
    after = _overhangs(window, x, options.flag("ceil_mode", False))
    if options.flag("count_include_pad", False) and mode == "avg" and any(before):
        zeros = list(map(min, before, after))
        x = _zero_padded(step, x, tuple(zip(before, zeros)))
        before, after = [0, 0], [total - filled for total, filled in zip(after, zeros)]
    window = window._replace(padding=tuple(zip(before, after)))
    sizes = window.size, window.strides
    if (padding := _keras_padding(window, x)) is None:
        return x.then(PaddedPooling2D(mode, *sizes, window.padding, name=step.name))
    cls = layers.MaxPooling2D if mode == "max" else layers.AveragePooling2D
    return x.then(cls(*sizes, padding, name=step.name, **_LAST))


def global_pooling(step: Step) -> Flow:
    is_max = step.options.choice("mode", ("max", "avg"), "max") == "max"
    cls = layers.GlobalMaxPooling2D if is_max else layers.GlobalAveragePooling2D
    return step.image().then(cls(keepdims=True, name=step.name, **_LAST))


def interpolation(step: Step) -> Flow:
    x, options = step.image(), step.options
    method = options.choice("method", ("nearest", "nearest-exact", "bilinear"))
    is_linear, aligns = method == "bilinear", options.flag("align_corners", False)
    size = [options.integer(key, -1, least=-1) for key in ("out_h", "out_w")]
    scales = [options.number(key, -1) for key in ("scale_y", "scale_x")]
    if min(scales) > 0 >= max(size):
        size = [int(length * scale) for length, scale in zip(x.shape[2:], scales)]
    elif min(size) > 0 >= max(scales):
        scales = [new / old for new, old in zip(size, x.shape[2:])]
    else:
        raise ValueError("Give either `out_h` and `out_w`, or `scale_y` and `scale_x`.")
    if min(size) < 1:
        raise ValueError("The image shrinks to nothing. Raise the scales.")
    if aligns and not is_linear:
        raise ValueError("`align_corners` goes with the method 'bilinear' alone. Remove it.")
    if aligns:
        steps = [(old - 1) / max(new - 1, 1) for new, old in zip(size, x.shape[2:])]
        return x.then(Interpolation2D(size, steps, 0.0, True, True, name=step.name))
    if all(scale % 1 == 0 for scale in scales):
        factors, kind = [*map(int, scales)], "bilinear" if is_linear else "nearest"
        return x.then(layers.UpSampling2D(factors, interpolation=kind, name=step.name, **_LAST))
    steps, shift = [1 / scale for scale in scales], 0.0 if method == "nearest" else 0.5
    return x.then(Interpolation2D(size, steps, shift, is_linear, name=step.name))
