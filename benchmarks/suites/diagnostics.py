"""The diagnostics and the planner, each beside the plain way of computing the same thing."""

import subprocess
import sys
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl
from scipy.optimize import minimize

from benchmarks.harness import Table, measure, ratio, seconds
from threshlasso import ThresholdedLasso, plan_study, theory
from threshlasso.experiments.simulate import chain_design, sparse_coefficients


def design(n, p):
    return chain_design(n, p, 0.5, np.random.default_rng([n, p]))


def plain_coherence(X):
    correlation = np.corrcoef(X.T)
    np.fill_diagonal(correlation, 0)
    return np.abs(correlation).max()


def plain_isometry(X, m):
    gram = np.corrcoef(X.T)
    subsets = combinations(range(len(gram)), m)
    return max(np.abs(np.linalg.eigvalsh(gram[np.ix_(J, J)]) - 1).max() for J in subsets)


def plain_restricted(X):
    """1/K(1, 3): a convex program for each column, in the signed parts of the rest."""
    gram, least = np.corrcoef(X.T), np.inf
    for own in np.eye(len(gram)):
        rest = np.eye(len(gram))[own == 0]
        signed = np.vstack([rest, -rest])

        def objective(parts, own=own, signed=signed):
            v = own + parts @ signed
            return v @ gram @ v, 2 * signed @ gram @ v

        budget = {"type": "ineq", "fun": lambda x: 3 - x.sum(), "jac": lambda x: -np.ones(len(x))}
        start, bounds = np.zeros(len(signed)), [(0, None)] * len(signed)
        fit = minimize(objective, start, jac=True, bounds=bounds, constraints=budget, tol=1e-12)
        least = min(least, fit.fun)
    return np.sqrt(least)


def plain_irrepresentable(X, support):
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    pulls = (
        np.linalg.solve(Z[:, support].T @ Z[:, support], np.ones(len(support)))
        @ Z[:, support].T
        @ Z
    )
    return np.abs(np.delete(pulls, support)).max()


def plain_power(n, p, s, effect, repeats):
    rng, found = np.random.default_rng(0), []
    for _ in range(repeats):
        X, coef = chain_design(n, p, 0.0, rng), sparse_coefficients(p, np.full(s, effect), rng)
        model = ThresholdedLasso().fit(X, X @ coef + rng.standard_normal(n))
        found.append(model.get_support()[coef != 0].mean())
    return np.mean(found)


def baselines():
    table = Table(
        "Beside a baseline", "Function", "Size", "Answer", "Seconds", "Baseline", "Its answer",
        "Its seconds", "Baseline ÷ ours",
    )  # fmt: skip
    small, wide, support = design(100, 30), design(500, 10_000), np.arange(0, 10_000, 500)
    rows = [
        ("coherence", "500 × 10,000", "`numpy.corrcoef`",
         lambda: theory.coherence(wide).upper, lambda: plain_coherence(wide)),
        ("sparse_eigenvalues`, `restricted_isometry", "100 × 30, m 4", "a loop over the subsets",
         lambda: theory.restricted_isometry(small, 4).upper, lambda: plain_isometry(small, 4)),
        ("restricted_eigenvalue", "100 × 30, s 1", "SciPy's SLSQP",
         lambda: theory.restricted_eigenvalue(small, 1).upper, lambda: plain_restricted(small)),
        ("irrepresentable", "500 × 10,000, s 20", "the formula in NumPy",
         lambda: theory.irrepresentable(wide, support, np.ones(20)).value,
         lambda: plain_irrepresentable(wide, support)),
        ("plan_study", "200 × 5,000, s 8, 100 studies", "a loop of fits",
         lambda: plan_study(p=5000, s=8, effect=0.4, n=200).outcomes[0].power,
         lambda: plain_power(200, 5000, 8, 0.4, 100)),
    ]  # fmt: skip
    for name, size, baseline, *calls in rows:
        ours, plain = (measure(call, 0.5) for call in calls)
        table.row(
            f"`{name}`", size, f"{ours.result:.4f}", seconds(ours), baseline,
            f"{plain.result:.4f}", seconds(plain), ratio(plain, ours),
        )  # fmt: skip


def whole_jobs():
    table = Table("Whole jobs, which have no peer", "Job", "Size", "Seconds")
    X, medium = design(200, 1000), design(1000, 20_000)
    coef = sparse_coefficients(1000, np.ones(5), np.random.default_rng(0))
    with tempfile.TemporaryDirectory() as folder:
        pl.DataFrame(X).write_csv(path := Path(folder) / "design.csv")

        def command(*arguments):
            line = [sys.executable, "-m", "threshlasso", *arguments]
            return lambda: subprocess.run(line, check=True, capture_output=True)

        jobs = [
            ("loss_ratio`, with `ideal_risk` and `loss_split", "p 1,000",
             lambda: theory.loss_ratio(0.9 * coef, coef, 200, 1.0)),
            ("essential_sparsity`, with `detection_limit", "p 1,000",
             lambda: theory.essential_sparsity(coef, 200, 1.0)),
            ("guarantees", "200 × 1,000, s 5", lambda: theory.guarantees(X, coef, 1.0)),
            ("diagnose", "200 × 1,000", lambda: theory.diagnose(X)),
            ("diagnose", "1,000 × 20,000", lambda: theory.diagnose(medium)),
            ("threshlasso diagnose", "200 × 1,000, from CSV", command("diagnose", path)),
            ("threshlasso plan", "p 1,000, s 10, effect 0.4",
             command("plan", "-p", "1000", "-s", "10", "--effect", "0.4")),
        ]  # fmt: skip
        for name, size, call in jobs:
            table.row(f"`{name}`", size, seconds(measure(call, 0.5, long=2)))


PARTS = {part.__name__: part for part in (baselines, whole_jobs)}
