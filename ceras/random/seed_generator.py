"""Where random draws get their seeds."""

import operator
import random
from typing import Any

import numpy as np

from ceras.common.configs import Configurable
from ceras.common.naming import auto_name, named_scope
from ceras.common.tracking import Trackable
from ceras.graph.elementwise import add, cast, iota
from ceras.session import Tensor, Variable, as_node


def fresh_seed() -> int:
    """A seed from Python's generator, which `utils.set_random_seed` makes repeatable."""
    return random.randint(1, 10**9)


def _seed_pair(seed: Any) -> np.ndarray:
    try:
        return np.array([operator.index(seed) % 2**32, 0], "uint32")
    except TypeError:
        raise ValueError(f"A seed must be an integer or None, but got {seed!r}.") from None


class SeedGenerator(Trackable, Configurable):
    """Gives each draw a new seed. Its state is a variable, so compiled steps advance it too.

    Args:
        seed: An integer, or None for a random one.
        name: The generator's name.
    """

    def __init__(self, seed: int | None = None, name: str | None = None) -> None:
        self.name = name or auto_name("seed_generator")
        self._initial_seed = seed
        first = _seed_pair(fresh_seed() if seed is None else seed)
        with named_scope(self.name):
            self.state = Variable(first, trainable=False, name="seed_generator_state")

    def next(self) -> Tensor:
        """The seed and the counter for one draw, as two uint32."""
        pair = self.state.value
        self.state.assign(Tensor(add(as_node(pair), cast(iota((2,)), "uint32"))))
        return pair

    def get_config(self) -> dict[str, Any]:
        return {"seed": self._initial_seed, "name": self.name}


_global_generator: SeedGenerator | None = None


def global_generator() -> SeedGenerator:
    global _global_generator
    if _global_generator is None:
        _global_generator = SeedGenerator(name="global_seed_generator")
    return _global_generator


def reseed_global_generator(seed: int) -> None:
    """Keeps the variable, which compiled functions may hold."""
    state = random.getstate()
    generator = global_generator()
    random.setstate(state)
    generator.state.assign(_seed_pair(random.Random(seed).getrandbits(32)))


def draw_seed(seed: Any) -> Tensor:
    """The two uint32 for a draw's `seed`: None, an integer, a `SeedGenerator` or such a pair."""
    if seed is None or isinstance(seed, SeedGenerator):
        return (seed or global_generator()).next()
    is_pair = getattr(seed, "shape", None) == (2,)
    return Tensor(as_node(seed if is_pair else _seed_pair(seed), "uint32"))
