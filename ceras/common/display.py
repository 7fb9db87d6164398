"""Showing things to a person."""

import html
import sys
from typing import Any

_PLAIN_LINES = dict.fromkeys(range(0x2500, 0x2580), "+") | str.maketrans("─━│┃", "-=||")


def in_notebook() -> bool:
    """Whether what is printed now ends up under a cell."""
    return type(sys.stdout).__module__.startswith("ipykernel")


def show_in_notebook(forms: dict[str, Any], **options: object) -> None:
    """`forms` has one thing in several MIME types, of which the notebook picks the richest."""
    from IPython.display import display

    sys.stdout.flush()
    display(forms, raw=True, **options)


def as_markup(text: str) -> str:
    """Safe in HTML and in XML, which has no way to write a control character."""
    return html.escape("".join(x if x.isprintable() else repr(x)[1:-1] for x in text))


def printable(text: str) -> str:
    """`text` as standard output can encode it, which on Windows may be in one code page."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    if not "─".encode(encoding, "ignore"):
        text = text.translate(_PLAIN_LINES)
    return text.encode(encoding, "replace").decode(encoding)
