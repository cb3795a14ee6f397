"""Sums over genotypes that stay at two bits, four samples to a byte as in a PLINK .bed file.

A byte has 256 values, so its share of a sum is looked up, not multiplied out. A table row holds
that share for four sums at once, in float64: one load and one vector addition do the work of
sixteen multiply-adds. Each table is built once and used for thousands of variants.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic
from numpy.typing import NDArray

from threshlasso._kernels.jit import helper, kernel
from threshlasso._typing import Floats, Ints

Bytes = NDArray[np.uint8]
Words = NDArray[np.int64]

LANES = 4  # sums in one vector register
SAMPLES_PER_WORD = 32

_STRIP = 256  # bytes of each variant that are fetched at a time
_AHEAD = 8  # variants to prefetch: they lie too far apart for the processor to foresee
_TABLE = 256 + 6  # padded, so that the common bytes of a word's tables do not share cache sets


@kernel
def sum_calls(
    calls: Bytes, variants: Ints, vectors: Floats, values: Floats
) -> tuple[Floats, Floats]:
    """For each of the rows `variants`: Σ vector·value over its calls, and Σ vector where missing.

    `vectors` is groups × samples × LANES, padded with zeros to whole words. `values` is
    groups × 4 codes × LANES. Both results are groups × variants × LANES.
    """
    groups, count = vectors.shape[0], len(variants)
    sums, missed = np.zeros((groups, count, LANES)), np.zeros((groups, count, LANES))
    strip = np.empty((_STRIP // 8, 16 * (count // 16) + 24), np.int64)  # an odd number of lines
    tables, halves = np.empty((8 * _TABLE, LANES)), np.empty((32, LANES))
    places, flags = np.empty(count, np.intp), np.empty(count, np.int64)
    for start in range(0, calls.shape[1], _STRIP):
        for word in range(_fetch(calls, variants, start, strip)):
            first = 4 * start + SAMPLES_PER_WORD * word
            words = strip[word, :count]
            for group in range(groups):
                _tabulate(vectors[group, first:], values[group], halves, tables)
                _look_up(words, tables, sums[group])
            _sum_missing(words, vectors, first, places, flags, missed)
    return sums, missed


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
def _fetch(calls: Bytes, variants: Ints, start: int, strip: Words) -> int:
    """Copy a strip of the variants so that each word's lie side by side. Returns its words."""
    width = min(_STRIP, calls.shape[1] - start)
    line = np.zeros(_STRIP // 8, np.int64)
    line_bytes, words = line.view(np.uint8), (width + 7) // 8
    for place in range(len(variants)):
        if place + _AHEAD < len(variants):
            for offset in range(0, width + 63, 64):
                _prefetch(calls, variants[place + _AHEAD] * calls.shape[1] + start + offset)
        row = variants[place]
        for i in range(width):
            line_bytes[i] = calls[row, np.uintp(start + i)]
        for word in range(words):
            strip[word, place] = line[word]
    return words


@helper
def _tabulate(vectors: Floats, values: Floats, halves: Floats, tables: Floats) -> None:
    """A table for each byte of a word, from the sums for its two halves."""
    for byte in range(8):
        for row in range(32):
            sample, low, high = 4 * byte + 2 * (row >> 4), row & 3, row >> 2 & 3
            for lane in range(LANES):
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
    words: Words, vectors: Floats, first: int, places: Ints, flags: Words, missed: Floats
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
    """`target[row] = source[rows].sum(axis=0)`, or `+=`, on C-ordered arrays that are LANES wide.

    Written as vector instructions, since Numba vectorises loops but not straight-line code.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def address(argument: int, row: Any) -> Any:
            array = context.make_array(signature.args[argument])
            data = array(context, builder, arguments[argument]).data
            vectors = builder.bitcast(data, ir.VectorType(ir.DoubleType(), LANES).as_pointer())
            return builder.gep(vectors, [row])

        target = address(0, arguments[1])
        sources = [address(2, row) for row in cgutils.unpack_tuple(builder, arguments[3])]
        terms = [builder.load(source, align=8) for source in sources + [target] * accumulate]
        while len(terms) > 1:
            terms = [*terms[2:], builder.fadd(terms[0], terms[1])]
        builder.store(terms[0], target, align=8)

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
