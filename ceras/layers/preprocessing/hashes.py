"""The two 64-bit hashes that fix which bucket a value falls in."""

import struct
from collections.abc import Sequence
from functools import partial

import numpy as np

from ceras.common.types import Sizes
from ceras.layers.core.arguments import as_integers

_ALL = 2**64 - 1
_K0, _K1, _K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F
_SIP_CONSTANTS = struct.unpack(">4Q", b"somepseudorandomlygeneratedbytes")


def _right(x: int, bits: int) -> int:
    x &= _ALL
    return (x >> bits | x << 64 - bits) & _ALL


def _folded(x: int) -> int:
    x &= _ALL
    return x ^ x >> 47


def _joined(first: int, second: int, factor: int) -> int:
    return _folded((second ^ _folded((first ^ second) * factor)) * factor) * factor & _ALL


def _words(data: bytes) -> tuple[int, ...]:
    return struct.unpack(f"<{len(data) // 8}Q", data)


def _farm_short(data: bytes, factor: int) -> int:
    length = len(data)
    if length >= 8:
        head, tail = _words(data[:8] + data[-8:])
        head += _K2
        return _joined(_right(tail, 37) * factor + head, (_right(head, 25) + tail) * factor, factor)
    if length >= 4:
        head, tail = struct.unpack("<2I", data[:4] + data[-4:])
        return _joined(length + (head << 3), tail, factor)
    if length == 0:
        return _K2
    front, back = data[0] + (data[length // 2] << 8), length + (data[-1] << 2)
    return _folded(front * _K2 ^ back * _K0) * _K2 & _ALL


def _farm_medium(data: bytes, factor: int) -> int:
    def mix(a: int, b: int, c: int, d: int, offset: int) -> tuple[int, int]:
        total = _right(a + b, 43) + _right(c, 30) + d
        return total, _joined(total, a + _right(b + offset, 18) + c, factor)

    is_single = len(data) <= 32
    first, second, before_last, last = _words(data[:16] + data[-16:])
    first *= _K1 if is_single else _K2
    total, result = mix(first, second, last * factor, before_last * _K2, _K2)
    if is_single:
        return result
    a, b, c, d = _words(data[16:32] + data[-32:-16])
    return mix(a * factor, b, (total + c) * factor, (result + d) * factor, first)[1]


def _farm_lane(words: Sequence[int], low: int, high: int) -> tuple[int, int]:
    start = low + words[0]
    total = start + words[1] + words[2]
    high = _right(high + start + words[3], 21) + _right(total, 44) + start
    return total + words[3] & _ALL, high & _ALL


def _farm_long(data: bytes) -> int:
    x, y = 81 * _K2 + _words(data[:8])[0], 81 * _K1 + 113
    z, v, w = _folded(y * _K2 + 113) * _K2, (0, 0), (0, 0)
    factor, weight = _K1, 1
    for start in range(0, len(data), 64):
        if start + 64 >= len(data):
            # The last block is the last 64 bytes, so it overlaps the one before.
            start, factor, weight = len(data) - 64, _K1 + ((z & 0xFF) << 1), 9
            v = v[0] + w[0] + (len(data) - 1) % 64, v[1]
            w = w[0] + (len(data) - 1) % 64 + v[0], w[1]
        block = _words(data[start : start + 64])
        x = _right(x + y + v[0] + block[1], 37) * factor ^ w[1] * weight
        y = _right(y + v[1] + block[6], 42) * factor + v[0] * weight + block[5]
        z = _right(z + w[0], 33) * factor
        v = _farm_lane(block[:4], v[1] * factor, x + w[0])
        w = _farm_lane(block[4:], z + w[1], y + block[2])
        x, z = z, x
    low = _joined(v[0], w[0], factor) + _folded(y) * _K0 + z
    return _joined(low, _joined(v[1], w[1], factor) + x, factor)


def farm_hash(data: bytes) -> int:
    """FarmHash's `Fingerprint64` (Pike, 2014)."""
    if len(data) > 64:
        return _farm_long(data)
    return (_farm_short if len(data) <= 16 else _farm_medium)(data, _K2 + 2 * len(data))


def _sip_rounds(count: int, a: int, b: int, c: int, d: int) -> tuple[int, int, int, int]:
    for _ in range(count):
        a, c = a + b & _ALL, c + d & _ALL
        b, d, a = _right(b, 51) ^ a, _right(d, 48) ^ c, _right(a, 32)
        a, c = a + d & _ALL, c + b & _ALL
        b, d, c = _right(b, 47) ^ c, _right(d, 43) ^ a, _right(c, 32)
    return a, b, c, d


def sip_hash(data: bytes, key: Sequence[int]) -> int:
    """SipHash-2-4 (Aumasson and Bernstein, 2012), with a key of two 64-bit words."""
    a, b, c, d = (x ^ key[n % 2] & _ALL for n, x in enumerate(_SIP_CONSTANTS))
    for word in _words(data + bytes(7 - len(data) % 8) + bytes([len(data) % 256])):
        a, b, c, d = _sip_rounds(2, a, b, c, d ^ word)
        a ^= word
    a, b, c, d = _sip_rounds(4, a, b, c ^ 0xFF, d)
    return a ^ b ^ c ^ d


def as_salt(salt: Sizes | None) -> list[int] | None:
    return None if salt is None else list(as_integers("salt", salt, 2, None))


def buckets(values: Sequence[bytes | int], count: int, salt: list[int] | None) -> np.ndarray:
    """The bucket of each value. An integer is hashed as its decimal digits."""
    hash_of = farm_hash if salt is None else partial(sip_hash, key=salt)
    found = {x: hash_of(x if isinstance(x, bytes) else b"%d" % x) % count for x in set(values)}
    return np.array([found[x] for x in values], "int32")
