import numpy as np
import pytest

import ceras
from ceras.session import Variable, as_node, convert_to_tensor
from ceras.session.control_flow import scan
from ceras.session.engine import check_ids


def check(ids):
    check_ids(as_node(ids), 3, "The id", "Use ids below 3.")


def check_in_a_loop(ids):
    scan(lambda carry, one: (carry, check(one)), None, ids)


def flushed(step):
    return lambda ids: (step(ids), ceras.get_default_session().flush())


@pytest.mark.parametrize("wrap", [flushed, ceras.function])
@pytest.mark.parametrize("checker", [check, check_in_a_loop])
@pytest.mark.parametrize("culprit", [3, -1])
def test_a_bad_id_stops_updates_until_the_next_read_raises(wrap, checker, culprit):
    count = Variable(0)
    step = wrap(lambda ids: (count.assign_add(1), checker(ids)))
    for ids in ([0, 2], [1, culprit], [0, 7], [0, 1]):
        step(np.array(ids))
    with pytest.raises(ValueError, match=f"The id {culprit} is out of range. Use ids below 3."):
        count.numpy()
    assert count.item() == 1
    step(np.array([0, 1]))
    assert count.item() == 2


def test_the_flag_stops_plans_that_check_nothing():
    count = Variable(0)
    step = ceras.function(lambda: count.assign_add(1))
    step()
    check(np.array([5]))
    step()
    with pytest.raises(ValueError, match="The id 5"):
        (convert_to_tensor(1) + 1).numpy()
    assert count.item() == 1


def test_an_eager_check_is_raised_by_the_first_read():
    check(np.array([5]))
    with pytest.raises(ValueError, match="The id 5"):
        convert_to_tensor(1).numpy()
