"""Noting which of the user's statements has made a lazy tensor. Loops are found by that."""

from collections.abc import Hashable
from types import FrameType

from ceras.common import tree
from ceras.common.callers import is_ours, users_frame
from ceras.common.types import Nested
from ceras.graph.node import serial_of
from ceras.graph.origin import building
from ceras.session.engine import engine
from ceras.session.scopes import context
from ceras.session.tensor import Tensor, handle_of


def is_top_level() -> bool:
    """Whether what is built now lies outside all layers, traces and tapes."""
    return context.scope is None and not building.origin.layer and not context.open_tapes


def _note_statement(results: Nested, site: Hashable) -> None:
    if type(results) is Tensor:
        engine.note_statement(handle_of(results).node, site)
        return
    nodes = [handle_of(x).node for x in tree.flatten(results) if isinstance(x, Tensor)]
    if nodes:
        engine.note_statement(max(nodes, key=serial_of), site)


def note_call(results: Nested, caller: FrameType) -> None:
    """For an op, if the user has called it, directly or through a method such as `__add__`."""
    user = caller.f_back if is_ours(caller) else caller
    if user is not None and not is_ours(user):
        _note_statement(results, _site(user, caller.f_lasti))


def note_layer_call(results: Nested) -> None:
    _note_statement(results, _site(users_frame()))


def _site(user: FrameType, part: int = 0) -> int:
    """A number, since each node of a long loop holds one, and the collector walks tuples."""
    return hash((id(user.f_code), user.f_lasti, part))
