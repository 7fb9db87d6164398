"""Where in the user's model a node comes from."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple


class Origin(NamedTuple):
    layer: str = ""
    line: str = ""
    """The user's line that called the layer."""
    is_gradient: bool = False
    scope: tuple[str, ...] = ()
    """The name scopes and the layers around it, outermost first."""


class _Building(threading.local):
    origin = Origin()


building = _Building()


@contextmanager
def originating(*origin: Any) -> Iterator[None]:
    """Nodes built in the block record these fields of an `Origin`."""
    previous, building.origin = building.origin, Origin(*origin)
    try:
        yield
    finally:
        building.origin = previous


def current_origin() -> Origin:
    return building.origin


def scoped(*names: str) -> AbstractContextManager[None]:
    """Nodes built in the block lie in these further scopes."""
    origin = building.origin
    return originating(*origin._replace(scope=(*origin.scope, *names)))
