"""A `lambda` from the bytecode that a config holds."""

import base64
import marshal
import sys
from collections.abc import Callable, Iterable
from types import CellType, FunctionType

from ceras.common import registry


def function_from(
    code: str, defaults: Iterable[object] | None, closure: Iterable[object] | None, safe_mode: bool
) -> Callable[..., object]:
    if safe_mode:
        raise ValueError(
            "A Lambda layer or a `lambda` holds Python bytecode, which could run anything. If you "
            "trust where it came from, load it with `safe_mode=False`. A function made with `def` "
            "is saved by name instead, and needs only `custom_objects`."
        )
    program = marshal.loads(base64.b64decode(code))
    # The lambda's own module is gone, so its names are custom objects or those of the script.
    custom = {name: registry.find(name, "custom") for name in program.co_names}
    names = vars(sys.modules["__main__"]) | {k: v for k, v in custom.items() if v is not None}
    cells = tuple(map(CellType, closure or ()))
    return FunctionType(program, names, None, tuple(defaults or ()), cells)
