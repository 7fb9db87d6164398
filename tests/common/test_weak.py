import gc
import sys

import ceras
from ceras import ops
from ceras.common.weak import WeakKeys, WeakValues


class Thing:
    pass


def test_entries_go_with_their_objects():
    values, keys, first, second = WeakValues(), WeakKeys(), Thing(), Thing()
    values["a"], keys[first] = first, 1
    values["a"] = second
    values.setdefault("a", first)
    assert keys.get(first) == 1
    del first
    assert values.items() == [("a", second)] and not keys._entries
    del second
    assert "a" not in values and not values


def test_no_python_runs_when_tensors_die():
    """A Ctrl-C that arrived there would be lost."""
    weight = ceras.Variable([1.0, 2.0])
    with ceras.GradientTape() as tape:
        loss = ops.sum(ceras.named(weight * 2, "twice"))
    placeholder = ceras.placeholder((1,))
    ceras.get_default_session().bind(placeholder, [1.0])
    gc.collect()
    calls = []
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name))
    del weight, tape, loss, placeholder
    sys.setprofile(None)
    assert calls == []
