"""Speed of the Lasso and of the default selection, beside the peers."""

import os
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

from benchmarks.harness import Peers, Table, has_r, measure, ratio, seconds
from benchmarks.scenarios import WORKLOADS, real_table, sparse_workload, workload
from threshlasso import Lasso, LassoCV, ThresholdedLasso, estimate_noise, lasso_path
from threshlasso.experiments.simulate import chain_design, sparse_coefficients

SEED = int(os.environ.get("THRESHLASSO_SEED", "1"))
# On the larger paths scikit-learn and skglm take minutes, many times as long as the others.
PATH_PEERS = {"small": ["scikit_learn", "celer", "skglm"], "medium": ["celer"]}


def worst_gap(X, y, alphas, coefs, weights=None):
    """The largest duality gap, as a share of the null objective: one yardstick for everyone."""
    coefs = sparse.csr_array(coefs if sparse.issparse(coefs) else np.asarray(coefs))
    shares = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    used = np.unique(coefs.indices)
    residuals = y - (X[:, used] @ coefs[:, used].toarray().astype(float).T).T
    residuals -= (residuals @ shares)[:, None]
    y = y - y @ shares
    steepest = np.abs(X.T @ (residuals * shares).T).max(axis=0)
    duals = residuals * np.minimum(1, alphas / steepest)[:, None]
    primal = residuals**2 @ shares / 2 + alphas * np.abs(coefs).sum(axis=1)
    return np.max(primal - (y**2 - (y - duals) ** 2) @ shares / 2) / (y**2 @ shares / 2)


def one_alpha_of(X):
    return 0.69 * np.sqrt(2 * np.log(X.shape[1]) / X.shape[0])


def with_r(*names):
    return list(names) if has_r() else []


def lasso_table(title):
    return Table(title, "problem", "solver", "seconds", "first call", "gap", "our lead")


def race(table, label, X, y, alphas, peers, loose=(), both_orders=True):
    """Our time on X as it is and row-major, and each peer's."""

    def ours(X):
        if len(alphas) == 1:
            return measure(lambda: [Lasso(alphas[0]).fit(X, y).coef_])
        return measure(lambda: lasso_path(X, y, alphas=alphas).coefs)

    def row(solver, timing, lead=""):
        gap = worst_gap(X, y, alphas, timing.result)
        table.row(label, solver, seconds(timing), f"{timing.first:.3g}", f"{gap:.0e}", lead)

    row("**threshlasso**", ours_timing := ours(X))
    if both_orders:
        row("**threshlasso**, row-major", ours(X.tocsr() if sparse.issparse(X) else X.copy("C")))
    with Peers(X=X, y=y) as running:
        for peer in peers:
            timing = running.run(f"lasso.{peer}", alphas=alphas)
            row(peer.replace("_", "-"), timing, ratio(timing, ours_timing))
        for peer in loose:
            timing = running.run(f"lasso.{peer}", alphas=alphas, tight=False)
            row(f"{peer}, default tolerance", timing, ratio(timing, ours_timing))


def one_alpha(names=WORKLOADS):
    table = lasso_table("One alpha")
    for name in names:
        X, y = workload(name, SEED)
        table.row(name, "one pass, `y @ X`", seconds(measure(partial(np.dot, y, X))), "", "", "")
        peers = ["scikit_learn", "celer", "skglm", "adelie", *with_r("glmnet")]
        race(table, name, X, y, np.array([one_alpha_of(X)]), peers)


def path(names=WORKLOADS):
    table = lasso_table("The path")
    for name in names:
        X, y = workload(name, SEED)
        alphas = lasso_path(X, y, alphas=1).alphas * np.geomspace(1, 0.01, 100)
        loose = ["adelie", *with_r("glmnet")]
        race(table, name, X, y, alphas, PATH_PEERS.get(name, []) + loose, loose)


def tall():
    table, rng = lasso_table("The path, with more rows than columns"), np.random.default_rng(SEED)
    for n, p in (2000, 1000), (10_000, 200), (100_000, 30):
        X = chain_design(n, p, 0.5, rng)
        y = X @ sparse_coefficients(p, np.ones(12), rng) + rng.standard_normal(n)
        peers = ["scikit_learn", "adelie", *with_r("glmnet")]
        race(table, f"{n:,} × {p:,}", X, y, lasso_path(X, y).alphas, peers, both_orders=False)


def sparse_input():
    table = lasso_table("Sparse X, 20,000 × 1,000,000 at 0.1%")
    X, y = sparse_workload(seed=SEED)
    alphas = lasso_path(X, y, alphas=30, eps=1 / 25).alphas
    peers = ["scikit_learn", "celer", "skglm"]
    race(table, "alpha_max / 25", X, y, alphas[-1:], peers)
    race(table, "30 alphas down to it", X, y, alphas, ["skglm", "celer"], both_orders=False)


def selection(names=WORKLOADS):
    headings = "default", "row-major", "abess", "lead", "LassoCV", "cv.glmnet", "leads"
    table = Table("The whole selection", "problem", *headings)
    for name in names:
        X, y = workload(name, SEED)
        default = measure(partial(ThresholdedLasso().fit, X, y))
        row_major = measure(partial(ThresholdedLasso().fit, X.copy("C"), y))
        validated = measure(partial(LassoCV(cv=10, standardize=True).fit, X, y), long=3)
        with Peers(X=X, y=y) as peers:
            abess = peers.run("lasso.abess")
            in_r = ["", ""]
            if has_r():
                glmnet = peers.run("lasso.cv_glmnet")
                in_r = [seconds(glmnet), f"{ratio(glmnet, default)}, {ratio(glmnet, validated)}"]
        ours = seconds(default), seconds(row_major)
        table.row(name, *ours, seconds(abess), ratio(abess, default), seconds(validated), *in_r)


def other_inputs():
    """Shapes and kinds of input that nothing was tuned on, against the faster of two peers."""
    rng = np.random.default_rng(SEED)

    def simulated(n, p, rho):
        X = chain_design(n, p, rho, rng)
        return X, X @ sparse_coefficients(p, np.ones(12), rng) + rng.standard_normal(n)

    wide = simulated(600, 30_000, 0.4)
    cases = {
        "50 × 300": (*simulated(50, 300, 0.4), None),
        "10,000 × 200": (*simulated(10_000, 200, 0.4), None),
        "500 × 10,000, ρ 0.99": (*simulated(500, 10_000, 0.99), None),
        "600 × 30,000, float32": (wide[0].astype(np.float32), wide[1], None),
        "600 × 30,000, weights": (*wide, rng.uniform(0.2, 2, 600)),
    }
    for name in "riboflavin", "rat_eye_full", "gasoline":
        if (real := real_table(name)) is not None:
            cases[name] = (
                np.asfortranarray(real[:, 1:].to_numpy(), float),
                real[:, 0].to_numpy(),
                None,
            )

    headings = "Lasso", "fastest peer", "its seconds", "lead", "default", "abess", "lead"
    table = Table("Other inputs, at alpha_max / 20", "input", *headings)
    for label, (X, y, weights) in cases.items():
        alphas = lasso_path(X, y, alphas=1, sample_weight=weights).alphas / 20
        lasso = measure(partial(Lasso(alphas[0]).fit, X, y, weights), 0.5)
        default = measure(partial(ThresholdedLasso().fit, X, y, weights), 0.5)
        with Peers(X=X, y=y, **({} if weights is None else {"weights": weights})) as peers:
            rivals = {p: peers.run(f"lasso.{p}", alphas=alphas) for p in ("scikit_learn", "adelie")}
            abess = peers.run("lasso.abess")
        name, best = min(rivals.items(), key=lambda rival: rival[1].seconds)
        peer = name.replace("_", "-"), seconds(best), ratio(best, lasso)
        table.row(
            label, seconds(lasso), *peer, seconds(default), seconds(abess), ratio(abess, default)
        )


def other_calls():
    X, y = workload("medium", SEED)
    names, plain = [f"gene{j}" for j in range(X.shape[1])], ThresholdedLasso()
    calls = {
        "pandas frame": partial(plain.fit, pd.DataFrame(X, columns=names), y),
        "Polars frame": partial(plain.fit, pl.DataFrame(X, schema=names), y),
        "ten covariates": partial(ThresholdedLasso(unpenalized=range(10)).fit, X, y),
        "alpha and threshold given": partial(ThresholdedLasso(one_alpha_of(X), 0.14).fit, X, y),
        'threshold="published"': partial(ThresholdedLasso(threshold="published").fit, X, y),
        'threshold="cv"': partial(ThresholdedLasso(threshold="cv").fit, X, y),
        "predict": partial(ThresholdedLasso().fit(X, y).predict, X),
    }
    for method in "refit", "scaled_lasso", "refitted_cv":
        calls[f'estimate_noise, "{method}"'] = partial(estimate_noise, X, y, method)
    baseline = measure(partial(plain.fit, X, y))
    table = Table("Other calls, on the medium workload", "call", "seconds", "in default fits")
    for label, call in calls.items():
        timing = measure(call, 0.5)
        table.row(label, seconds(timing), ratio(timing, baseline))


def footprint():
    """Memory, growth with size, and the cost of compiling."""
    headings = "seconds", "peak memory beside X, MB", "share of X"
    table = Table("The default fit as X grows", "shape", *headings)
    rng = np.random.default_rng(SEED)
    for n, p in (2000, 10_000), (2000, 100_000), (20_000, 10_000):
        X = chain_design(n, p, 0.8, rng)
        y = X @ sparse_coefficients(p, 0.3 + np.abs(rng.normal(size=50)) / 2, rng) + rng.normal(
            size=n
        )
        timing = measure(partial(ThresholdedLasso().fit, X, y))
        tracemalloc.start()
        ThresholdedLasso().fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        table.row(f"{n:,} × {p:,}", seconds(timing), round(peak / 1e6), f"{peak / X.nbytes:.0%}")

    program = (
        "import time, numpy as np; from threshlasso import ThresholdedLasso\n"
        "X = np.random.default_rng(0).normal(size=(200, 1000)); started = time.perf_counter()\n"
        "ThresholdedLasso().fit(X, X[:, 0] + X[::-1, 1]); print(time.perf_counter() - started)"
    )
    table = Table("The first fit of a process", "process", "seconds")
    with tempfile.TemporaryDirectory() as cache:
        for label in "the first ever, which compiles", "a later one":
            environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
            printed = subprocess.check_output([sys.executable, "-c", program], env=environment)
            table.row(label, f"{float(printed):.2f}")


PARTS = {
    "one": one_alpha,
    "path": path,
    "tall": tall,
    "selection": selection,
    "sparse": sparse_input,
    "inputs": other_inputs,
    "calls": other_calls,
    "footprint": footprint,
}
