"""Making the ranks of a job start alike."""

import zlib
from collections.abc import Sequence
from itertools import zip_longest

from ceras.common.ranks import job
from ceras.session import Variable
from ceras.session.scopes import outside_traces
from ceras.session.tensor import to_numpy
from ceras.session.variable import cell_of


def agree_on(variables: Sequence[Variable], facts: Sequence[str] = ()) -> None:
    """Gives the variables rank 0's values. Refuses ranks whose facts or variables differ."""
    ranks = job.ranks
    facts = [*facts, *(f"a variable {cell_of(x).dtype}{x.shape}" for x in variables)]
    with outside_traces():
        values = to_numpy(list(variables))
        checksums = [zlib.crc32(value.tobytes()) for value in values]
        everyone = ranks.gather((facts, checksums), "compare the models")
        for rank, (own, _) in enumerate(everyone):
            for first, other in zip_longest(everyone[0][0], own, fillvalue="nothing"):
                if first != other:
                    raise ValueError(
                        f"The ranks' models differ: rank 0 has {first} where rank {rank} has "
                        f"{other}. Build and compile the same model on every rank."
                    )
        for variable, value, *found in zip(variables, values, *(sums for _, sums in everyone)):
            if len(set(found)) > 1:
                variable.assign(ranks.broadcast(value, "copy the weights"))
