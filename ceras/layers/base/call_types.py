"""How a type checker learns what calling a layer gives: from what its `call` is declared to give.

A layer that gives one tensor gives a symbolic one for a symbolic input. Of any other, nothing is
claimed, so that code which unpacks or indexes several outputs passes.
"""

from typing import Any, Protocol, final

from ceras.session import Tensor


@final
class _Unmatched:
    """No `call` is declared to give one, so only `Any` passes for it."""


class GivesAnything(Protocol):
    """Tried first, because a `call` that gives `Any` would pass for `GivesTensor` too."""

    def call(self, *args: Any, **kwargs: Any) -> _Unmatched: ...


class GivesTensor(Protocol):
    def call(self, *args: Any, **kwargs: Any) -> Tensor: ...
