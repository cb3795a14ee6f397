"""Sums over genotypes that stay at two bits, four samples to a byte as in a PLINK .bed file.

A byte has 256 values, so its share of a sum is looked up, not multiplied out. A table row holds
that share for several sums at once, in float64: one load and one vector addition do the work of
sixteen multiply-adds. Each table is built once and used for thousands of variants.
"""

import math
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic
from numpy.typing import NDArray

from threshlasso._kernels.jit import helper, kernel, read_only
from threshlasso._typing import Floats, Ints

Bytes = NDArray[np.uint8]
Words = NDArray[np.int64]

_NARROW, _WIDE = 4, 8  # lanes, or sums in a table row: a vector register, or a cache line
SAMPLES_PER_WORD = 32

_STRIP = 256  # bytes of each variant that are fetched at a time
_AHEAD = 8  # variants to prefetch: they lie too far apart for the processor to foresee
_TABLE = 256 + 6  # padded, so that the common bytes of a word's tables do not share cache sets


def in_lanes(rows: Floats) -> Floats:
    """From a row for each vector to groups × length × lanes, as `sum_calls` takes them."""
    lanes = _NARROW if len(rows) <= _NARROW else _WIDE
    padded = np.pad(rows, ((0, -len(rows) % lanes), (0, 0)))
    return read_only(padded.reshape(-1, lanes, rows.shape[1]).transpose(0, 2, 1))


def sum_calls(calls: Bytes, variants: Ints, vectors: Floats, values: Floats) -> Floats:
    """Σ vector·value over the calls of each of the rows `variants`, and Σ vector where missing.

    `vectors` run over the samples, with zeros up to a whole word, and `values` over the four codes;
    both come from `in_lanes`. Each of the two results has a row for every lane.
    """
    (groups, _, lanes), count = vectors.shape, len(variants)
    sums, tables = _aligned(2, groups, count, lanes), _aligned(8 * _TABLE, lanes)
    strip = np.empty((_STRIP // 8, 16 * (count // 16) + 24), np.int64)  # rows of an odd line count
    line, halves = np.zeros(_STRIP, np.uint8), np.empty((32, lanes))
    scratch = strip, tables, line, halves, np.empty(count, np.int64), np.empty(count, np.int64)
    _sum_calls(calls, variants, vectors, values, sums[0], sums[1], *scratch)
    return sums.transpose(0, 1, 3, 2).reshape(2, -1, count)


def _aligned(*shape: int) -> Floats:
    """Zeros that start at a cache line."""
    room = np.zeros(math.prod(shape) + 8)
    skip = -room.ctypes.data % 64 // 8
    return room[skip : skip - 8].reshape(shape)


@kernel
def _sum_calls(
    calls: Bytes,
    variants: Ints,
    vectors: Floats,
    values: Floats,
    sums: Floats,
    missed: Floats,
    strip: Words,
    tables: Floats,
    line: Bytes,
    halves: Floats,
    places: Words,
    flags: Words,
) -> None:
    for start in range(0, calls.shape[1], _STRIP):
        for word in range(_fetch(calls, variants, start, line, strip)):
            first, words = 4 * start + SAMPLES_PER_WORD * word, strip[word, : len(variants)]
            for group in range(len(vectors)):
                _tabulate(vectors[group, first:], values[group], halves, tables)
                _look_up(words, tables, sums[group])
            _sum_missing(words, vectors, first, places, flags, missed)


@kernel
def decode(
    calls: Bytes, variants: Ints, samples: Ints, values: Floats, out: Floats, places: Ints
) -> None:
    """Fill `out[places]` from `calls[variants]`, with `values[places]` for the four codes."""
    codes = np.empty(calls.shape[1], np.uint32)
    unpacked = codes.view(np.uint8)
    for j in range(len(variants)):
        row, value, target = calls[variants[j]], values[places[j]], out[places[j]]
        for i in range(len(row)):
            byte = row[i]
            codes[i] = (byte | byte << 6 | byte << 12 | byte << 18) & 0x03030303
        for i in range(len(samples)):
            target[i] = value[unpacked[np.uintp(samples[i])]]


@helper
def _fetch(calls: Bytes, variants: Ints, start: int, line: Bytes, strip: Words) -> int:
    """Copy a strip of the variants so that each word's lie side by side. Returns its words."""
    width = min(_STRIP, calls.shape[1] - start)
    line_words, words = line.view(np.int64), (width + 7) // 8
    for place in range(len(variants)):
        if place + _AHEAD < len(variants):
            for offset in range(0, width + 63, 64):
                _prefetch(calls, variants[place + _AHEAD] * calls.shape[1] + start + offset)
        row = variants[place]
        for i in range(width):
            line[i] = calls[row, np.uintp(start + i)]
        for word in range(words):
            strip[word, place] = line_words[word]
    return words


@helper
def _tabulate(vectors: Floats, values: Floats, halves: Floats, tables: Floats) -> None:
    """A table for each byte of a word, from the sums for its two halves."""
    for byte in range(8):
        for row in range(32):
            sample, low, high = 4 * byte + 2 * (row >> 4), row & 3, row >> 2 & 3
            for lane in range(halves.shape[1]):
                halves[row, lane] = (
                    vectors[sample, lane] * values[low, lane]
                    + vectors[sample + 1, lane] * values[high, lane]
                )
        for high in range(16):
            for low in range(16):
                _set_to_sum(tables, byte * _TABLE + 16 * high + low, halves, (low, 16 + high))


@helper
def _look_up(words: Words, tables: Floats, sums: Floats) -> None:
    for place in range(len(words)):
        word = words[place]
        rows = (
            word & 255,
            (word >> 8 & 255) + _TABLE,
            (word >> 16 & 255) + 2 * _TABLE,
            (word >> 24 & 255) + 3 * _TABLE,
            (word >> 32 & 255) + 4 * _TABLE,
            (word >> 40 & 255) + 5 * _TABLE,
            (word >> 48 & 255) + 6 * _TABLE,
            (word >> 56 & 255) + 7 * _TABLE,
        )
        _add_sum(sums, place, tables, rows)


@helper
def _sum_missing(
    words: Words, vectors: Floats, first: int, places: Words, flags: Words, missed: Floats
) -> None:
    """Take one missing call from each word that has any left, round after round.

    The lists are packed without a branch, which would be mispredicted at nearly every such call.
    """
    found = 0
    for place in range(len(words)):
        found |= _missing_flags(words[place])
    if not found:
        return
    left = 0
    for place in range(len(words)):
        flag = _missing_flags(words[place])
        places[np.uintp(left)], flags[np.uintp(left)] = place, flag
        left += flag != 0
    while left:
        for group in range(len(vectors)):
            target, source = missed[group], vectors[group]
            for i in range(left):
                _add_sum(target, places[i], source, (first + (trailing_zeros(flags[i]) >> 1),))
        pending, left = left, 0
        for i in range(pending):
            flag = flags[i] & (flags[i] - 1)
            places[np.uintp(left)], flags[np.uintp(left)] = places[i], flag
            left += flag != 0


@helper
def _missing_flags(word: int) -> int:
    """The low bit of each call whose code is 01."""
    return word & ~(word >> 1) & 0x5555555555555555


def _row_sum(accumulate: bool) -> Any:
    """`target[row] = source[rows].sum(axis=0)`, or `+=`, on C-ordered arrays of 4 or 8 lanes.

    Written as vector instructions, since Numba vectorises loops but not straight-line code.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target, source = (
            context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 2)
        )
        width = builder.extract_value(target.shape, 1)
        with builder.if_else(builder.icmp_signed("==", width, width.type(_NARROW))) as branches:
            for branch, lanes in zip(branches, (_NARROW, _WIDE), strict=True):
                with branch:
                    kind = ir.VectorType(ir.DoubleType(), lanes).as_pointer()
                    into = builder.gep(builder.bitcast(target.data, kind), [arguments[1]])
                    table = builder.bitcast(source.data, kind)
                    rows = cgutils.unpack_tuple(builder, arguments[3])
                    addresses = [builder.gep(table, [row]) for row in rows] + [into] * accumulate
                    terms = [builder.load(address, align=8) for address in addresses]
                    builder.store(reduce(builder.fadd, terms), into, align=8)

    def typed(context: Any, target: Any, row: Any, source: Any, rows: Any) -> Any:
        return types.void(target, row, source, rows), generate

    return intrinsic(typed)


_set_to_sum, _add_sum = _row_sum(accumulate=False), _row_sum(accumulate=True)


@intrinsic
def _prefetch(context: Any, array: Any, offset: Any) -> Any:
    """Ask for the cache line at a byte offset. An address out of range is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        read, keep_close, as_data = (ir.IntType(32)(option) for option in (0, 3, 1))
        inputs = [builder.gep(data, [arguments[1]]), read, keep_close, as_data]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in inputs])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch"), inputs)

    return types.void(array, offset), generate
