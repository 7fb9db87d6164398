"""The names of the elementwise functions, by how they treat dtypes."""

from ceras.graph.elementwise import MAPS, Family


def _of(family):
    return frozenset(name for name, function in MAPS.items() if function.family is family)


TO_FLOAT, ARITHMETIC, ORDERING = map(_of, (Family.TO_FLOAT, Family.ARITHMETIC, Family.ORDERING))
COMPARISONS, BITWISE = map(_of, (Family.COMPARISON, Family.BITWISE))
FUNCTIONS = MAPS.keys() - _of(Family.MOVING)
