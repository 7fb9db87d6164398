"""The names of tensors. Only `ceras.Graph` reads them, so they change no computation."""

from ceras.common.weak import WeakKeys
from ceras.graph.node import Node
from ceras.session.scopes import context

Path = tuple[str, ...]

lazy_names: WeakKeys[Node, dict[Path, None]] = WeakKeys()
"""Those given outside traces."""


def name_node(node: Node, path: Path) -> None:
    if context.scope is None:
        lazy_names[node] = (lazy_names.get(node) or {}) | {path: None}
    else:
        context.scope.named.append((path, node))
