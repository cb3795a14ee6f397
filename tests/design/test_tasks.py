"""Tasks that share passes."""

import gc
import weakref

import numpy as np

from tests.support import CountingDesign, regression
from threshlasso.design.data import as_data
from threshlasso.design.tasks import Request, run, together


def test_tasks_of_unequal_length_each_get_their_own_answers():
    X = regression()[0]
    design = CountingDesign(X)

    def task(passes):
        total = 0.0
        for step in range(passes):
            vectors = np.full((passes, len(X)), step + 1.0)
            total += (yield Request(design, vectors, vectors[:1])).squares.sum()
        return total

    totals = run(together(map(task, [3, 0, 1, 2]), width=3))
    np.testing.assert_allclose(totals, np.sum(X**2) * np.array([6, 0, 1, 3]))
    assert design.passes == 3


def test_a_finished_task_keeps_nothing_of_its_caller_alive():
    def caller():
        local = np.ones(1)
        run(as_data(*regression()[:2]).standardize())
        return weakref.ref(local)

    gc.disable()
    try:
        assert caller()() is None
    finally:
        gc.enable()
