import csv

import numpy as np
import pytest
from sklearn.linear_model import lars_path
from typer.testing import CliRunner

from threshlasso._threads import threads
from threshlasso.cli.main import app
from threshlasso.errors import InputError
from threshlasso.experiments import trials
from threshlasso.experiments.studies import STUDIES, Simulation
from threshlasso.report.studies import study_csv, study_png, study_text


def test_the_best_point_of_the_path_agrees_with_lars():
    answers = []
    for seed in range(25):
        trial = trials.Trial(50, 60, np.full(5, 0.9), 1.0, np.random.default_rng(seed))
        knots = lars_path(trial.X, trial.y, method="lasso")[2].T
        between = np.sign(np.round(knots[1:] + knots[:-1], 12))
        answers.append((between == np.sign(trial.coef)).all(axis=1).any())
        assert trials.lasso_can_recover(trial.X, trial.y, trial.coef) == answers[-1]
    assert 0 < sum(answers) < 25


def test_thresholding_recovers_signs_where_no_lasso_does():
    thresholded, lasso, _ = Simulation(15).at(trials.signs_by_each, 240, 1024, 32).mean(axis=0)
    assert thresholded >= 0.8
    assert lasso == 0


def test_the_loss_is_near_the_oracle_s():
    thresholded, lasso = Simulation(10).at(trials.oracle_ratios, 20).mean(axis=0)
    assert 0.7 < thresholded < 1.4
    assert 10 < lasso < 14


def test_coefficients_below_the_noise_leave_the_model_small():
    bound, size, *_ = Simulation(5).at(trials.below_the_noise, 160).T
    assert (bound == 2 * (10 + 160 / 16)).all()
    assert ((size >= 10) & (size <= bound)).all()


def test_gauss_dantzig_is_near_the_published_figures():
    # The publication does not say how many noise draws made its bound: 100 fit it best.
    ratios, false = Simulation(150).at(trials.gauss_dantzig, 100).T
    assert np.median(ratios) == pytest.approx(2.43, abs=0.8)
    assert false.mean() == pytest.approx(3.2, abs=1)


def test_runs_do_not_depend_on_the_threads():
    runs = []
    for count in (1, 2):
        with threads(count):
            runs.append(Simulation(6).at(trials.gauss_dantzig, 3))
    np.testing.assert_array_equal(*runs)


@pytest.mark.parametrize("name", STUDIES)
def test_every_study_has_a_table_and_a_figure(name):
    study = STUDIES[name](Simulation(1))
    points = sum(np.isfinite(c.values).sum() for panel in study.panels for c in panel.curves)
    assert len(study_csv(study).splitlines()) == 1 + points
    assert all(panel.title in study_text(study) for panel in study.panels)
    assert study_png(study).startswith(b"\x89PNG")


def test_the_command_prints_and_writes_a_study(tmp_path):
    result = CliRunner().invoke(app, ["reproduce", "basis-pursuit", "--out", str(tmp_path)])
    assert "Exact recovery by basis pursuit" in result.stdout
    assert {path.name for path in tmp_path.iterdir()} == {"basis-pursuit.csv", "basis-pursuit.png"}
    rows = csv.DictReader((tmp_path / "basis-pursuit.csv").read_text().splitlines())
    shares = {row["x"]: float(row["y"]) for row in rows if row["curve"] == "s = 32"}
    assert (shares["2"], shares["4"]) == (0, 1)


def test_a_misspelt_study_stops_before_any_work(tmp_path):
    result = CliRunner().invoke(app, ["reproduce", "oracle", "recover", "--out", str(tmp_path)])
    assert isinstance(result.exception, InputError)
    assert "Did you mean 'recovery'" in str(result.exception)
    assert not list(tmp_path.iterdir())
