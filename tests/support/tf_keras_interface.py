"""Reads the list that `tools/list_tf_keras.py` wrote."""

import ast
import inspect
import re
from pathlib import Path

LISTING = Path(__file__).parents[1] / "compat/keras2/interface_2_15.txt"
NAMES = {}
"""Each path below `keras`, with its signature if it is called."""
BASES = {}
_OWN_MEMBERS = {}


def _signature(text):
    names = {}
    exec(ast.unparse(ast.parse(f"def f{text.replace('**', '**kwargs')}: pass")), names)
    return inspect.signature(names["f"])


def _read():
    aliases = {}
    for line in LISTING.read_text("utf-8").splitlines():
        path, rest = re.fullmatch(r"([\w.]+)(.*)", line).groups()
        owner, _, name = path.rpartition(".")
        signature = _signature(rest) if rest.startswith("(") else None
        if rest.startswith(" < "):
            BASES[path], _OWN_MEMBERS[path] = rest[3:], {}
        elif rest.startswith(" = "):
            aliases[path] = rest[3:]
        elif owner in BASES:
            _OWN_MEMBERS[owner][name] = signature
        else:
            NAMES[path] = signature
    NAMES.update({path: NAMES[other] for path, other in aliases.items()})


def members_of(path):
    """A class's methods with their signatures, and its properties with None."""
    return members_of(BASES[path]) | _OWN_MEMBERS[path] if path in BASES else {}


_read()
