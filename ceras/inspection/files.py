"""The file of a graph: its description, and an array for each variable and constant."""

from typing import Any

from ceras.common import dtypes
from ceras.common.types import FileLike
from ceras.graph.control import HostCall
from ceras.graph.node import Node
from ceras.inspection.contents import Contents
from ceras.inspection.description import describe, rebuild
from ceras.saving.array_archive import Format, read_archive, write_archive
from ceras.session import Tensor
from ceras.session.engine import engine
from ceras.session.storage import Value
from ceras.session.tensor import to_numpy
from ceras.session.variable import cell_of

FORMAT = Format("ceras_graph.json", version=1, writer="`Graph.save`", ending=".graph")


def checked_description(contents: Contents) -> dict[str, Any]:
    """Raises what loading it would."""
    if any(node.is_a(HostCall) for node in contents.nodes):
        raise ValueError(
            "The graph calls the host, to combine the processes of a distributed run, so it "
            "cannot be checked or saved. Take the graph outside that run."
        )
    try:
        rebuild(description := describe(contents))
    except ValueError as error:
        raise ValueError(f"The graph is not valid: {error}.") from None
    return description


def values_of(contents: Contents) -> dict[Node, Value]:
    """The present value of each variable."""
    tensors = [Tensor(engine.read(cell_of(x))) for x in contents.variables.values()]
    arrays = to_numpy(tensors)
    return {x: Value(x.shape, x.dtype, array) for x, array in zip(contents.variables, arrays)}


def save(contents: Contents, target: FileLike) -> None:
    description = checked_description(contents)
    values = values_of(contents) | contents.constants
    arrays = {place: values[x].on_host() for place, x in enumerate(contents.nodes) if x in values}
    write_archive(target, FORMAT, description, arrays, compressed=False)


def load(source: FileLike) -> Contents:
    with read_archive(source, FORMAT) as archive:
        archive.check_expansion()
        try:
            with_values = rebuild(archive.index)
        except ValueError as error:
            raise ValueError(
                f"The saved graph is not valid: {error}. The file is damaged or was edited: get a "
                "new copy."
            ) from None

        def value_of(place: int, node: Node) -> Value:
            what = f"the {archive.index['nodes'][place]['op']} in node {place}"
            array = archive.array(place, node.shape, what)
            return Value(node.shape, node.dtype, dtypes.cast_array(array, node.dtype))

        return with_values(value_of)
