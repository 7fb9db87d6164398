"""Matrix products, with their tiles chosen and their operands laid out for the device."""

import math

from ceras.graph import views
from ceras.graph.casts import cast
from ceras.graph.node import Kind, Node
from ceras.graph.reductions import reduce
from ceras.graph.sizes import is_multiple, is_named, typical
from ceras.kernels import register_product
from ceras.kernels.kernel import product_family
from ceras.kernels.primitives import Store, TiledProduct, Tiling
from ceras.kernels.target import Target, ceil_div

# With fewer rows of tiles than this, copying the second operand costs more than it saves.
_ROW_TILES_WORTH_PACKING = 8
_LEAST_TUNED = 1 << 22


def stored(node: Node) -> Node:
    """`node`, held in a buffer of its own."""
    return Store()(node)


def _is_row_major(node: Node) -> bool:
    node = views.unshaped(node)
    while isinstance(view := node.primitive, views.Permute) and view.keeps_order(
        node.inputs[0].shape
    ):
        node = views.unshaped(node.inputs[0])
    return node.kind is not Kind.VIEW


def _in_panels(b: Node, breadth: int, is_reused: bool) -> Node:
    """`b` padded to whole panels of columns, each of which is contiguous in memory."""
    batch, depth, columns = b.shape
    panels = ceil_div(columns, breadth)
    if _is_row_major(b) and is_multiple(columns, breadth) and (panels == 1 or not is_reused):
        return b
    padded = views.embed(b, (0, 0, 0), (1, 1, 1), (batch, depth, panels * breadth))
    packed = stored(
        views.permute(views.reshape(padded, (batch, depth, panels, breadth)), (0, 2, 1, 3))
    )
    return views.reshape(views.permute(packed, (0, 2, 1, 3)), padded.shape)


def product(target: Target, a: Node, b: Node, row_run: int = 0, run: int = 1) -> Node:
    """`a @ b` for three axes each. Rows, and the depth, come in evenly spaced runs."""
    (batch, rows, depth), columns = a.shape, b.shape[2]
    shape = batch, rows, depth, columns
    is_in_registers = (family := product_family(target, a.dtype, shape)) is register_product
    if is_in_registers:
        tilings = register_product.tilings(target, a.dtype, shape, row_run, run)
    else:
        tilings = family.tilings(target, a.dtype, shape)

    def way(tiling: Tiling) -> Node:
        is_reused = typical(rows) >= _ROW_TILES_WORTH_PACKING * tiling.rows
        second = _in_panels(b, tiling.columns, is_reused) if is_in_registers else b
        parts = TiledProduct(tiling, columns, run if is_in_registers else 1)(a, second)
        return cast(reduce("add", parts, 0), a.dtype)

    if target.fastest is None or is_named(work := math.prod(shape)) or work < _LEAST_TUNED:
        return way(tilings[0])
    ways = [*map(way, tilings)]
    return ways[target.fastest([a, b], ways)]
