import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from bo_service.core.formula import parse_constraint, parse_formula

REWARDS = [4.0, 9.0, 1.0, 7.0, 3.0, 8.0, 2.0, 30.0, 5.0, 6.0]
RESULTS = [{"reward": r, "cost": 2 * r, "return": -r, "eval/mean reward": r} for r in REWARDS]
samples = st.lists(st.floats(-1e3, 1e3), min_size=2, max_size=12)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("reward", np.mean(REWARDS)),
        ("reward - cost - 100 * 1e-2 * cost", -3 * np.mean(REWARDS)),
        ("median(reward)", np.median(REWARDS)),
        ("iqm(reward)", stats.trim_mean(REWARDS, 0.25)),
        ("mean(reward) - 2 * std(reward)", np.mean(REWARDS) - 2 * np.std(REWARDS, ddof=1)),
        ("min(reward) + max(cost)", 61),
        ("mean(reward ** 2)", np.mean(np.square(REWARDS))),
        ("reward ** 2", np.mean(REWARDS) ** 2),
        ("log(abs(return))", np.log(np.mean(REWARDS))),
        ("`eval/mean reward` / 2", np.mean(REWARDS) / 2),
        ("cvar(reward, 0.25)", (1 + 2 + 0.5 * 3) / 2.5),
    ],
)
def test_formulas_match_numpy_and_scipy(text, expected):
    assert parse_formula(text, 1)(RESULTS) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "sign", "expected"),
    [
        ("cvar(reward, 0.2)", 1, 1.5),
        ("cvar(cost, 0.2)", -1, 39),
        ("0 - cvar(cost, 0.2)", 1, -39),
        ("-2 * cvar(cost, 0.2)", 1, -78),
        ("cvar(cost, 0.2) * -1", 1, -39),
        ("39 / cvar(cost, 0.2)", 1, 1),
        ("-cvar(reward, 0.2)", -1, -1.5),
    ],
)
def test_cvar_takes_the_bad_tail(text, sign, expected):
    assert parse_formula(text, sign)(RESULTS) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "margin"),
    [
        ("cvar(cost, 0.2) <= 25", -14),
        ("25 >= cvar(cost, 0.2)", -14),
        ("cvar(reward, 0.2) > 1", 0.5),
        ("reward >= cost - 1", -6.5),
    ],
)
def test_a_constraint_knows_its_bad_side(text, margin):
    constraint = parse_constraint(text)
    assert constraint.margin(constraint.formula(RESULTS)) == pytest.approx(margin)


@given(samples, st.sampled_from(["x", "3 * x - 1", "median(x)", "x * x", "mean(x) - std(x)"]))
@settings(derandomize=True, deadline=None, max_examples=60)
def test_the_runs_values_average_to_the_score(values, text):
    formula, results = parse_formula(text, 1), [{"x": value} for value in values]
    assert formula.per_run(results).mean() == pytest.approx(formula(results), abs=1e-6)


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').system('true')",
        "reward.real()",
        "[reward]",
        "reward if cost else 1",
        "reward # - cost",
        "0,5 * reward",
        "cvar(reward, 20)",
        "cvar(reward)",
        "max(reward, cost)",
        "9 ** 9 ** 9 ** 9",
        "",
        "-" * 900 + "reward",
        "reward + " * 200,
    ],
)
def test_anything_but_arithmetic_over_metrics_is_refused(text):
    with pytest.raises(ValueError, match=r"\.|\?"):
        parse_formula(text, 1)


@given(st.text("x1.e+-*/(),` <=", max_size=12))
@settings(derandomize=True, deadline=None, max_examples=300)
def test_any_text_is_refused_or_can_be_computed(text):
    try:
        formula = parse_formula(text, 1)
    except ValueError:
        return
    assert isinstance(formula([dict.fromkeys(formula.term.metrics, 2.0)] * 2), float)
