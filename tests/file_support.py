"""A small study, ways to write it, and the command line in this process."""

import csv
import io
import sys
from typing import NamedTuple

import numpy as np

from threshlasso.cli.main import main

GENES = [f"g{j}" for j in range(12)]


class Study(NamedTuple):
    """y = 1 + 2·g3 − 1.5·g7 + 0.05·age + (sex is M) + noise."""

    ids: list
    y: np.ndarray
    age: np.ndarray
    sex: list
    X: np.ndarray

    @property
    def table(self):
        cells = zip(self.ids, self.y.tolist(), self.X.tolist(), strict=True)
        return [["sample", "y", *GENES], *([i, y, *row] for i, y, row in cells)]

    @property
    def expression(self):
        """Genes in rows."""
        rows = zip(GENES, self.X.T.tolist(), strict=True)
        return [["gene", *self.ids], *([gene, *row] for gene, row in rows)]

    @property
    def sheet(self):
        cells = zip(self.ids, self.y.tolist(), self.age.tolist(), self.sex, strict=True)
        return [["sample", "y", "age", "sex"], *map(list, cells)]

    @property
    def covariates(self):
        return np.column_stack([self.age, [sex == "M" for sex in self.sex]])


def study(n=60, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(5, 1, (n, len(GENES))).round(4)
    age, male = rng.integers(20, 70, n), rng.random(n) < 0.5
    y = 1 + 2 * X[:, 3] - 1.5 * X[:, 7] + 0.05 * age + male + rng.normal(0, 0.3, n)
    return Study([f"{i:03}" for i in range(n)], y.round(4), age, ["FM"[int(m)] for m in male], X)


def as_text(rows, separator=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n", **options).writerows(rows)
    return text.getvalue()


def write(path, rows, separator=","):
    path.write_text(as_text(rows, separator), encoding="utf-8")
    return path


class Run(NamedTuple):
    code: int
    out: str
    err: str


def run_command(*arguments):
    """Run `threshlasso ARGUMENTS`. An exception that would be a traceback fails the test."""
    saved = sys.argv, sys.stdout, sys.stderr
    out, err = io.StringIO(), io.StringIO()
    sys.argv, sys.stdout, sys.stderr = ["threshlasso", *map(str, arguments)], out, err
    try:
        main()
        code = 0
    except SystemExit as stop:
        code = stop.code or 0
    finally:
        sys.argv, sys.stdout, sys.stderr = saved
    if isinstance(code, str):
        return Run(1, out.getvalue(), f"{err.getvalue()}{code}\n")
    return Run(code, out.getvalue(), err.getvalue())
