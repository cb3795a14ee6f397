"""adelie on its own genotype format. Converting to it is not timed."""

import tempfile
from pathlib import Path

import adelie as ad
import numpy as np

from benchmarks.peers.lasso import THREADS


def _converted(calls):
    with tempfile.TemporaryDirectory() as folder:
        stored = ad.io.snp_unphased(str(Path(folder) / "calls.snpdat"))
        stored.write(calls, "mean", n_threads=THREADS)
        stored.read()
    return ad.matrix.snp_unphased(stored, n_threads=THREADS)


def adelie_pass(calls, y):
    X, weights, out = _converted(calls), np.ones(len(y)), np.empty(calls.shape[1])

    def call():
        X.mul(y, weights, out)
        return out.tolist()

    return call


def adelie_path(calls, y, alphas):
    X = _converted(calls)

    def call():
        state = ad.grpnet(
            X, ad.glm.gaussian(y), lmda_path=np.array(alphas),
            early_exit=False, progress_bar=False, n_threads=THREADS,
        )  # fmt: skip
        return state.betas

    return call
