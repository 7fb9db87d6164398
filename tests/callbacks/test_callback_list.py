import keras
import pytest

from ceras import callbacks, ops
from tests.support.oracle import assert_same_signature


def unread_logs():
    return {"loss": ops.convert_to_tensor(1.0) + 2}


@pytest.mark.parametrize("name", [name for name in callbacks.__all__ if name != "LivePlot"])
def test_signature(name):
    if name not in ("Callback", "History", "ProgbarLogger"):
        assert_same_signature(getattr(callbacks, name), getattr(keras.callbacks, name))
    hooks = {hook for hook in dir(getattr(keras.callbacks, name)) if hook.startswith("on_")}
    assert hooks <= set(dir(getattr(callbacks, name)))


def test_batch_logs_stay_unread_when_nobody_looks(tmp_path):
    quiet = [
        callbacks.EarlyStopping(),
        callbacks.TensorBoard(tmp_path),
        callbacks.LambdaCallback(on_epoch_end=print),
    ]
    group = callbacks.CallbackList(quiet, True, True, verbose=1, epochs=1, steps=3)
    logs = unread_logs()
    group.on_epoch_begin(0)
    group.on_train_batch_end(0, logs)
    assert logs["loss"]._handle.stored is None


def test_every_way_to_listen_gets_floats():
    seen = []

    class Old(callbacks.Callback):
        def on_batch_end(self, batch, logs=None):
            seen.append(logs["loss"])

    class Bar(callbacks.ProgbarLogger):
        def on_train_batch_end(self, batch, logs=None):
            seen.append(logs["loss"])

    functions = callbacks.LambdaCallback(
        on_batch_end=lambda step, values: seen.append(values["loss"])
    )
    for listener in (Old(), Bar(), functions, callbacks.CallbackList([Old()])):
        callbacks.CallbackList([listener]).on_train_batch_end(0, unread_logs())
    assert seen == [3.0] * 4
    assert {type(x) for x in seen} == {float}


def test_what_a_callback_adds_reaches_the_history():
    adding = callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: logs.update(mine=epoch))
    group = callbacks.CallbackList([adding], add_history=True)
    group.on_epoch_end(4, unread_logs())
    assert group.callbacks[-1].history == {"loss": [3.0], "mine": [4]}


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: callbacks.CallbackList([callbacks.EarlyStopping]), "instance"),
        (lambda: callbacks.LambdaCallback(on_epoch_ends=print), "no hook"),
        (lambda: callbacks.EarlyStopping(mode="least"), "'min' or 'max'"),
        (lambda: callbacks.EarlyStopping("acc").on_epoch_end(0, {"loss": 1}), "rise or fall"),
        (lambda: callbacks.ReduceLROnPlateau(factor=2), "less than 1"),
        (lambda: callbacks.CSVLogger("log.csv", ", "), "one character"),
        (lambda: callbacks.TensorBoard(profile_batch=2), "Leave out"),
        (lambda: callbacks.TensorBoard(update_freq="step"), "positive integer"),
    ],
)
def test_bad_arguments(act, message):
    with pytest.raises((ValueError, TypeError), match=message):
        act()
