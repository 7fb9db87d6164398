"""Errors that a damaged file causes in code which expects a sound one."""

import dis
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

_OF_BAD_VALUES = (
    *(LookupError, TypeError, AttributeError, ArithmeticError),
    *(AssertionError, NotImplementedError, RecursionError),
)


def packages_behind(error: BaseException) -> list[str]:
    """The package of each frame that the error has left, outermost first."""
    frames = traceback.walk_tb(error.__traceback__)
    return [frame.f_globals.get("__name__", "").partition(".")[0] for frame, _ in frames]


def _has_our_words(error: ValueError) -> bool:
    """Whether a `raise` in ceras made it, and not NumPy, `int()` or a failed unpacking."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    is_raised = last and dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    return bool(is_raised) and packages_behind(error)[-1] == "ceras"


@contextmanager
def explaining(problem: str, advice: str) -> Iterator[None]:
    """For a block that hands a file's values to constructors, which are too many to foresee."""
    try:
        yield
    except (ValueError, *_OF_BAD_VALUES) as error:
        if isinstance(error, ValueError) and _has_our_words(error):
            raise
        raise ValueError(f"{problem} ({type(error).__name__}: {error}). {advice}") from error
