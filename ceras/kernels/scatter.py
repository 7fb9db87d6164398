"""Scatters. Each item owns a band of rows, and applies their updates in a fixed order."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ceras.graph.indexing import Scatter
from ceras.graph.sizes import is_named, minimum, typical
from ceras.kernels.emitter import Emitter
from ceras.kernels.group import Group
from ceras.kernels.index import Index, Position, unflatten, variable
from ceras.kernels.part import Part, each_item, vector_width
from ceras.kernels.source import BARRIER, Source
from ceras.kernels.target import Target, ceil_div, floor_power_of_two

_BITS = 32
_FEWEST_FOR_A_TEAM = 256
_ATOMICS = {"add": "atomic_add", "min": "atomic_min", "max": "atomic_max"}


class Word(NamedTuple):
    """The 32 updates that a word has a bit for."""

    first: Index
    step: int


class _Scatter:
    def __init__(self, target: Target, group: Group) -> None:
        self.target, self.group, (self.node,) = target, group, group.members
        assert isinstance(self.node.primitive, Scatter)
        self.combiner = self.node.primitive.combiner
        self.base, self.indices, self.updates = self.node.inputs
        batches, self.rows, columns = self.node.shape
        self.count = self.indices.shape[1]
        self.width = vector_width(target, group, columns)
        # A CPU item takes whole rows, and a GPU item one vector.
        self.own_columns = columns // self.width if target.is_cpu else 1
        self.column_items = columns // self.width // self.own_columns
        is_long = batches == 1 and typical(self.count) >= _FEWEST_FOR_A_TEAM
        self.has_teams = is_long and target.group_size >= _BITS and not target.is_one_group
        spare = 2 if target.is_cpu else 1 if self.has_teams else 4
        wanted = target.busy_threads // (spare * typical(batches * self.column_items))
        # Every `bands`-th row, because the commonest ids of a vocabulary are neighbours.
        self.is_in_place = group.outputs[self.node] in group.inputs.values()
        most = min(wanted, typical(self.rows), typical(self.count) if self.is_in_place else wanted)
        self.bands = floor_power_of_two(most if self.has_teams else min(most, 1024))
        self.grid = batches, self.bands, self.column_items

    def _at(self, emitter: Emitter, item: Index, row: Index, column: Index, rows: int) -> Position:
        batch, _, first_column = unflatten(item, self.grid)
        place = (column * self.column_items + first_column) * self.width + emitter.lane
        return Position((self.grid[0], rows, self.node.shape[2]), [batch, row, place])

    def _store(self, emitter: Emitter, position: Position, value: str, kind: str) -> None:
        source, dtype = emitter.source, self.node.dtype
        pointer = source.pointer(self.group.outputs[self.node], dtype, written=True)
        address = emitter.first_lane(position.flat)
        if kind != "set":
            old = source.formulas.load(pointer, address, dtype, self.width)
            code = source.formulas.apply(kind, [old, value], dtype, self.width)
            value = emitter.result(code, dtype, self.width).code
        source.line(source.formulas.store(pointer, address, value, dtype, self.width))

    def _copy_base(self, emitter: Emitter, item: Index) -> None:
        if self.is_in_place:
            return
        source, band = emitter.source, emitter.source.text(unflatten(item, self.grid)[1])
        with (
            source.loop(self.rows, band, step=self.bands) as row,
            source.loop(self.own_columns) as column,
        ):
            position = self._at(emitter, item, row, column, self.rows)
            self._store(emitter, position, emitter.full(self.base, position), "set")

    def _row(self, emitter: Emitter, item: Index, update: Index) -> str:
        batch = unflatten(item, self.grid)[0]
        return emitter.value(self.indices, Position(self.indices.shape, [batch, update])).code

    def _hits(
        self, emitter: Emitter, item: Index, word: Word, is_wanted: Callable[[str], str]
    ) -> str:
        """A bit for each of 32 updates, set if its band is wanted."""
        source = emitter.source
        hits = source.let("uint", "0")
        bits = _BITS if is_named(self.count) else min(ceil_div(self.count, word.step), _BITS)
        with source.loop(bits, unroll=not self.target.is_cpu) as bit:
            update = word.first + bit * word.step
            with source.only_if(*source.within(update, self.count)):
                row = self._row(emitter, item, update)
                rows = source.number(self.rows, "uint32")
                test = f"((uint){row} < {rows} & {is_wanted(f'({row} & {self.bands - 1})')})"
                source.line(f"{hits} |= {test} ? 0x80000000u >> ({source.text(bit)}) : 0u;")
        return hits

    @contextmanager
    def _each_hit(self, source: Source, hits: str, word: Word) -> Iterator[Index]:
        with source.block(f"for (; {hits}; {hits} ^= 0x80000000u >> clz({hits}))"):
            yield source.let_index(
                f"{source.text(word.first)} + clz({hits}) * {word.step}", self.count
            )

    def _apply(self, emitter: Emitter, item: Index, update: Index) -> None:
        row = emitter.source.let_index(self._row(emitter, item, update), self.rows)
        with emitter.source.loop(self.own_columns) as column:
            value = emitter.full(self.updates, self._at(emitter, item, update, column, self.count))
            position = self._at(emitter, item, row, column, self.rows)
            self._store(emitter, position, value, self.combiner)

    def write_item(self, source: Source, item: Index) -> None:
        """The item reads every index."""
        emitter = Emitter(source, self.group, self.width)
        band = source.let("int", source.text(unflatten(item, self.grid)[1]))
        self._copy_base(emitter, item)
        with source.loop(ceil_div(self.count, _BITS)) as number:
            word = Word(number * _BITS, 1)
            hits = self._hits(emitter, item, word, lambda other: f"{other} == {band}")
            with self._each_hit(source, hits, word) as update:
                self._apply(emitter, item, update)

    def write_team(self, source: Source, work_group: Index) -> None:
        """The threads share out the indices, and tell each other which fall in the team's bands."""
        emitter, size = Emitter(source, self.group, self.width), self.target.group_size
        thread, items = variable("thread", size), math.prod(self.grid)
        number = source.text(work_group * size + thread)
        item, is_active = (
            source.let_index(f"min({number}, {source.number(items)} - 1)", items),
            f"{number} < {source.number(items)}",
        )
        band = source.let("int", source.text(item // self.column_items))
        low, high = (
            source.let("int", source.text((work_group * size + end) // self.column_items))
            for end in (0, size - 1)
        )
        with source.only_if(is_active):
            self._copy_base(emitter, item)
        found, words = source.local_array("shared_uint", "uint", size), ceil_div(self.count, _BITS)
        # Neighbouring threads read neighbours, unless the order of the updates matters.
        is_woven = self.combiner != "set"
        with source.loop(ceil_div(words, size), unroll=False) as turn:

            def word(place: Index) -> Word:
                first = turn * (size * _BITS) + place * (1 if is_woven else _BITS)
                return Word(first, size if is_woven else 1)

            hits = self._hits(
                emitter, item, word(thread), lambda x: f"{x} >= {low} & {x} <= {high}"
            )
            source.line(f"{found}[thread] = {hits};")
            source.line(BARRIER)
            with source.loop(size if is_woven else minimum(words, size)) as place:
                hits = source.let("uint", f"{found}[{source.text(place)}]")
                with (
                    self._each_hit(source, hits, word(place)) as update,
                    source.only_if(
                        is_active,
                        f"({self._row(emitter, item, update)} & {self.bands - 1}) == {band}",
                    ),
                ):
                    self._apply(emitter, item, update)
            source.line(BARRIER)

    def write_update(self, source: Source, item: Index) -> None:
        """Integers come out the same in any order, so each update may have a thread."""
        emitter, (batch, update, column) = (
            Emitter(source, self.group),
            unflatten(item, self.updates.shape),
        )
        row = emitter.full(self.indices, Position(self.indices.shape, [batch, update]))
        with source.only_if(f"(uint){row} < {source.number(self.rows, 'uint32')}"):
            value = emitter.full(
                self.updates, Position(self.updates.shape, [batch, update, column])
            )
            place = Position(
                self.node.shape, [batch, source.let_index(row, self.rows), column]
            ).flat
            pointer = source.pointer(self.group.outputs[self.node], "int32", written=True)
            source.line(f"{_ATOMICS[self.combiner]}({pointer} + ({source.text(place)}), {value});")


def scatter_part(target: Target, group: Group) -> Part:
    scatter = _Scatter(target, group)
    items = math.prod(scatter.grid)
    is_atomic = scatter.node.dtype == "int32" and scatter.combiner in _ATOMICS
    if scatter.has_teams and scatter.is_in_place and is_atomic:
        return each_item(target, scatter.updates.size, scatter.updates.size, scatter.write_update)
    if scatter.has_teams:
        return Part(ceil_div(items, target.group_size), scatter.write_team)
    return each_item(target, items, group.domain.size + scatter.updates.size, scatter.write_item)
