"""Szegedy and others, "Rethinking the Inception Architecture for Computer Vision" (2015).

The layers have automatic names, so they are made in the order of the published weights.
"""

from collections.abc import Callable
from typing import Any

from ceras import layers
from ceras.applications.blocks import batch_norm, channel_axis, convolution, relu
from ceras.applications.frame import Frame, application, chain, usual_files
from ceras.applications.imagenet_utils import decode_predictions, preprocessor
from ceras.common.types import Sizes
from ceras.models import Model
from ceras.session import SymbolicTensor

__all__ = ["InceptionV3", "decode_predictions", "preprocess_input"]

_DIGESTS = "9a0d58056eeedaa3f26cb7ebd46da564 bcbd6486424b2319ff4ef7d526e38f63"
_ROW, _COLUMN = (1, 7), (7, 1)

Step = Callable[[SymbolicTensor], SymbolicTensor]


def _unit(width: int, kernel: Sizes = 1, **options: Any) -> Step:
    steps = convolution(width, kernel, **options), batch_norm(scale=False), relu()
    return lambda x: chain(x, *steps)


def _halving(width: int) -> Step:
    return _unit(width, 3, strides=2, padding="valid")


def _pooled(width: int) -> list[Step]:
    return [layers.AveragePooling2D(3, 1, "same"), _unit(width)]


def _joined(*branches: list[Step], name: str | None = None) -> Step:
    join = layers.Concatenate(channel_axis(), name=name)
    return lambda x: join([chain(x, *branch) for branch in branches])


def _module_35(pooled_width: int, name: str) -> Step:
    return _joined(
        [_unit(64)],
        [_unit(48), _unit(64, 5)],
        [_unit(64), _unit(96, 3), _unit(96, 3)],
        _pooled(pooled_width),
        name=name,
    )


def _module_17(width: int, name: str) -> Step:
    return _joined(
        [_unit(192)],
        [_unit(width), _unit(width, _ROW), _unit(192, _COLUMN)],
        [*(_unit(width, kernel) for kernel in (1, _COLUMN, _ROW, _COLUMN)), _unit(192, _ROW)],
        _pooled(192),
        name=name,
    )


def _module_8(fork_name: str, name: str) -> Step:
    def fork(name: str | None = None) -> Step:
        return _joined([_unit(384, (1, 3))], [_unit(384, (3, 1))], name=name)

    return _joined(
        [_unit(320)],
        [_unit(384), fork(fork_name)],
        [_unit(448), _unit(384, 3), fork()],
        _pooled(192),
        name=name,
    )


def _build(frame: Frame, name: str) -> Model:
    features = chain(
        frame.images(299, smallest=75),
        _halving(32),
        _unit(32, 3, padding="valid"),
        _unit(64, 3),
        layers.MaxPooling2D(3, 2),
        _unit(80, padding="valid"),
        _unit(192, 3, padding="valid"),
        layers.MaxPooling2D(3, 2),
        *(_module_35(width, f"mixed{n}") for n, width in enumerate((32, 64, 64))),
        _joined(
            [_halving(384)],
            [_unit(64), _unit(96, 3), _halving(96)],
            [layers.MaxPooling2D(3, 2)],
            name="mixed3",
        ),
        *(_module_17(width, f"mixed{n}") for n, width in enumerate((128, 160, 160, 192), 4)),
        _joined(
            [_unit(192), _halving(320)],
            [_unit(192), _unit(192, _ROW), _unit(192, _COLUMN), _halving(192)],
            [layers.MaxPooling2D(3, 2)],
            name="mixed8",
        ),
        _module_8("mixed9_0", "mixed9"),
        _module_8("mixed9_1", "mixed10"),
    )
    return frame.finish(features, name, usual_files("inception_v3", "inception_v3", _DIGESTS))


InceptionV3 = application(
    "InceptionV3", "inception_v3", "Inception v3, trained on images of 299 pixels a side.", _build
)
preprocess_input = preprocessor("tf")
