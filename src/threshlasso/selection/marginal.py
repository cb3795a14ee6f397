"""Each column tested on its own, as in a genome-wide association scan."""

import numpy as np
from scipy import special

from threshlasso._typing import Floats
from threshlasso.design.problem import Problem


def marginal_significance(problem: Problem) -> Floats:
    """−log10 p of each column's t test, given the unpenalised columns; NaN where there is none."""
    dof, variance = problem.dof - 1, problem.y @ problem.y / problem.n
    tested = (problem.norms > 0) & (dof > 0) & (variance > 0)
    explained = (problem.correlation[tested] / problem.norms[tested]) ** 2 / variance
    unexplained = np.maximum(1 - explained, np.finfo(float).eps)
    levels = special.betainc(dof / 2, 0.5, unexplained)
    # Where the level underflows, the first term of its series is exact enough to plot.
    tiny = levels < 1e-300
    logs = np.log(np.where(tiny, 1.0, levels))
    if tiny.any():
        logs[tiny] = dof / 2 * np.log(unexplained[tiny]) - np.log(explained[tiny]) / 2
        logs[tiny] -= np.log(dof / 2) + special.betaln(dof / 2, 0.5)
    significance = np.full(problem.p, np.nan)
    significance[tested] = -logs / np.log(10)
    return significance
