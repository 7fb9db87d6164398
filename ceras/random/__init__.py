"""Random tensors. Every draw comes from a seed and a counter.

An integer `seed` gives the same numbers at every call. A `SeedGenerator`, or `None` for the
global one, gives new numbers each time, in compiled steps too.
"""

from ceras.common import registry
from ceras.random.distributions import (
    beta,
    binomial,
    categorical,
    dropout,
    gamma,
    normal,
    randint,
    shuffle,
    truncated_normal,
    uniform,
)
from ceras.random.seed_generator import SeedGenerator
from ceras.random.seed_generator import SeedLike as SeedLike

__all__ = [
    "SeedGenerator",
    "beta",
    "binomial",
    "categorical",
    "dropout",
    "gamma",
    "normal",
    "randint",
    "shuffle",
    "truncated_normal",
    "uniform",
]

registry.register("random", {"SeedGenerator": SeedGenerator})
