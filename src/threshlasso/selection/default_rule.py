"""The default rule: no sigma and nothing to tune. docs/methods.md explains each step."""

import numpy as np

from threshlasso.design.problem import Problem
from threshlasso.design.tasks import Task
from threshlasso.selection.choice import Choice
from threshlasso.selection.criteria import FALSE_DISCOVERY_RATE, StepUpCriterion
from threshlasso.selection.neighbourhood import Model, Pool
from threshlasso.selection.tails import needs_retest, saddlepoint_level
from threshlasso.selection.walk import walk


def default_rule(
    problem: Problem, alpha: float | None = None, sigma: float | None = None
) -> Task[Choice]:
    """Select from a scaled problem. Given `alpha`, start from that one Lasso fit."""
    criterion = StepUpCriterion.of(problem, sigma)
    path = yield from walk(problem, criterion.scores, alpha)
    pool = Pool(problem, path.candidates)
    model = pool.model(pool.places(path.winner.best))
    if model.rss > criterion.exact_rss:
        model = _drop_likely_noise(_retest(_repair(model, criterion), criterion), criterion)
    return Choice(
        "Thresholded Lasso, default rule",
        pool.index[model.members],
        pool,
        [stop.solution for stop in path.stops],
        alpha=path.winner.solution.alpha,
        sigma=sigma,
        criterion=path.curve,
        criterion_name="penalised log RSS",
    )


def _repair(m: Model, c: StepUpCriterion) -> Model:
    for _ in range(200):
        k = m.size
        if k:
            j = int(m.losses.argmin())
            if m.losses[j] / c.variance(m.rss, k) < c.cutoff(c.level(k), k) ** 2:
                m = m.without(j)
                continue
            e = m.exchanges()
            j, q = divmod(int(e.argmin()), e.shape[1])
            if e[j, q] < m.rss * (1 - 1 / (c.dof - k)):
                m = m.exchanged(j, q)
                continue
        if k < c.most:
            q = int(m.gains.argmax())
            needed = c.cutoff(FALSE_DISCOVERY_RATE / (c.p - k), k + 1) ** 2
            if m.gains[q] / c.variance(m.rss - m.gains[q], k + 1) > needed:
                m = m.plus(q)
                continue
        break
    return m


def _retest(m: Model, c: StepUpCriterion) -> Model:
    while m.size:
        t = np.sqrt(m.losses / c.variance(m.rss, m.size))
        levels = np.zeros(m.size)
        for j in np.flatnonzero(needs_retest(m.columns, m.residual, t)):
            own = m.inverse[j] @ m.columns / m.inverse[j, j]
            levels[j] = saddlepoint_level(own, m.residual + m.coef[j] * own)
        if levels.max() <= c.level(m.size):
            break
        m = m.without(int(levels.argmax()))
    return m


def _drop_likely_noise(m: Model, c: StepUpCriterion) -> Model:
    while m.size > 1:
        d = c.dof - m.size
        z = np.sort(np.sqrt((d - 0.5) * np.log1p(m.losses / c.variance(m.rss, m.size) / d)))
        signal = np.exp(-0.5 * (z[0] - z[1:]) ** 2).sum() + 0.25
        if 2 * (c.p - m.size) * np.exp(-0.5 * z[0] ** 2) <= signal:
            break
        m = m.without(int(m.losses.argmin()))
    return m
