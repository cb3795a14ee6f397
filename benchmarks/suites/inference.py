"""How sure: error rates, coverage and power, stand-in groups, real data, and speed."""

from functools import partial

import numpy as np
from scipy import stats
from sklearn.linear_model import lasso_path

from benchmarks.harness import Table, measure, ratio, seconds
from benchmarks.scenarios import Scenario, draw, real_table, workload
from threshlasso import ThresholdedLasso

LEVEL = 0.05
KNOCKOFFS = "P10.F P33.F P46.I P47.V P50.V P54.M P76.V P84.V P88.S P90.M"
STUDIES = {
    **{f"ρ {rho}": Scenario(200, 300, 5, rho=rho, snr=2) for rho in (0.9, 0.95, 0.99, 0.5)},
    "ρ 0.9, p = 2,000, SNR 5": Scenario(200, 2000, 5, rho=0.9, snr=5),
    "ρ 0.5, t₃ noise": Scenario(200, 300, 5, rho=0.5, snr=2, heavy_tails=True),
    "riboflavin columns": Scenario(71, 4088, 3, design="riboflavin", snr=5),
    "no effects, ρ 0.5": Scenario(200, 300, 0, rho=0.5),
}


def group_of(variable):
    return {column.index for column in (variable, *variable.twins, *variable.stand_ins)}


def validity(repeats=200):
    headings = "family-wise error", "all intervals cover", "power", "refit's own t tests: error"
    table = Table("Error, coverage and power", "design", *headings)
    for name, study in STUDIES.items():
        if study.is_real and real_table(study.design) is None:
            continue
        figures = []
        for seed in range(repeats):
            X, y, coef, _ = study.draw(np.random.default_rng([5, seed]))
            model = ThresholdedLasso().fit(X, y)
            inference = model.inference(X, y, level=LEVEL, half_samples=20, folds=2)
            reported = inference.selected + inference.others
            found = coef[[e.index for e in reported if e.p_value <= LEVEL]]
            covered = all(e.low <= coef[e.index] <= e.high for e in reported)
            cutoff = stats.norm.isf(LEVEL / 2 / study.p)
            naive = any(v.strength > cutoff and not coef[v.index] for v in model.result_.selected)
            figures.append(
                (not found.all(), covered, np.count_nonzero(found) / (study.s or 1), naive)
            )
        table.row(name, *(f"{mean:.2f}" for mean in np.mean(figures, axis=0)))


def tails(repeats=200):
    """Under the null, with so few columns that nothing is split, where the tests are tightest."""
    rng = np.random.default_rng(0)
    noises = {
        "normal": rng.standard_normal,
        "5% cases": lambda n: rng.random(n) < 0.05,
        "log-normal": lambda n: rng.lognormal(size=n),
        "t₃": lambda n: rng.standard_t(3, n),
    }
    designs = {
        "300 × 30, 0/1 at 2%": lambda: rng.random((300, 30)) < 0.02,
        "1,000 × 100, 0/1 at 1%": lambda: rng.random((1000, 100)) < 0.01,
        "200 × 30, log-normal": lambda: rng.lognormal(size=(200, 30)),
    }

    def errs(X, noise):
        y = noise(len(X))
        inference = ThresholdedLasso().fit(X, y).inference(X, y, half_samples=2, folds=2)
        return any(e.p_value <= LEVEL for e in inference.selected + inference.others)

    table = Table("Family-wise error by the kind of noise", "columns", *noises)
    for name, design in designs.items():
        rates = (np.mean([errs(design(), e) for _ in range(repeats)]) for e in noises.values())
        table.row(name, *(f"{rate:.3f}" for rate in rates))


def stand_ins(repeats=30):
    headings = "selected", "variable is true", "group holds a true one", "mean group size"
    table = Table("Stand-in groups", "scenario", *headings)
    for name in ("chain", "common factor", "weak", "riboflavin", "rat eye", "mice"):
        if name in ("riboflavin", "rat eye", "mice") and real_table("riboflavin") is None:
            continue
        figures = []
        for seed in range(repeats):
            X, y, coef, _ = draw(name, 100 + seed)
            for variable in ThresholdedLasso().fit(X, y).result_.selected:
                group = list(group_of(variable))
                figures.append((coef[variable.index] != 0, coef[group].any(), len(group)))
        table.row(name, len(figures), *(f"{mean:.2f}" for mean in np.mean(figures, axis=0)))


def real():
    if real_table("riboflavin") is None:
        return
    fine, genes, hiv = map(real_table, ("n3finemapping", "riboflavin", "hiv_pi"))
    hiv = hiv.drop_nulls("APV")
    for name, X, y, known in (
        (
            "n3finemapping Y1",
            fine[:, 2:],
            fine["Y1"],
            [fine.columns[j + 1] for j in (403, 653, 773)],
        ),
        ("riboflavin", genes[:, 1:], genes["y"], ["LYSC_at", "YOAB_at", "YXLD_at"]),
        ("HIV, APV", hiv[:, 7:], hiv["APV"].log(), KNOCKOFFS.split()),
    ):
        model = ThresholdedLasso().fit(X, y)
        inference = model.inference(X, y)
        groups = {variable.index: group_of(variable) for variable in model.result_.selected}
        title = f"{name}: {len(groups)} selected, cross-validated R² {inference.r2:.2f}"
        headings = "p", "frequency", "group frequency", "group size", "known ones in the group"
        table = Table(title, "variable", *headings)
        for e in inference.selected + inference.others:
            group = groups.get(e.index, {e.index})
            held = ", ".join(k for k in known if X.columns.index(k) in group)
            label = e.name if e.index in groups else f"{e.name} (not selected)"
            shares = f"{e.frequency:.2f}", f"{e.group_frequency:.2f}"
            table.row(label, f"{e.p_value:.2g}", *shares, len(group), held)


def refit_loop(X, y):
    """The same resamples, one fit at a time; without the tests."""
    rng = np.random.default_rng(0)
    for share in [0.5] * 50 + [0.9] * 10:
        rows = rng.permutation(len(y))[: int(share * len(y))]
        ThresholdedLasso().fit(X[rows], y[rows])


def one_screen(X, y):
    """One split's screen by scikit-learn, on a short grid."""
    half = len(y) // 2
    lasso_path(X[:half], y[:half] - y[:half].mean(), alphas=10, eps=0.1)


def speed():
    headings = "seconds", "60 fits in a loop", "50 screens by scikit-learn", "speed-up on both"
    table = Table("Speed of inference", "workload", *headings)
    for name in ("small", "medium"):
        X, y = workload(name)
        ours = measure(partial(ThresholdedLasso().fit(X, y).inference, X, y), 1.0, long=3.0)
        loop = measure(partial(refit_loop, X, y), 1.0, long=3.0)
        screens = 50 * measure(partial(one_screen, X, y), 0.5).seconds
        both = loop._replace(seconds=loop.seconds + screens)
        table.row(name, seconds(ours), seconds(loop), f"{screens:.3g}", ratio(both, ours))


PARTS = {"validity": validity, "tails": tails, "stand-ins": stand_ins, "real": real, "speed": speed}
