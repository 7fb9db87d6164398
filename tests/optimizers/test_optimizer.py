import copy
import json

import keras
import numpy as np
import pytest

import ceras
from ceras import ops, optimizers
from tests.support.oracle import assert_close

ONES = np.ones(2, "float32")


@pytest.fixture
def weight():
    return ceras.Variable([1.0, 2.0], name="w")


def test_a_new_learning_rate_reaches_a_compiled_step(weight):
    optimizer, traces = optimizers.SGD(1), []

    @ceras.function
    def step():
        traces.append(optimizer.apply([ONES], [weight]))

    step()
    optimizer.learning_rate = 0.25
    step()
    optimizer.learning_rate.assign(0.5)
    step()
    assert weight.numpy().tolist() == [-0.75, 0.25]
    assert len(traces) == 1
    assert optimizer.get_config()["learning_rate"] == 0.5
    assert [x.path for x in optimizer.variables] == ["sgd/iteration", "sgd/learning_rate"]


def test_a_schedule_replaces_the_variable_and_cannot_be_set(weight):
    optimizer = optimizers.SGD(0.1)
    optimizer.learning_rate = lambda: 2.0
    optimizer.apply([ONES], [weight])
    assert weight.numpy().tolist() == [-1, 0]
    assert [x.name for x in optimizer.variables] == ["iteration"]
    with pytest.raises(TypeError, match="schedule"):
        optimizer.learning_rate = 0.5


def test_the_bias_corrections_are_shared_by_all_variables(compiled_graphs):
    variables = [ceras.Variable(ONES) for _ in range(4)]
    optimizer = optimizers.Adam()
    step = ceras.function(lambda: optimizer.apply([ONES] * 4, variables))
    step()
    (graph,) = compiled_graphs
    assert sum(node.primitive.name == "expm1" for node in graph.nodes) == 2


def test_listed_variables_are_spared_from_decay(weight):
    other, optimizer = ceras.Variable([1.0, 2.0]), optimizers.SGD(1.0, weight_decay=0.5)
    optimizer.exclude_from_weight_decay([weight])
    optimizer.apply([0 * ONES] * 2, [weight, other])
    assert_close([weight, other], [np.array([1, 2]), np.array([0.5, 1])])
    with pytest.raises(ValueError, match="already built"):
        optimizer.exclude_from_weight_decay([other])


def test_a_gradient_can_be_the_new_value(weight):
    weight.overwrite_with_gradient = True
    optimizer = optimizers.Adam(gradient_accumulation_steps=2, use_ema=True)
    optimizer.apply([np.array([5.0, 3.0])], [weight])
    assert weight.numpy().tolist() == [1, 2]
    optimizer.apply([np.array([4.0, 7.0])])
    assert weight.numpy().tolist() == [5, 7]


def test_an_unconnected_variable_is_skipped_with_a_warning(weight):
    unused = ceras.Variable(ONES, name="unused")
    with pytest.warns(UserWarning, match="unused"):
        optimizers.SGD(1.0).apply([None, ONES], [unused, weight])
    assert_close([unused, weight], [ONES, np.array([0, 1])])


def test_a_stateless_step_changes_no_variable(weight):
    optimizer = optimizers.SGD(0.5, momentum=0.5)
    optimizer.build([weight])
    (new,), state = optimizer.stateless_apply([3, 1.0, 2 * ONES], [ONES * 3], [ONES])
    assert_close([new, *state], [-ONES, 4, 1, -2 * ONES])
    assert_close([weight, *optimizer.variables], [np.array([1, 2]), 0, 0.5, 0 * ONES])


def test_state_moves_to_keras_and_back(weight):
    ours, theirs, store = optimizers.Adam(0.3), keras.optimizers.Adam(), {}
    ours.apply([ONES], [weight])
    theirs.build([keras.Variable(ONES)])
    ours.save_own_variables(store)
    theirs.load_own_variables(store)
    fresh = optimizers.Adam()
    with pytest.warns(UserWarning, match="keeps its state"):
        fresh.load_own_variables(store)
    fresh.build([weight])
    with pytest.raises(ValueError, match="shapes"):
        fresh.set_weights([7, 0.1, ONES, np.ones(3)])
    assert int(fresh.iterations) == 0
    fresh.set_weights([x.numpy() for x in theirs.variables])
    assert_close(fresh.variables, ours.variables)


def test_a_deep_copy_trains_its_own_variables(weight):
    optimizer = optimizers.SGD(1.0, momentum=0.5)
    optimizer.apply([ONES], [weight])
    twin, twins_weight = copy.deepcopy((optimizer, weight))
    twin.apply([ONES], [twins_weight])
    assert_close([weight, twins_weight], [np.array([0, 1]), np.array([-1.5, -0.5])])


def test_a_compiled_step_reads_the_present_loss_scale(weight):
    optimizer = optimizers.LossScaleOptimizer(optimizers.SGD(1.0), 8.0, dynamic_growth_steps=1)

    @ceras.function
    def step():
        loss = optimizer.scale_loss(ops.sum(weight))
        optimizer.apply(ceras.grad(loss, [weight]), [weight])

    for _ in range(3):
        step()
    assert weight.numpy().tolist() == [-2, -1]
    assert float(optimizer.dynamic_scale) == 64


def test_half_precision_norms_do_not_overflow():
    weight = ceras.Variable(np.zeros(2, "float16"))
    optimizers.SGD(1.0, clipnorm=5.0).apply([np.array([300, 400], "float16")], [weight])
    assert_close(weight, np.array([-3, -4]), 1e-3)


def test_get():
    assert optimizers.get(None) is None
    for name in ("adamw", "AdamW", "adam_w", optimizers.AdamW):
        assert type(optimizers.get(name)) is optimizers.AdamW
    theirs = keras.optimizers.SGD(keras.optimizers.schedules.CosineDecay(0.5, 4), name="mine")
    ours = optimizers.get(json.loads(json.dumps(keras.optimizers.serialize(theirs))))
    assert optimizers.serialize(ours) == keras.optimizers.serialize(theirs)


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: optimizers.get("adan"), "Did you mean 'adam'"),
        (lambda: optimizers.get(3), "Expected an optimizer"),
        (lambda: optimizers.Adam(lr=0.1), "`learning_rate` for `lr`"),
        (lambda: optimizers.Adam(decay=0.1), "InverseTimeDecay"),
        (lambda: optimizers.Adam("0.1"), "must be a number"),
        (lambda: optimizers.Adam(clipnorm=1, clipvalue=1), "only one"),
        (lambda: optimizers.Adam(gradient_accumulation_steps=1), "at least 2"),
        (lambda: optimizers.SGD(momentum=1.5), "`momentum` must be at least 0 and at most 1"),
        (lambda: optimizers.AdamW(weight_decay=None), "use Adam"),
        (lambda: optimizers.LossScaleOptimizer(optimizers.SGD(), clipnorm=1), "inner optimizer"),
        (lambda: optimizers.LossScaleOptimizer(optimizers.SGD(), dynamic=False), "fixed scale"),
        (lambda: optimizers.LossScaleOptimizer("sgd"), "Expected an optimizer"),
        (lambda: optimizers.SGD().apply([ONES]), "optimizer.build"),
    ],
)
def test_bad_arguments(act, message):
    with pytest.raises(ValueError, match=message):
        act()


@pytest.mark.parametrize(
    ("gradients", "stranger", "message"),
    [
        ([ONES, np.ones(3)], False, "same order"),
        ([ONES], False, "1 gradients for 2 variables"),
        ([None, None], False, "Every gradient is None"),
        ([ONES, ONES], True, "built for other variables"),
    ],
)
def test_bad_gradients_change_nothing(weight, gradients, stranger, message):
    optimizer, second = optimizers.SGD(), ceras.Variable(ONES)
    optimizer.build([weight, second])
    with pytest.raises(ValueError, match=message):
        optimizer.apply(gradients, [weight, ceras.Variable(ONES) if stranger else second])
    assert weight.numpy().tolist() == [1, 2]
    assert int(optimizer.iterations) == 0
