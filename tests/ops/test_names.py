import inspect

import pytest

from ceras import ops


@pytest.mark.parametrize("package", [ops, ops.numpy], ids=["ops", "ops.numpy"])
def test_all_lists_every_op_that_the_star_imports_bring(package):
    members = vars(package)
    functions = {name for name, member in members.items() if inspect.isfunction(member)}
    assert {name for name in package.__all__ if not inspect.ismodule(members[name])} == functions
