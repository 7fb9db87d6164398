import pytest

import ceras
from ceras.session.engine import engine


@pytest.fixture
def launches(_fresh_session, monkeypatch):
    """The graph of each plan that runs on the device, to which every expression is sent."""
    session = ceras.get_default_session()
    graphs, compile_plan = [], session.device.compile

    def compile_and_note(graph, *args):
        run = compile_plan(graph, *args)
        return lambda buffers: graphs.append(graph) or run(buffers)

    monkeypatch.setitem(vars(session.device), "compile", compile_and_note)
    monkeypatch.setattr(engine, "interprets_small", False)
    return graphs
