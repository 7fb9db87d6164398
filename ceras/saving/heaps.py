"""The heaps in which HDF5 keeps strings. Its C library never returns from a damaged one."""

from collections.abc import Iterator
from typing import IO

_MARK = b"GCOL\x01"
_HEADER = 16
"""The bytes before a heap's objects, and before each object's data."""
_PIECE = 1 << 20


def _marks(file: IO[bytes], start: int, stop: int) -> Iterator[int]:
    for offset in range(start, stop, _PIECE):
        file.seek(offset)
        piece, place = file.read(min(_PIECE + len(_MARK) - 1, stop - offset)), -1
        while (place := piece.find(_MARK, place + 1)) >= 0:
            yield offset + place


def _end_of_heap(file: IO[bytes], start: int, width: int) -> int | None:
    """None if a walk over its objects, as the library makes it, would not reach its end."""

    def header(place: int) -> tuple[bytes, int]:
        file.seek(place)
        fields = file.read(_HEADER)
        return fields[:2], int.from_bytes(fields[8 : 8 + width], "little")

    place, end = start + _HEADER, start + header(start)[1]
    while place + _HEADER <= end:
        number, size = header(place)
        step = _HEADER + size + -size % 8 if any(number) else size
        if step < _HEADER or (place := place + step) > end:
            return None
    return end


def are_whole(file: IO[bytes], arrays: list[tuple[int, int]], length: int, width: int) -> bool:
    """Looks between the `arrays`, given by offset and size. A size takes `width` bytes."""
    start = checked = 0
    for offset, size in sorted([*arrays, (length, 0)]):
        for place in _marks(file, start, min(offset, length)):
            if place >= checked:  # Else it is text in a string.
                if (end := _end_of_heap(file, place, width)) is None:
                    return False
                checked = end
        start = max(start, offset + size)
    return True
