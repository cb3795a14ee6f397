"""The published simulation studies, each as a few panels of curves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from threshlasso._threads import parallel_map
from threshlasso._typing import Floats
from threshlasso.experiments import trials
from threshlasso.experiments.penalty_range import correct_selection_rate
from threshlasso.progress import progress

THRESHOLDED, LASSO, BEST_LASSO = "Thresholded Lasso", "Lasso", "Best point of the Lasso path"
_SHARE = "share of runs"
_BISECTIONS = 7


@dataclass(frozen=True)
class Curve:
    label: str
    values: Sequence[float]  # NaN where there is none
    simulated: bool = True  # or else a formula or a published figure


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    y_label: str
    x: Sequence[float]
    curves: Sequence[Curve]
    log_x: bool = False
    log_y: bool = False


@dataclass(frozen=True)
class Study:
    title: str
    repeats: int  # for each point
    panels: Sequence[Panel]


@dataclass(frozen=True)
class Simulation:
    """Repeats a trial. Every method and setting gets the same seeds, whatever the threads."""

    repeats: int
    seed: int = 0

    def at(self, trial: Callable[..., Any], *settings: int) -> Floats:
        """A row for each run."""

        def one(repeat: int) -> Any:
            return trial(*settings, rng=np.random.default_rng([self.seed, repeat]))

        return np.array(parallel_map(one, range(self.repeats)), dtype=np.float64)

    def along(
        self, trial: Callable[..., Any], x: Sequence[int], average: Callable[..., Any] = np.mean
    ) -> Any:
        """The trial's average result at each x: a list, or one for each number that it returns."""
        averages = []
        with progress("Simulating", len(x)) as advance:
            for value in x:
                averages.append(average(self.at(trial, value), axis=0))
                advance()
        return np.transpose(averages).tolist()


def recovery(simulation: Simulation) -> Study:
    labels = THRESHOLDED, BEST_LASSO, "Default rule, σ unknown"
    grids = {
        (256, 8): [30, 45, 60, 80, 100, 120, 160, 200],
        (256, 64): [140, 170, 200, 240, 280, 340, 500, 650, 800],
        (1024, 32): [160, 200, 240, 300, 400, 500, 600, 700],
    }
    panels = []
    for (p, s), sizes in grids.items():
        shares = simulation.along(partial(trials.signs_by_each, p=p, s=s), sizes)
        curves = list(map(Curve, labels, shares))
        panels.append(Panel(f"p = {p}, s = {s}", "n", _SHARE, sizes, curves))
    return Study("Recovery of every sign", simulation.repeats, panels)


def sample_size(simulation: Simulation) -> Study:
    p, sizes = 512, [4, 8, 16, 32, 64]
    methods = {THRESHOLDED: trials.signs_by_threshold, BEST_LASSO: trials.signs_by_lasso}
    curves = []
    with progress("Simulating", len(sizes) * len(methods)) as advance:
        for label, trial in methods.items():
            needed = []
            for s in sizes:
                needed.append(_samples_for_half(simulation, trial, p, s))
                advance()
            curves.append(Curve(label, needed))
    curves.append(Curve("2s·log(p − s)", [round(2 * s * np.log(p - s)) for s in sizes], False))
    panel = Panel(f"p = {p}", "s", "n", sizes, curves)
    return Study("Samples at which half the runs recover every sign", simulation.repeats, [panel])


def _samples_for_half(simulation: Simulation, trial: Callable[..., bool], p: int, s: int) -> int:
    low, high = 2.0 * s, 32.0 * s
    for _ in range(_BISECTIONS):
        middle = np.sqrt(low * high)
        enough = simulation.at(trial, round(middle), p, s).mean() >= 0.5
        low, high = (low, middle) if enough else (middle, high)
    return round(np.sqrt(low * high))


def oracle(simulation: Simulation) -> Study:
    sizes, small = [5, 10, 20, 30, 40, 50, 60], [0, 50, 100, 200, 400]
    ratios = list(map(Curve, (THRESHOLDED, LASSO), simulation.along(trials.oracle_ratios, sizes)))
    bound, *rest = simulation.along(trials.below_the_noise, small)
    curves = list(map(Curve, 2 * (THRESHOLDED, LASSO), rest))
    counts, weak = [*curves[:2], Curve("2s₀", bound, False)], "coefficients of λσ/4"
    panels = [
        Panel("Large coefficients only", "s", "mean ρ²", sizes, ratios, log_y=True),
        Panel("10 large, the rest small: loss", weak, "mean ρ²", small, curves[2:], log_y=True),
        Panel("10 large, the rest small: size", weak, "mean variables selected", small, counts),
    ]
    return Study("Loss against the ideal risk, n = 400, p = 2000", simulation.repeats, panels)


def gauss_dantzig(simulation: Simulation) -> Study:
    draws = [1, 3, 10, 30, 100]
    simulation = replace(simulation, repeats=5 * simulation.repeats)  # the loss varies widely

    def average(runs: Floats, axis: int) -> tuple[Any, Any]:
        return np.median(runs[:, 0], axis), np.mean(runs[:, 1], axis)

    ratio, false = simulation.along(trials.gauss_dantzig, draws, average)
    panels = [
        Panel(
            title,
            "noise draws behind the bound",
            y_label,
            draws,
            [Curve("Gauss-Dantzig", values), Curve("Published", [published] * len(draws), False)],
            log_x=True,
        )
        for title, y_label, values, published in (
            ("Loss", "median ρ²", ratio, 2.43),
            ("False positives", "mean count", false, 3.2),
        )
    ]
    return Study("Gauss-Dantzig, n = 72, p = 256, s = 8", simulation.repeats, panels)


def basis_pursuit(simulation: Simulation) -> Study:
    p, multiples = 256, [2, 2.5, 3, 3.5, 4, 4.5, 5, 6]
    curves = []
    for s in (8, 16, 32):
        trial, sizes = partial(trials.pursuit_recovers, p=p, s=s), [int(m * s) for m in multiples]
        curves.append(Curve(f"s = {s}", simulation.along(trial, sizes)))
    panel = Panel(f"p = {p}", "n / s", _SHARE, multiples, curves)
    return Study("Exact recovery by basis pursuit, without noise", simulation.repeats, [panel])


def penalty_range(simulation: Simulation) -> Study:
    lows, repeats = [0, 0.5, 1, 1.5, 2, 2.5, 3, 4], 100 * simulation.repeats
    rate = partial(correct_selection_rate, repeats=repeats, seed=simulation.seed)
    published = {0: 0.55, 0.5: 0.55, 1: 0.55, 2: 0.75}
    curves = [
        Curve("Adaptive, from κ to log n", [rate(low) for low in lows]),
        Curve("Fixed at κ", [rate(low, low) for low in lows]),
        Curve("Published", [published.get(low, np.nan) for low in lows], False),
    ]
    panel = Panel("n = 404, p = 20, pure noise", "penalty κ", _SHARE, lows, curves)
    return Study("Correct selection against the penalty range", repeats, [panel])


STUDIES = {
    study.__name__.replace("_", "-"): study
    for study in (recovery, sample_size, oracle, gauss_dantzig, basis_pursuit, penalty_range)
}
