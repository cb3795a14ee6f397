"""Peers for basis pursuit and best subsets."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.peers.timing import Timing

LEAPS = """
arguments <- commandArgs(TRUE)
table <- as.matrix(read.table(arguments[1]))
size <- as.integer(arguments[2])
library(leaps)
time <- system.time(fit <- regsubsets(table[, -1], table[, 1], nvmax = size, really.big = TRUE))
cat(time[["elapsed"]], summary(fit)$which[size, -1] + 0)
"""


def spgl1(X, y, bound, tol):
    from spgl1 import spgl1

    settings = {"iter_lim": 100_000, "opt_tol": tol, "bp_tol": tol, "ls_tol": tol}
    scale = len(y) ** -0.5  # it prefers columns of length 1
    X, y, bound = scale * X, scale * y, scale * bound
    return lambda: spgl1(X, y, sigma=bound, **settings)[0]


def abess(X, y, size):
    from abess import LinearRegression

    return lambda: LinearRegression(support_size=[size], thread=2).fit(X, y).coef_


def leaps(X, y, size):
    """R times itself, and marks the subset with ones."""

    def call():
        with tempfile.TemporaryDirectory() as folder:
            np.savetxt(table := Path(folder) / "table", np.column_stack([y, X]))
            command = [os.environ["RSCRIPT"], "-e", LEAPS, table, str(size)]
            seconds, *marks = map(float, subprocess.check_output(command).split())
        return Timing(seconds, seconds, np.array(marks))

    return call
