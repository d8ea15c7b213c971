import numpy as np
import pytest
from scipy import stats

from bo_service.core.formula import parse_formula
from bo_service.core.intervals import interval


def as_results(values):
    return [{"x": value} for value in values]


@pytest.mark.parametrize(
    ("text", "distribution", "runs"),
    [
        ("x", stats.norm(), 3),
        ("x", stats.expon(), 5),
        ("x", stats.lognorm(1), 10),
        ("-x", stats.lognorm(1), 20),
        ("median(x)", stats.expon(), 10),
        ("cvar(x, 0.2)", stats.norm(), 20),
    ],
)
def test_intervals_cover_the_truth(text, distribution, runs):
    formula = parse_formula(text, 1)
    truth = formula.batch({"x": distribution.ppf((np.arange(100_000) + 0.5) / 100_000)})
    found = [
        interval(formula, as_results(row)) for row in distribution.rvs((600, runs), random_state=0)
    ]
    assert np.mean([each.low <= truth <= each.high for each in found]) >= 0.93


def test_with_many_runs_the_interval_is_students():
    values = np.random.default_rng(0).normal(size=1000)
    found = interval(parse_formula("x", 1), as_results(values))
    expected = stats.t.interval(0.95, 999, values.mean(), stats.sem(values))
    assert (found.low, found.high) == pytest.approx(expected, abs=0.002)


def test_one_run_gives_no_interval():
    assert interval(parse_formula("x", 1), as_results([1.0])).low is None


def test_more_seeds_do_not_average_away_an_offline_estimates_error():
    results = [{"x": 1 + 1e-6 * i, "x_error": 0.5} for i in range(100)]
    found = interval(parse_formula("2 * x", 1), results, estimated=True)
    assert (found.low, found.high) == pytest.approx((2 - 1.96, 2 + 1.96), abs=1e-3)
