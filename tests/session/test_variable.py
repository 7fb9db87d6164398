import numpy as np
import pytest

import ceras
from ceras.session import Variable


def test_assignments_wait_for_a_read_and_run_as_one_plan(launches):
    a, b = Variable(1.0), Variable(2.0)
    a.assign(a + b)
    b.assign_sub(a)
    assert not launches
    assert (a.item(), b.item()) == (3, -1)
    assert len(launches) == 1


def test_assignments_do_not_pile_up(launches):
    counter = Variable(0)
    for _ in range(200):
        counter.assign_add(1)
    assert counter.item() == 200
    assert max(len(graph.nodes) for graph in launches) < 60


def test_a_value_outlives_assignments():
    variable = Variable([1.0])
    seen = [variable.value, variable * 10]
    seen += [variable.assign_add(1), variable * 10]
    variable.assign([7.0])
    ceras.function(lambda: variable.assign_add(1))()
    assert [x.item() for x in (*seen, variable)] == [1, 10, 2, 20, 8]


def test_two_variables_swap():
    a, b = Variable(1), Variable(2)

    def swap():
        old = a.value
        a.assign(b)
        b.assign(old)

    swap()
    assert (a.item(), b.item()) == (2, 1)
    ceras.function(swap)()
    assert (a.item(), b.item()) == (1, 2)


def test_variables_share_nothing_with_what_they_were_given():
    array = np.ones(2, "float32")
    a = Variable(array)
    b, c = Variable(a), Variable([0.0, 0.0])
    c.assign(computed := a * 2)
    array += 5
    ceras.function(lambda: (a.assign_add(1), c.assign_add(1)))()
    assert [x.tolist() for x in (a, b, c, computed)] == [[2, 2], [1, 1], [3, 3], [2, 2]]


def test_initializers_run_on_the_host(launches):
    variable = Variable("ones", (2,), "float16")
    assert (variable.tolist(), variable.dtype, launches) == ([1, 1], "float16", [])


def test_a_constraint_can_be_set_by_name_and_taken_off():
    variable, optimizer = Variable([1.0, 3.0]), ceras.optimizers.SGD(1.0)
    for constraint, expected in ("non_neg", [0, 1]), (None, [-2, -1]):
        variable.constraint = constraint
        optimizer.apply([ceras.ops.full((2,), 2.0)], [variable])
        assert variable.tolist() == expected


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Variable([1.0]).assign([1.0, 2.0]), "shapes must be equal"),
        (lambda: Variable("zeros", (None, 2)), "every size known"),
        (lambda: Variable([1.0], (2,)), "Make them agree"),
        (lambda: Variable(1.0, name="a/b"), "without '/'"),
        (lambda: setattr(Variable(1.0), "constraint", 3), "3 is not a constraint"),
        (lambda: setattr(Variable(1.0), "regularizer", 0.01), "0.01 is not a regularizer"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()
