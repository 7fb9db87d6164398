"""Kernels whose items work through a sequence in order: running totals and sorting."""

import math

from ceras.graph.reductions import Accumulate, neutral_element
from ceras.graph.sizes import is_named
from ceras.kernels.emitter import Emitter
from ceras.kernels.formulas import literal, register_type
from ceras.kernels.group import Group
from ceras.kernels.index import Index, Position
from ceras.kernels.part import Part, each_item, vector_width
from ceras.kernels.primitives import MERGED_RUNS, MergeRuns
from ceras.kernels.source import Source
from ceras.kernels.target import Target


def accumulate_part(target: Target, group: Group) -> Part:
    (node,) = group.members
    assert isinstance(node.primitive, Accumulate)
    kind, axis = node.primitive.combiner, node.primitive.axis
    shape = math.prod(node.shape[:axis]), node.shape[axis], math.prod(node.shape[axis + 1 :])
    width = vector_width(target, group, shape[2])

    def body(source: Source, item: Index) -> None:
        emitter = Emitter(source, group, width)
        row, column = divmod(item * width + emitter.lane, shape[2])
        neutral = literal(neutral_element(kind, node.dtype), node.dtype)
        total = source.let(register_type(node.dtype, width), neutral)
        with source.loop(shape[1]) as step:
            position = Position(shape, [row, step, column])
            operands = [total, emitter.full(node.inputs[0], position)]
            source.line(f"{total} = {source.formulas.apply(kind, operands, node.dtype, width)};")
            emitter.bound[node] = emitter.result(total, node.dtype, width)
            emitter.store([node], position)

    return each_item(target, shape[0] * shape[2] // width, node.size, body)


def merge_part(target: Target, group: Group) -> Part:
    """Each element finds its place by bisecting the other runs."""
    (node,) = group.members
    keys, order = node.inputs
    assert isinstance(node.primitive, MergeRuns)
    (rows, length), run = node.shape, node.primitive.run_length

    def body(source: Source, item: Index) -> None:
        emitter = Emitter(source, group)
        row, place = divmod(item, length)

        def entry(index: Index) -> tuple[str, str]:
            number = emitter.value(order, Position(node.shape, [row, index])).code
            at = Position(node.shape, [row, source.let_index(number, length)])
            return number, emitter.value(keys, at).code

        number, key = entry(place)
        span = run * MERGED_RUNS if is_named(length) else min(run * MERGED_RUNS, length)
        end = source.number(length)
        first = source.let("int", source.text(place // span * span))
        rank = source.let("int", first)
        with source.loop(length, first, f"min({first} + {span}, {end})", run) as start:
            begin = source.text(start)
            low, high = (
                source.let("int", begin),
                source.let("int", f"min({begin} + {run}, {end})"),
            )
            with source.block(f"while ({low} < {high})"):
                middle = source.let("int", f"{low} + ({high} - {low}) / 2")
                other_number, other = entry(source.let_index(middle, length))
                is_less = f"{other} < {key} || ({key} != {key} && {other} == {other})"
                is_tied = f"{other} == {key} || ({key} != {key} && {other} != {other})"
                precedes = f"{is_less} || (({is_tied}) && {other_number} < {number})"
                source.line(f"if ({precedes}) {low} = {middle} + 1; else {high} = {middle};")
            source.line(f"{rank} += {low} - ({begin});")
        pointer = source.pointer(group.outputs[node], node.dtype, written=True)
        source.line(f"{pointer}[{source.text(row * length)} + {rank}] = {number};")

    return each_item(target, rows * length, node.size * MERGED_RUNS, body)
