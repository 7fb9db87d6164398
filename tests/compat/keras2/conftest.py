import pytest

import ceras
from ceras.compat import keras2


@pytest.fixture
def keras():
    """ceras with the old spellings switched on, for one test."""
    keras2.install()
    yield ceras
    keras2.uninstall()
