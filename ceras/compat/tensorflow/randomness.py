"""`tf.random`, and the initializers at the top level."""

import inspect
import itertools
import random
from collections.abc import Hashable
from types import FrameType
from typing import Any, SupportsInt

import numpy as np

import ceras.random
from ceras import initializers
from ceras.common import dtypes
from ceras.common.callers import is_ours
from ceras.common.types import DTypeLike, ShapeLike
from ceras.compat.tensorflow.namespace import serve, served
from ceras.compat.tensorflow.tensors import TensorOrText, as_tensor, is_text
from ceras.random.seed_generator import SeedLike, SeedSequence, reseed_global_generator, resume
from ceras.session import Tensor, TensorLike, is_tracing

_generators: dict[tuple[int, Hashable], SeedSequence] = {}
_global_seed = 0


def _call_site() -> Hashable:
    """The user's frames that led here, out to the layer or the function that ceras called."""

    def frames(frame: FrameType | None) -> Any:
        while frame:
            yield frame
            frame = frame.f_back

    outer = itertools.dropwhile(is_ours, frames(inspect.currentframe()))
    return tuple(
        (x.f_code, x.f_lasti) for x in itertools.takewhile(lambda x: not is_ours(x), outer)
    )


def _mixed(seed: int) -> int:
    return random.Random(f"{_global_seed} {seed}").getrandbits(32)


def generator_for(seed: SupportsInt | None) -> Any:
    """In TensorFlow a seed starts a sequence of draws, where in Keras it repeats one.

    In a traced function each call has a sequence of its own. So two calls with one seed draw
    alike, which is how scripts flip an image together with its mask.
    """
    if seed is None:
        return None
    key = int(seed), _call_site() if is_tracing() else None
    if key not in _generators:
        _generators[key] = SeedSequence(_mixed(key[0]))
    return _generators[key]


def stateless(seed: TensorLike | None) -> Tensor:
    """The seed of a stateless draw."""
    if seed is None or (pair := as_tensor(seed)).shape != (2,):
        raise ValueError(f"A stateless draw needs a `seed` of two integers, but got {seed}.")
    return pair.astype("uint32")


@served("tf.random")
def set_seed(seed: int | None) -> None:
    """Seeds Python's generator too, from which layers take their seeds, but not NumPy's."""
    global _global_seed
    _global_seed = random.SystemRandom().getrandbits(32) if seed is None else int(seed)
    random.seed(_global_seed)
    reseed_global_generator(_global_seed)
    for (own_seed, _), generator in _generators.items():
        resume(generator, np.array([_mixed(own_seed), 0], "uint32"))


def _uniform(
    shape: ShapeLike,
    minval: TensorLike,
    maxval: TensorLike | None,
    dtype: DTypeLike,
    seed: SeedLike | None,
) -> Any:
    if dtypes.is_float(dtypes.standardize_dtype(dtype)):
        return ceras.random.uniform(shape, minval, 1 if maxval is None else maxval, dtype, seed)
    if maxval is None:
        raise ValueError("Random integers need an upper limit. Give `maxval`.")
    return ceras.random.randint(shape, minval, maxval, dtype, seed)


@served("tf.random")
def shuffle(value: TensorOrText, seed: int | None = None) -> Any:
    if not is_text(value):
        return ceras.random.shuffle(value, 0, generator_for(seed))
    texts = as_tensor(value)
    return texts[shuffle(np.arange(len(texts)), seed).numpy()]


def _stateless_split(seed: TensorLike, num: int = 2) -> Any:
    return ceras.random.randint((num, 2), 0, 2**31 - 1, seed=stateless(seed))


serve(
    "tf.random",
    normal=lambda shape, mean=0.0, stddev=1.0, dtype="float32", seed=None: ceras.random.normal(
        shape, mean, stddev, dtype, generator_for(seed)
    ),
    truncated_normal=lambda shape, mean=0.0, stddev=1.0, dtype="float32", seed=None: (
        ceras.random.truncated_normal(shape, mean, stddev, dtype, generator_for(seed))
    ),
    uniform=lambda shape, minval=0, maxval=None, dtype="float32", seed=None: _uniform(
        shape, minval, maxval, dtype, generator_for(seed)
    ),
    categorical=lambda logits, num_samples, dtype=None, seed=None: ceras.random.categorical(
        logits, num_samples, dtype or "int32", generator_for(seed)
    ),
    stateless_normal=lambda shape, seed, mean=0.0, stddev=1.0, dtype="float32": ceras.random.normal(
        shape, mean, stddev, dtype, stateless(seed)
    ),
    stateless_uniform=lambda shape, seed, minval=0, maxval=None, dtype="float32": _uniform(
        shape, minval, maxval, dtype, stateless(seed)
    ),
)
serve("tf.random.experimental", stateless_split=_stateless_split)
serve(
    "tf",
    constant_initializer=lambda value=0: initializers.Constant(value),
    ones_initializer=initializers.Ones,
    zeros_initializer=initializers.Zeros,
    random_normal_initializer=initializers.RandomNormal,
    random_uniform_initializer=initializers.RandomUniform,
)
