import numpy as np
import pytest

import ceras
from ceras import layers
from ceras.runtime import plan_cache
from ceras.session.engine import engine

X = np.random.default_rng(0).normal(size=(11, 5, 3)).astype("float32")


@pytest.fixture
def planned(opencl, tmp_path, monkeypatch):
    graphs, make_plan = [], plan_cache.make_plan
    monkeypatch.setenv("CERAS_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(plan_cache, "_FEWEST_NODES", 50)
    monkeypatch.setattr(plan_cache, "make_plan", lambda *x: graphs.append(x[1]) or make_plan(*x))
    return lambda: sum(len(graph.nodes) >= 50 for graph in graphs)


def _trained(device, name="cell"):
    engine.use(device)
    ceras.utils.set_random_seed(0)
    stack = [layers.GRU(4, name=name), layers.Dense(1, name="head")]
    model = ceras.Sequential([ceras.Input((5, 3)), *stack], name="model")
    model.compile("adam", "mse")
    model.fit(X, X[:, 0, :1], 8, verbose=0)
    return model


def test_a_stored_plan_trains_alike_at_every_batch_size_and_can_be_profiled(opencl, planned):
    first, second = _trained(opencl), _trained(opencl)
    assert planned() == 1
    for ours, theirs in zip(first.get_weights(), second.get_weights()):
        np.testing.assert_array_equal(ours, theirs)
    assert second.profile(X[:8], X[:8, 0, :1]).by_layer()["head"] > 0


def test_other_names_and_other_code_get_other_plans(opencl, planned, monkeypatch):
    _trained(opencl), _trained(opencl, "other")
    monkeypatch.setattr(plan_cache, "_compiler_version", lambda: "another")
    _trained(opencl)
    assert planned() == 3
