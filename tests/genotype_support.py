"""PLINK filesets written by bed-reader, and plink1.9 as an oracle."""

import shutil
import subprocess
from pathlib import Path

import bed_reader
import numpy as np
import pytest


def random_calls(n, p, missing=0.0, seed=0):
    rng = np.random.default_rng(seed)
    calls = rng.binomial(2, rng.uniform(0.1, 0.9, p), (n, p)).astype(float)
    calls[rng.random((n, p)) < missing] = np.nan
    return calls


def imputed(calls):
    called = np.count_nonzero(~np.isnan(calls), axis=0)
    return np.where(np.isnan(calls), np.nansum(calls, axis=0) / np.maximum(called, 1), calls)


def write_plink(prefix, calls, **properties):
    """Write counts of A1, with NaN for a missing call. Returns the .bed file."""
    n, p = calls.shape
    defaults = {
        "fid": [f"f{i}" for i in range(n)],
        "iid": [f"s{i}" for i in range(n)],
        "sid": [f"rs{j}" for j in range(p)],
        "chromosome": ["1"] * p,
        "bp_position": 100 * np.arange(1, p + 1),
        "allele_1": ["A"] * p,
        "allele_2": ["G"] * p,
    }
    bed = Path(f"{prefix}.bed")
    bed_reader.to_bed(bed, np.array(calls, dtype=float), defaults | properties, num_threads=1)
    return bed


def plink(bed, out, *arguments):
    if not shutil.which("plink1.9"):
        pytest.skip("plink1.9 is not installed")
    options = ["--keep-allele-order", "--allow-no-sex", "--memory", 128, "--threads", 1]
    command = ["plink1.9", "--bfile", str(bed)[:-4], "--out", out, *options, *arguments]
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


def plink_table(path):
    return np.genfromtxt(path, names=True, dtype=None, encoding="utf-8")
