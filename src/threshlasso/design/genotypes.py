"""Genotypes at two bits each, as counts of allele A1, used where they lie."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from threshlasso._kernels.genotypes import SAMPLES_PER_WORD, Bytes, decode, in_lanes, sum_calls
from threshlasso._kernels.jit import read_only
from threshlasso._threads import available_threads, parallel_map, split_range
from threshlasso._typing import Bools, Floats, Ints
from threshlasso.design.base import Design, Sweep

BED_HEADER = b"\x6c\x1b\x01"
ALL = slice(None)

# What the four codes of a .bed file count. Code 1 is a missing call, which is summed apart.
_COPIES = np.array([2.0, 0.0, 1.0, 0.0])
_MISSING = 1
# The variants that share a table of the kernel must repay it, and their sums must fit in the cache.
_MOST_VARIANTS = 4096
_LEAST_VARIANTS = 256
# Vectors that share each fetch of the calls.
_VECTORS_AT_ONCE = 16


@dataclass(frozen=True)
class BedFile:
    """The calls of a .bed file, mapped on first use. It pickles as its path."""

    path: Path
    shape: tuple[int, int]  # variants, and bytes for each

    @cached_property
    def calls(self) -> Bytes:
        return np.memmap(self.path, np.uint8, "r", len(BED_HEADER), self.shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return BedFile, (self.path, self.shape)


class GenotypeDesign(Design):
    """Chosen samples and variants of packed calls. A missing call counts as its variant's mean.

    `sources` hold a row of bytes for each variant, and the same samples. `variants` numbers their
    rows from one source to the next.
    """

    def __init__(self, sources: Sequence[BedFile | Bytes], samples: Ints, variants: Ints) -> None:
        self.sources = tuple(sources)
        self.sample_index, self.variant_index = samples, variants
        self.shape = (len(samples), len(variants))

    def subset(self, samples: Any = ALL, variants: Any = ALL) -> "GenotypeDesign":
        """Some rows and columns, by slice, position or mask, without copying any call."""
        rows = self.sample_index[samples]
        part = GenotypeDesign(self.sources, rows, self.variant_index[variants])
        self.pass_on_counts(part, variants)
        return part

    def take(self, index: Ints) -> "GenotypeDesign":
        packed = np.empty((len(index), self.sources[0].shape[1]), dtype=np.uint8)
        for calls, rows, places in self._runs(index):
            packed[places] = calls[rows]
        part = GenotypeDesign([packed], self.sample_index, np.arange(len(index)))
        self.pass_on_counts(part, index)
        return part

    @cached_property
    def counts(self) -> Ints:
        """For each variant, how many of the samples in use have 0, 1 and 2 copies. One pass."""
        codes = np.eye(4)[[3, 2, 0]]
        sums = self._sums(np.ones((3, self.shape[0])), codes, np.zeros(3, dtype=np.intp))
        return sums.T.astype(np.intp, order="C")

    @cached_property
    def means(self) -> Floats:
        """The mean number of copies among the calls: twice the frequency of A1."""
        return self.counts @ np.arange(3.0) / np.maximum(self.counts.sum(axis=1), 1)

    def passing(self, maf: float, missing: float) -> Bools:
        """Which variants have a minor allele frequency of at least `maf`, and at most `missing`."""
        called, copies = self.counts.sum(axis=1), self.counts @ np.arange(3)
        frequency = np.minimum(copies, 2 * called - copies) / np.maximum(2 * called, 1)
        return (frequency >= maf) & ((self.shape[0] - called) / self.shape[0] <= missing)

    def sweep(self, vectors: Floats, weights: Floats) -> Sweep:
        powers = np.repeat([1, 2], [len(vectors), len(weights)])
        sums = self._sums(np.concatenate([vectors, weights]), _COPIES ** powers[:, None], powers)
        return Sweep(sums[: len(vectors)], sums[len(vectors) :])

    def columns(self, index: Ints) -> Floats:
        return self.dosages(index, self.means[index])

    def dosages(self, index: Ints, missing: Floats | float = np.nan) -> Floats:
        """As `columns`, with `missing` for the missing calls: one value, or one for each column."""
        out = np.empty((len(index), self.shape[0]))
        values = np.tile(_COPIES, (len(index), 1))
        values[:, _MISSING] = missing
        samples = read_only(self.sample_index, np.intp)

        def fill(start: int, stop: int) -> None:
            for calls, rows, places in self._runs(index[start:stop]):
                decode(calls, rows, samples, values[start:stop], out[start:stop], places)

        split_range(fill, len(index), 4 * out.size)
        return out

    def pass_on_counts(self, part: "GenotypeDesign", variants: Any) -> None:
        """Spare a design on some of these `variants` the pass that counts, where it can be."""
        if "counts" in vars(self) and np.array_equal(part.sample_index, self.sample_index):
            part.counts = self.counts[variants]

    def _sums(self, vectors: Floats, values: Floats, powers: Ints) -> Floats:
        """Σ vector·value for each variant, where a vector's `values` are those of the four codes.

        A missing call has the value of the variant's mean to the vector's power, or none for 0.
        """
        out = np.empty((len(vectors), self.shape[1]))
        means = self.means if powers.any() else np.zeros(self.shape[1])
        runs = list(self._runs(np.arange(self.shape[1])))

        def sum_batch(batch: slice) -> None:
            lanes = in_lanes(self._on_stored_samples(vectors[batch])), in_lanes(values[batch])
            power = powers[batch, None]

            def sum_run(run: tuple[Bytes, Ints, Ints]) -> None:
                calls, rows, places = run
                sums, missed = sum_calls(calls, rows, *lanes)[:, : len(power)]
                mean = means[places]
                out[batch, places] = sums + missed * np.choose(power, [0.0, mean, mean**2])

            parallel_map(sum_run, runs)

        for start in range(0, len(vectors), _VECTORS_AT_ONCE):
            sum_batch(slice(start, start + _VECTORS_AT_ONCE))
        return out

    def _on_stored_samples(self, vectors: Floats) -> Floats:
        """Vectors over all that a variant's bytes hold, in whole words; 0 where not in use."""
        stored = 4 * self.sources[0].shape[1]
        stored += -stored % SAMPLES_PER_WORD
        return np.array([np.bincount(self.sample_index, vector, stored) for vector in vectors])

    def _runs(self, index: Ints) -> Iterator[tuple[Bytes, Ints, Ints]]:
        """Columns in even shares for the threads: their source, its rows, and places in `index`."""
        variants, first, threads = self.variant_index[index], 0, available_threads()
        for source in self.sources:
            places = np.flatnonzero((variants >= first) & (variants < first + source.shape[0]))
            if len(places):
                calls = read_only(source.calls if isinstance(source, BedFile) else source)
                shares = -(-len(places) // _MOST_VARIANTS)
                shares = min(shares + -shares % threads, -(-len(places) // _LEAST_VARIANTS))
                for share in np.array_split(places, shares):
                    yield calls, read_only(variants[share] - first, np.intp), share
            first += source.shape[0]
