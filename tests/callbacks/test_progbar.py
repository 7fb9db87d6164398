import logging
import re
import threading
import time
import types

import pytest

from ceras import callbacks, ops, utils
from ceras.callbacks import progbar
from ceras.common import progress
from tests.support.twins import LABELS, X, compiled_classifier


@pytest.fixture
def clock(monkeypatch):
    fake = types.SimpleNamespace(now=0.0, perf_counter=lambda: fake.now)
    monkeypatch.setattr(progbar, "time", fake)
    return fake


def run_epochs(clock, verbose, steps=100):
    """Two epochs of a second each. Returns how many batch logs were read."""
    group = callbacks.CallbackList(add_progbar=True, verbose=verbose, epochs=2, steps=steps)
    reads = 0
    group.on_train_begin()
    for epoch in range(2):
        group.on_epoch_begin(epoch)
        for batch in range(100):
            clock.now += 1 / 64
            logs = {"loss": ops.convert_to_tensor(1.0) + batch}
            group.on_train_batch_end(batch, logs)
            reads += logs["loss"]._handle.stored is not None
        group.on_epoch_end(epoch, {"loss": 0.5, "val_{n}": 1e-5})
    return reads


LINE = "100/100 - 2s - 16ms/step - loss: 0.5000 - val_{n}: 1.0000e-05"


@pytest.mark.parametrize("verbose", [1, 2])
def test_a_file_gets_a_line_an_epoch(clock, capsys, verbose):
    assert run_epochs(clock, verbose) == 0
    assert capsys.readouterr().out == f"Epoch 1/2 - {LINE}\nEpoch 2/2 - {LINE}\n"


@pytest.mark.parametrize(("steps", "start"), [(100, r"7/100 \|.{20}\|"), (None, r"7/\?")])
def test_a_notebook_gets_a_bar_ten_times_a_second(clock, capsys, monkeypatch, steps, start):
    monkeypatch.setattr(progress, "in_notebook", lambda: True)
    monkeypatch.setattr(progbar, "_SECONDS_BETWEEN_SIGNS_OF_LIFE", 600)
    assert run_epochs(clock, 1, steps) == 2 * (100 // 7)
    printed = capsys.readouterr().out
    assert re.search(rf"\r{start}.* - loss: 7.0000\r", printed)
    assert "\x1b" not in printed
    assert [x.rpartition("\r")[2] for x in printed.split("\n")][:2] == ["Epoch 1/2", LINE]


@pytest.mark.parametrize("method", ["fit", "evaluate", "predict"])
def test_a_slow_first_step_shows_life_until_it_is_interrupted(capsys, monkeypatch, method):
    monkeypatch.setattr(progress, "in_notebook", lambda: True)
    monkeypatch.setattr(progbar, "_SECONDS_BETWEEN_SIGNS_OF_LIFE", 0.01)
    model, drawers = compiled_classifier(), set()

    def wait_for_two_drawings(data):
        printed, deadline = "", time.monotonic() + 30
        while printed.count("preparing the first step") < 2:
            assert time.monotonic() < deadline
            time.sleep(0.01)
            printed += capsys.readouterr().out
        drawers.update(x for x in threading.enumerate() if "redraw" in x.name)
        raise KeyboardInterrupt

    model.train_step = model.test_step = model.predict_step = wait_for_two_drawings
    with pytest.raises(KeyboardInterrupt):
        getattr(model, method)(*([X] if method == "predict" else [X, LABELS]))
    (drawer,) = drawers
    drawer.join(30)
    assert not drawer.is_alive()


def test_values_are_averaged_unless_stateful(clock, capsys):
    bar = utils.Progbar(4, stateful_metrics=["last"], unit_name="row")
    bar.add(1, [("mean", 1.0), ("last", 1.0)])
    clock.now = 8
    bar.add(3, [("mean", 5.0), ("last", 5.0)])
    assert capsys.readouterr().out == "4/4 - 8s - 2s/row - mean: 4.0000 - last: 5.0000\n"


def test_progress_can_go_to_a_logger(clock, capsys, caplog):
    utils.disable_interactive_logging()
    try:
        with caplog.at_level(logging.INFO, "ceras"):
            run_epochs(clock, 1)
    finally:
        utils.enable_interactive_logging()
    assert caplog.messages[0] == f"Epoch 1/2 - {LINE}"
    assert capsys.readouterr().out == ""
