"""How often a verdict's 95% interval holds the true value, beside Student's interval.

python benchmarks/verdicts.py [--verdicts 2000]
"""

import argparse

import numpy as np
from harness import print_table
from scipy import stats

from bo_service.core.formula import parse_formula
from bo_service.core.intervals import interval

SIZES = (3, 5, 10, 20)
METRICS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "exponential": lambda rng, n: rng.exponential(size=n),
    "log-normal, σ = 1": lambda rng, n: rng.lognormal(size=n),
    "Poisson, mean 2": lambda rng, n: rng.poisson(2, n).astype(float),
    "collapses by 10 σ in 1 run of 5": lambda rng, n: (
        rng.normal(size=n) - 10 * (rng.random(n) < 0.2)
    ),
}
CASES = [("x", name) for name in METRICS]
CASES += [(formula, "exponential") for formula in ("median(x)", "iqm(x)", "cvar(x, 0.2)")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--verdicts", type=int, default=2000, help="for each cell of the table")
    verdicts = parser.parse_args().verdicts
    rng, rows, everything = np.random.default_rng(2027), [], []
    for text, name in CASES:
        formula, draw = parse_formula(text, -1), METRICS[name]
        truth, cells = formula.batch({"x": draw(rng, 2_000_000)}), []
        for size in SIZES:
            if size < formula.term.runs_needed:
                cells.append("refused")
                continue
            samples = draw(rng, (verdicts, size))
            found = [interval(formula, [{"x": x} for x in sample]) for sample in samples]
            everything.append(np.mean([each.low <= truth <= each.high for each in found]))
            half = stats.t.ppf(0.975, size - 1) * stats.sem(samples, axis=1)
            student = f" ({np.mean(abs(samples.mean(1) - truth) <= half):.0%})" * (text == "x")
            cells.append(f"{everything[-1]:.1%}{student}")
        rows.append([text.replace("x", "cost") if text != "x" else "mean", name, *cells])
    print_table(["statistic", "runs' distribution", *(f"{size} runs" for size in SIZES)], rows)
    print(f"\nAll cells: {np.mean(everything):.1%}. Student's interval is in brackets.")


if __name__ == "__main__":
    main()
