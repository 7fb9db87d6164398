import json

import keras
import numpy as np
import pytest

import ceras
from tests.support.oracle import assert_close
from tests.support.twins import LABELS, X, Y, assert_same_logs, assert_trains_alike, twins

SPARSE = "sparse_categorical_crossentropy"
WEIGHTS = np.arange(10.0)


def two_heads(k, nest=list):
    x = k.Input((4,))
    heads = k.layers.Dense(3, name="z")(x), k.layers.Dense(3, activation="softmax", name="c")(x)
    return k.Model(x, nest(heads))


def as_dict(heads):
    return {"value": heads[0], "kind": heads[1]}


def largest_error(y_true, y_pred):
    return abs(y_true - y_pred)[:, 0]


def gap(y_true, y_pred):
    """A loss of two outputs together."""
    true, found = (ceras.tree.flatten(y) for y in (y_true, y_pred))
    return largest_error(true[0] - true[1], found[0] - found[1])


BY_KEY = {"value": Y, "kind": Y + 1}
CASES = {
    "a loss of all keys beside one for each": (
        lambda heads: dict(sorted(as_dict(heads).items())),  # JAX sorts them in the loss's name.
        {"loss": [gap, {"value": "mae", "kind": "mse"}], "loss_weights": [0.5, 2, 3]},
        (BY_KEY, None),
    ),
    "only a loss of all keys": (as_dict, {"loss": [gap]}, (BY_KEY, None)),
    "a list over a tuple": (
        tuple,
        {"loss": [gap, ("mae", "mse")], "loss_weights": [0.5, (2, 3)]},
        ((Y, Y + 1), (WEIGHTS, WEIGHTS[::-1])),
    ),
    "a tuple over a list": (list, {"loss": (["mae", "mse"], gap)}, ([Y, Y + 1], None)),
    "losses of a group": (
        lambda heads: [as_dict(heads), heads[0] * 2],
        {"loss": [[gap, {"kind": "mae"}], "mse"], "loss_weights": [0.5, 2, 3]},
        ([BY_KEY, Y], None),
    ),
    "a built-in loss of a group": (
        lambda heads: {"a": list(heads), "b": heads[0] * 2},
        {"loss": {"a": "mae", "b": "mse"}},
        ({"a": [Y, Y + 1], "b": Y}, WEIGHTS),
    ),
    "flat weights for a key's losses": (
        as_dict,
        {"loss": {"value": ["mae", "mse"]}, "loss_weights": [0.5, 2]},
        (BY_KEY, None),
    ),
    "one weight for one loss": (list, {"loss": "mae", "loss_weights": [2]}, ([Y, Y], None)),
    "a lambda as a metric": (
        list,
        {"loss": ["mse", SPARSE], "metrics": [lambda a, b: largest_error(a, b), "acc"]},
        ([Y, LABELS], None),
    ),
    "lists": (
        list,
        {"loss": ["mse", SPARSE], "loss_weights": [0.5, 2], "metrics": [["mae", "mse"], "acc"]},
        ([Y, LABELS], [WEIGHTS, WEIGHTS[::-1]]),
    ),
    "dicts by layer name": (
        list,
        {
            "loss": {"c": SPARSE, "z": "mse"},
            "loss_weights": {"z": 0.5, "c": 2.0},
            "metrics": {"c": ["accuracy"]},
            "weighted_metrics": {"c": ["accuracy"], "z": [largest_error]},
        },
        ({"c": LABELS, "z": Y}, None),
    ),
    "dicts by key": (
        as_dict,
        {"loss": {"value": "mse", "kind": "crossentropy"}, "metrics": {"value": ["mae", "mae"]}},
        ({"kind": LABELS, "value": Y}, {"kind": WEIGHTS, "value": WEIGHTS[::-1]}),
    ),
    "one loss for all": (tuple, {"loss": largest_error}, ((Y, Y + 1), None)),
    "an output without a loss": (list, {"loss": [None, SPARSE]}, (LABELS, None)),
    "a key without a loss": (as_dict, {"loss": {"value": "mae"}}, ({"value": Y}, None)),
    "nested": (
        lambda heads: {"a": list(heads), "b": heads[0] * 2},
        {"loss": {"a": ["mse", SPARSE], "b": "mae"}},
        ({"a": [Y, LABELS], "b": Y}, None),
    ),
    "one output": (
        lambda heads: heads[0],
        {"loss": {"z": "mse"}, "metrics": {"z": "mae"}, "weighted_metrics": ["mae", "MAE"]},
        (Y, WEIGHTS),
    ),
}


@pytest.mark.filterwarnings("ignore:The loss does not depend")
@pytest.mark.parametrize("case", CASES)
def test_structures_follow_keras(case):
    nest, arguments, (y, weights) = CASES[case]

    def make(k):
        model = two_heads(k, nest)
        model.compile("sgd", **arguments)
        return model

    models = assert_trains_alike(make, X, y, sample_weight=weights)
    assert_close(*(model.evaluate(X, y, verbose=0) for model in models))


def test_outputs_of_a_subclass_are_named_as_in_keras():
    def make(k):
        class Heads(k.Model):
            def call(self, x):
                return x[:, :3], x[:, 1:]

        model = Heads()
        metrics = [[k.metrics.MeanAbsoluteError()], ["mae"]]
        model.compile(loss=["mse", k.losses.Huber()], metrics=metrics)
        return model

    assert_same_logs(*(m.evaluate(X, [Y, Y], verbose=0, return_dict=True) for m in twins(make)))


def test_compile_configs_pass_both_ways():
    def make(k):
        model = two_heads(k)
        losses = {"z": k.losses.Huber(delta=0.5), "c": SPARSE}
        metrics = {"z": [k.metrics.MeanAbsoluteError(name="error")], "c": ["accuracy"]}
        model.compile(k.optimizers.SGD(0.5), losses, {"z": 2.0, "c": 1.0}, metrics)
        return model

    ours, theirs = twins(make)
    configs = [json.loads(json.dumps(model.get_compile_config())) for model in (ours, theirs)]
    assert configs[0].keys() == configs[1].keys()
    expected = ours.evaluate(X, [Y, LABELS], verbose=0, return_dict=True)
    for k, config in zip((keras, ceras), configs):
        model = two_heads(k)
        model.set_weights(ours.get_weights())
        model.compile_from_config(config)
        assert float(model.optimizer.learning_rate) == 0.5
        assert_same_logs(model.evaluate(X, [Y, LABELS], verbose=0, return_dict=True), expected)


def test_losses_are_logged_in_the_order_of_the_outputs_keys():
    model = two_heads(ceras, as_dict)
    model.compile(loss="mse")
    errors = {key: np.mean((x - Y) ** 2) for key, x in model.predict_on_batch(X).items()}
    found = model.evaluate(X, {"value": Y, "kind": Y}, verbose=0)
    assert_close(found[1:], [errors["value"], errors["kind"]])


def test_a_short_list_leaves_outputs_out_with_a_warning():
    model = two_heads(ceras)
    model.compile(loss=["mse"])
    with pytest.warns(UserWarning, match="last ones have no loss"):
        found = model.evaluate(X, [Y, Y], verbose=0)
    assert_close(found, np.mean((model.predict_on_batch(X)[0] - Y) ** 2))


def test_built_in_losses_take_a_tuple_of_outputs_in_turn():
    scores = []
    for nest in (list, tuple):
        ceras.utils.set_random_seed(0)
        model = two_heads(ceras, nest)
        model.compile(loss=[["mse", "mae"], SPARSE])
        scores.append(model.evaluate(X, [Y, LABELS], verbose=0))
    assert_close(*scores, 0)


@pytest.mark.parametrize(
    ("arguments", "y", "message"),
    [
        ({"loss": {"zz": "mse"}}, [Y, Y], r"`loss` has the keys \['zz'\].*'z', 'c'"),
        ({"loss": ["mse"] * 3}, [Y, Y], "`loss` has 3 entries"),
        ({"loss": "mse", "loss_weights": [1, 2, 3]}, [Y, Y], "`loss_weights` has 3"),
        ({"loss": (gap,), "loss_weights": [1, 2]}, [Y, Y], r"2 entries for 1 loss"),
        ({"loss": "mse", "metrics": ["mae"]}, [Y, Y], "`metrics` has 1 entries"),
        ({"loss": "mse", "metrics": "mae"}, [Y, Y], "must be a list"),
        ({"loss": "mse"}, Y, "`y` has one array"),
        ({"loss": "mse"}, {"z": Y}, "'c' has a loss or a metric, but no target"),
        ({"loss": ["mse", SPARSE]}, [Y, LABELS + 1], "label 3"),
        ({}, [Y, Y], "no loss"),
        ({"loss": "mean_squared_eror"}, [Y, Y], "Did you mean 'mean_squared_error'"),
        ({"loss": "mse", "metrics": {"z": "maee"}}, [Y, Y], "Unknown name 'maee'"),
        ({"optimizer": "adamm"}, [Y, Y], "adamm"),
        ({"optimizer": None, "loss": "mse"}, [Y, Y], "no optimizer"),
        ({"steps_per_execution": 0}, [Y, Y], "steps_per_execution"),
    ],
)
def test_mismatches_are_explained(arguments, y, message):
    model = two_heads(ceras)
    with pytest.raises(ValueError, match=message):
        model.compile(**arguments)
        model.fit(X, y, verbose=0)
