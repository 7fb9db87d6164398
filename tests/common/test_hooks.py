import inspect
import warnings

import pytest

from ceras.common.hooks import Extensible, adaptable, adaptable_method, hooks, supplied_members


@supplied_members("old")
class Thing(Extensible):
    @adaptable_method
    def warn(self, text="today"):
        warnings.warn(text, stacklevel=2)

    @property
    def broken(self):
        raise AttributeError("the property's reason")


@adaptable
def doubled(x):
    return 2 * x


def test_an_adaptable_method_is_the_plain_function_while_the_hook_is_empty():
    assert inspect.isfunction(Thing.warn) and Thing().warn.__func__ is Thing.warn
    with pytest.warns(UserWarning, match="today") as seen:
        Thing().warn()
    assert seen[0].filename == __file__


def test_the_hook_gets_the_function_and_the_class(monkeypatch):
    monkeypatch.setattr(hooks, "adapt_call", lambda f, cls: lambda *args: (f.__name__, cls, args))
    thing = Thing()
    assert doubled(3) == ("doubled", None, (3,))
    assert thing.warn(1) == ("warn", Thing, (thing, 1))


def test_an_empty_place_is_no_attribute(monkeypatch):
    assert not hasattr(Thing, "old") and not hasattr(Thing(), "old") and "old" not in dir(Thing())
    monkeypatch.setattr(hooks, "find_member", lambda cls, name: {"old": 1, "other": 2}.get(name))
    assert (Thing.old, Thing().old, Thing().other) == (1, 1, 2) and "old" in dir(Thing())


def test_errors_keep_their_messages():
    with pytest.raises(AttributeError, match="the property's reason"):
        _ = Thing().broken
    with pytest.raises(AttributeError, match="'Thing' object has no attribute 'typo'"):
        _ = Thing().typo


def test_a_later_mixin_is_still_asked():
    class Mixin:
        old = "the mixin's"

        def __getattr__(self, name):
            return name.upper()

    class Both(Thing, Mixin):
        pass

    assert (Both().old, Both().typo) == ("the mixin's", "TYPO")
