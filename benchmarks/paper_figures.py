"""The statistics, tables and figures of paper.py."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bo_service.core.statistics import cvar
from bo_service.plots.chart import COLOURS, INK

LABELS = {
    "n_wedge": "N∧",
    "kappa": "κ",
    "noise_factor": "Noise factor",
    "dataset_size": "Transitions",
}
TAILS = {"10% CVaR": 0.1, "1% CVaR": 0.01}


@dataclass(frozen=True)
class Panels:
    """A panel for each statistic, against `x`, with a line for each value of `lines`."""

    title: str
    x: str = "n_wedge"
    lines: str | None = None
    statistics: tuple[str, ...] = ("Mean", "10% CVaR")

    @property
    def keys(self) -> list[str]:
        return [self.lines, self.x] if self.lines else [self.x]


PANELS = {
    "helicopter_10k": Panels("Helicopter, 10,000 transitions"),
    "helicopter_larger": Panels("Helicopter, larger datasets", lines="dataset_size"),
    "noise": Panels("Helicopter, more and less noise", x="noise_factor", lines="n_wedge"),
    "one_dataset": Panels("Helicopter, one dataset", statistics=("Mean", *TAILS)),
    "ramdp": Panels("RaMDP on helicopter", x="kappa"),
    "cartpole": Panels("Noisy CartPole"),
    "pendulum": Panels("Pendulum"),
    "authors_helicopter": Panels("Helicopter, the authors' recipe", statistics=("Mean", "Worst")),
    "authors_cartpole": Panels("Noisy CartPole, the authors' recipe", statistics=("Mean", "Worst")),
}


def summarise(runs: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """A row for each point. A run with no result is counted as failed, and is in no statistic."""
    rows = []
    for values, point in runs.groupby(list(keys)):
        done = point[(point["state"] == "complete") & point["reward"].notna()]
        row = dict(zip(keys, values, strict=True))
        row |= {"Runs": len(done), "Failed": len(point) - len(done)}
        if len(done):
            # Runs on one dataset are not independent, so the error is taken across datasets.
            several = "dataset_seed" in done and done["dataset_seed"].nunique() > 1
            unit = "dataset_seed" if several else "seed"
            row["error"] = done.groupby(unit)["reward"].mean().sem()
            for prefix, metric in (("", "reward"), ("Baseline ", "baseline_reward")):
                scores = done[metric].to_numpy()
                row |= {f"{prefix}Mean": scores.mean(), f"{prefix}Worst": scores.min()}
                row |= {prefix + name: cvar(scores, s, True).item() for name, s in TAILS.items()}
        rows.append(row)
    return pd.DataFrame(rows)


def markdown(summary: pd.DataFrame, panels: Panels) -> str:
    columns = {LABELS[key]: summary[key].map("{:,g}".format) for key in panels.keys}
    columns["Runs"] = summary["Runs"].astype(str)
    if summary["Failed"].any():
        columns["Failed"] = summary["Failed"].astype(str)
    number = "{:.1f}" if summary["Baseline Mean"].abs().max() > 20 else "{:.2f}"
    for name in (*panels.statistics, *(f"Baseline {name}" for name in panels.statistics)):
        columns[name] = summary[name].map(number.format).str.replace("-", "−")
    columns["Mean"] += " ± " + summary["error"].map(number.format)
    rows = [list(columns), ["---"] * len(columns), *zip(*columns.values(), strict=True)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def draw(summary: pd.DataFrame, panels: Panels, path: Path) -> None:
    figure = Figure(figsize=(8, 3.1), layout="constrained")
    row = figure.subplots(1, len(panels.statistics), sharey=True)
    for axes, statistic in zip(row, panels.statistics, strict=True):
        _draw_panel(axes, summary, panels, statistic)
    row[0].set_ylabel("Undiscounted return")
    figure.legend(*row[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.suptitle(f"{panels.title} ({summary['Runs'].max()} runs a point)")
    figure.savefig(path, dpi=90)


def _draw_panel(axes: Axes, summary: pd.DataFrame, panels: Panels, statistic: str) -> None:
    # The values tried are evenly spaced, so that 0 has a place beside a log range.
    ticks = sorted(summary[panels.x].unique())
    lines = summary.groupby(panels.lines) if panels.lines else [(None, summary)]
    for colour, (value, line) in zip(COLOURS, lines, strict=False):
        places, heights = line[panels.x].map(ticks.index), line[statistic]
        label = f"{LABELS[panels.lines]} = {value:,g}" if panels.lines else "Trained policy"
        axes.plot(places, heights, "o-", color=colour, markersize=4, label=label)
        if statistic == "Mean":
            low, high = heights - line["error"], heights + line["error"]
            axes.fill_between(places, low, high, color=colour, alpha=0.2, linewidth=0)
    baseline = summary.groupby(panels.x)[f"Baseline {statistic}"].mean()
    axes.plot(range(len(ticks)), baseline, "--", color=INK, label="Baseline")
    axes.set_xticks(range(len(ticks)), [f"{tick:g}" for tick in ticks], fontsize=8)
    axes.set_xlabel(LABELS[panels.x] + ("" if panels.x == "noise_factor" else " (0 is DQN)"))
    axes.set_title("Mean ± standard error" if statistic == "Mean" else statistic, fontsize=10)
    axes.grid(alpha=0.3)
