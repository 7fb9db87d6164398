import numpy as np
import pandas as pd
import pytest

import ceras
from ceras import layers
from tests.support.oracle import assert_close

TABLE = pd.DataFrame(
    {"size": [1.0, 2, 3, 4], "town": ["b", "a", "b", "c"], "age": [5, 6, 7, 8]}, index=[9, 3, 7, 1]
)
TARGETS = pd.DataFrame({"rent": [1.0, 0, 2, 1], "price": [4.0, 3, 1, 2]})


def houses(nest=list):
    ceras.utils.set_random_seed(0)
    age, size = ceras.Input((1,), name="age"), ceras.Input((), name="size")
    town = ceras.Input((1,), name="town", dtype="string")
    place = layers.StringLookup(vocabulary=["a", "b"], output_mode="one_hot")(town)
    features = layers.concatenate([age, size[:, None], place])
    outputs = [layers.Dense(1, name=name)(features) for name in ("price", "rent")]
    if nest is dict:
        inputs = {"town": town, "size": size, "age": age}
        model = ceras.Model(inputs, dict(zip(("price", "rent"), (x * 1 for x in outputs))))
    else:
        model = ceras.Model([town, age, size], outputs)
    model.compile(ceras.optimizers.SGD(0.001), "mse")
    return model


USES = {
    "call": lambda model, x, y: model(x),
    "predict": lambda model, x, y: model.predict(x, 3, verbose=0),
    "predict_on_batch": lambda model, x, y: model.predict_on_batch(x),
    "train_on_batch": lambda model, x, y: model.train_on_batch(x, y),
    "evaluate": lambda model, x, y: model.evaluate(x, y, sample_weight=y, verbose=0),
    "split": lambda model, x, y: model.fit(x, y, 2, validation_split=0.25, verbose=0).history,
    "fit": lambda model, x, y: model.fit(x, y, validation_data=(x, y), verbose=0).history,
}


@pytest.mark.parametrize("nest", [list, dict])
@pytest.mark.parametrize("use", USES)
def test_columns_go_to_the_inputs_and_outputs_of_their_names(use, nest):
    arrays = [{name: table[name].to_numpy() for name in table} for table in (TABLE, TARGETS)]
    assert_close(USES[use](houses(nest), TABLE, TARGETS), USES[use](houses(nest), *arrays))


def test_one_table_can_hold_inputs_targets_and_more():
    table = TABLE.reset_index(drop=True).join(TARGETS).assign(sold=pd.Timestamp("2020-01-01"))
    with pytest.warns(UserWarning, match="'sold'.*unused"):
        found = houses().evaluate(table, table, verbose=0)
    assert_close(found, houses().evaluate(TABLE, TARGETS, verbose=0))


def test_a_table_is_a_matrix_for_one_input_unless_its_column_fits():
    numbers = TABLE[["size", "age"]]
    wide, narrow = (ceras.Input((width,), name="age") for width in (2, 1))
    assert_close(ceras.Model(wide, wide * 2).predict_on_batch(numbers), numbers.to_numpy() * 2)
    with pytest.warns(UserWarning, match="'size'"):
        found = ceras.Model(narrow, narrow * 2).predict_on_batch(numbers)
    assert_close(found, numbers[["age"]].to_numpy() * 2)


def test_a_subclass_gets_the_targets_that_its_losses_name():
    class Heads(ceras.Model):
        def call(self, x):
            return {"price": x, "rent": x * 0}

    (model := Heads()).compile(loss={"price": "mae", "rent": "mae"})
    assert_close(model.evaluate(np.ones((4, 1)), TARGETS, verbose=0), [2.5, 1.5, 1])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE[["age", "size"]], r"lacks \['town'\]"),
        (TARGETS, r"columns are \['rent', 'price'\]"),
        (TABLE[["age", "size", "town", "age"]], r"several columns named \['age'\]"),
    ],
)
def test_mistakes(table, message):
    with pytest.raises(ValueError, match=message):
        houses().predict(table, verbose=0)
