"""Commands that draw."""

import sys
import textwrap
from collections.abc import Container
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bo_service.cli.options import JsonOption, Name, StoreOption, stored_study
from bo_service.cli.output import print_json, print_table
from bo_service.core.errors import InputError
from bo_service.wording import count, number

if TYPE_CHECKING:
    from bo_service.comparison import Comparison, Repeat, Spread

FORMATS = "Its suffix chooses the format: .png, .svg, .pdf, .html or .json."
KINDS = "posterior, best-so-far, curves, run, pareto, risk, importance and fit"
# An option takes one word, so in `--params a b` the second arrives as an argument.
More = Annotated[list[str] | None, typer.Argument(hidden=True, metavar="MORE")]


def _option(kinds: str, text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=f"{kinds}: {text}", metavar=metavar, rich_help_panel="Views")


def _objective(text: str) -> Any:
    return typer.Option(help=text, metavar="FORMULA", rich_help_panel="Another objective")


def plot(
    name: Name,
    out: Annotated[
        Path, typer.Option(help=f"The file to write. {FORMATS} A .gif plays the posterior.")
    ],
    more: More = None,
    kind: Annotated[str, typer.Option(help=f"One of {KINDS}.")] = "posterior",
    after: Annotated[
        int | None, _option("posterior", "after this many trials. Default: all of them.")
    ] = None,
    params: Annotated[
        list[str] | None, _option("posterior", "the one or two parameters to plot over.", "X [Y]")
    ] = None,
    layer: Annotated[
        str | None, _option("posterior", "only mean, sd, improvement or feasible.")
    ] = None,
    trial: Annotated[int | None, _option("curves", "this trial. Default: the leader.")] = None,
    run: Annotated[int | None, _option("run", "this run. Default: the latest.")] = None,
    metrics: Annotated[
        list[str] | None, _option("curves, run", "the metrics to draw.", "NAME...")
    ] = None,
    x: Annotated[str | None, _option("pareto", "the metric across.", "METRIC")] = None,
    y: Annotated[str | None, _option("pareto", "the metric upwards.", "METRIC")] = None,
    param: Annotated[str | None, _option("risk", "the parameter to plot over.")] = None,
    metric: Annotated[str | None, _option("risk", "the metric to draw.")] = None,
    share: Annotated[float | None, _option("risk", "the CVaR's share of the runs.")] = None,
    maximize: Annotated[str | None, _objective("Re-score the runs to maximise this.")] = None,
    minimize: Annotated[str | None, _objective("Re-score the runs to minimise this.")] = None,
    subject_to: Annotated[
        list[str] | None, _objective("A constraint in place of the study's; may be repeated.")
    ] = None,
    store: StoreOption = None,
) -> None:
    """Draw a view of a study: by default, what the GP believed after any trial."""
    from bo_service.plots.figure import check_figure

    check_figure(out, moves=kind == "posterior")
    study = stored_study(name, store)
    history = study.history
    if metrics:
        reported = {metric for run in history.runs for metric in run.result}
        metrics, more = _words("--metrics", metrics, more, reported), None
    params = _words("--params", params, more, history.definition.space)
    figure = study.plot(
        after,
        params or None,
        kind=kind,
        maximize=maximize,
        minimize=minimize,
        subject_to=subject_to or None,
        layer=layer,
        trial=trial,
        run=run,
        metrics=metrics or None,
        x=x,
        y=y,
        param=param,
        metric=metric,
        share=share,
    )
    figure.save(out)
    title = figure.chart.title
    print(f"Wrote {out}. {title}{'' if title.endswith('?') else '.'}")
    if kind in ("fit", "importance"):
        print(textwrap.fill(" ".join(figure.chart.captions), 100))


def compare(
    file: Annotated[Path, typer.Argument(help="A study file.")],
    more: More = None,
    engines: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME...", help="Among botorch, random, spsa and ax. Default: all but ax."
        ),
    ] = None,
    repeats: Annotated[int, typer.Option(help="Studies for each engine.")] = 3,
    out: Annotated[Path | None, typer.Option(help=f"Plot best-so-far here. {FORMATS}")] = None,
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """Run a study under several engines at an equal budget of runs. Repeat it to carry on."""
    from bo_service import comparison
    from bo_service.plots.figure import check_figure

    if out:
        check_figure(out)
    chosen = _words("--engines", engines, more) or comparison.DEFAULT_ENGINES
    found = comparison.compare(file, chosen, repeats, store, progress=_announce)
    if out:
        found.plot().save(out)
    if json:
        print_json(found)
        return
    _print_standings(found)
    if out:
        print(f"Wrote {out}.")


def _words(
    option: str, given: list[str] | None, more: list[str] | None, whole: Container[str] = ()
) -> list[str]:
    """An option's values, parted by spaces or commas. A name in `whole` may hold a comma."""
    if more and not given:
        raise InputError(f"{more[0]}: this word is not expected. Remove it, or put {option} first.")
    words = [*(given or ()), *(more or ())]
    parts = (part for word in words for part in ([word] if word in whole else word.split(",")))
    return list(filter(None, parts))


def _announce(repeat: "Repeat") -> None:
    spent = count(repeat.runs, "run")
    print(f"{repeat.study}: best {number(repeat.best)} after {spent}", file=sys.stderr)


def _print_standings(found: "Comparison") -> None:
    from bo_service.core.definition import Objective
    from bo_service.plots.best_so_far import MEANING

    repeats = len(found.engines[0].repeats)
    budget = f"{count(repeats, 'repeat')} of {count(found.runs, 'run')}"
    print(f"{found.name}: {Objective(**found.objective)}; {budget} for each engine\n")
    print_table(
        ["engine", "runs spent", "best so far", "winner's estimate"],
        (
            [
                standing.engine,
                number(sum(repeat.runs for repeat in standing.repeats) / repeats),
                _spread_text(standing.best, repeats),
                _spread_text(standing.estimate, repeats),
            ]
            for standing in found.engines
        ),
    )
    legend = (
        f"Means over the repeats, ± their standard error. {MEANING} The winner's estimate comes "
        "from the same GP for every engine, and allows for noise."
    )
    print(f"\n{textwrap.fill(legend, 100)}")


def _spread_text(spread: "Spread", repeats: int) -> str:
    error = "" if spread.error is None else f" ± {spread.error:.2g}"
    missing = f" ({spread.count} of {repeats} feasible)" if spread.count < repeats else ""
    return f"{number(spread.mean)}{error}{missing}"
