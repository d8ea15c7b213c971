"""Each kind of plot, each format, and the report. Reading the study is part of each."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

import optuna
from matplotlib import pyplot
from optuna import visualization
from optuna.visualization import matplotlib as images

from speed import optuna_side, problem
from speed.case import TRIALS, Case, Peer, Side
from speed.inputs import Inputs
from speed.meter import Cost, cli, program, timed
from speed.reading import API, get

PAIR = list(problem.space_of(0))[:2]
# Optuna's nearest plot to each of ours. Its contour shows no model.
NEAREST: dict[str, tuple[str, dict[str, Any]]] = {
    "posterior": ("contour", {"params": PAIR}),
    "best-so-far": ("optimization_history", {}),
    "curves": ("intermediate_values", {}),
    "pareto": ("pareto_front", {}),
    "risk": ("slice", {"params": PAIR[:1]}),
    "importance": ("param_importances", {}),
}
SCRIPT = """
import sys, optuna
from optuna.visualization import matplotlib as images
study = optuna.load_study(study_name="study", storage=f"sqlite:///{{sys.argv[1]}}")
images.plot_{0}(study, **{1}).figure.savefig(sys.argv[2])
"""


def plot(kind: str, suffix: str) -> Side:
    def side(inputs: Inputs, n: int) -> Cost:
        inputs.study(n)
        out = inputs.new(f"out.{suffix}")
        return timed(lambda: inputs.open(n).plot(kind=kind).save(out))

    return side


def command(verb: str, suffix: str, *words: str) -> Side:
    def side(inputs: Inputs, n: int) -> Cost:
        out = inputs.new(f"out.{suffix}")
        return cli(verb, "study", *words, "--out", out, "--store", inputs.study(n))

    return side


def _draw(module: Any, kind: str, study: optuna.Study) -> Any:
    name, options = NEAREST[kind]
    if kind == "pareto":
        both = optuna.create_study(directions=["maximize", "minimize"])
        for trial in study.trials:
            values = [trial.value, trial.constraints["cost"]]
            both.add_trial(optuna.trial.create_trial(values=values))
        study = both
    return getattr(module, f"plot_{name}")(study, **options)


def _save(kind: str, study: optuna.Study, out: Path) -> None:
    if out.suffix in (".html", ".json"):
        getattr(_draw(visualization, kind, study), f"write_{out.suffix[1:]}")(out)
    else:
        _draw(images, kind, study).figure.savefig(out)
        pyplot.close("all")


def _page(study: optuna.Study, out: Path) -> None:
    figures = enumerate(_draw(visualization, kind, study) for kind in NEAREST)
    out.write_text("".join(each.to_html(include_plotlyjs=not n) for n, each in figures))


def optunas(name: str, suffix: str, save: Callable[[optuna.Study, Path], None]) -> Peer:
    def side(inputs: Inputs, n: int) -> Cost:
        store, out = inputs.optuna(n), inputs.new(f"out.{suffix}")
        return timed(lambda: save(optuna_side.loaded(store), out))

    return Peer(name, side)


def nearest(kind: str, suffix: str) -> Peer | None:
    if kind not in NEAREST:
        return None
    name = f"Optuna's `plot_{NEAREST[kind][0]}`"
    return optunas(name, suffix, lambda study, out: _save(kind, study, out))


def script(kind: str) -> Peer:
    def side(inputs: Inputs, n: int) -> Cost:
        code = SCRIPT.format(*NEAREST[kind])
        return program(sys.executable, "-c", code, inputs.optuna(n), inputs.new("out.png"))

    return Peer(f"Optuna's `plot_{NEAREST[kind][0]}`", side)


KINDS = ("best-so-far", "curves", "run", "pareto", "risk", "importance", "fit")
DRAWN = [
    *(("posterior", suffix) for suffix in ("png", "svg", "pdf", "html", "json")),
    *((kind, "png") for kind in KINDS),
]
SIX_PLOTS = optunas("Optuna's six plots in a page", "html", _page)
REPORT = "/data/report?q=" + quote(json.dumps({"study": "study"}))

CASES = [
    *(Case(f"plot-{k}-{s}/python", TRIALS, plot(k, s), nearest(k, s)) for k, s in DRAWN),
    Case("plot-posterior-png/cli", TRIALS, command("plot", "png"), script("posterior")),
    Case(
        "plot-best-so-far-png/cli",
        TRIALS,
        command("plot", "png", "--kind", "best-so-far"),
        script("best-so-far"),
    ),
    Case("plot-posterior-gif/cli", TRIALS, command("plot", "gif")),
    Case(
        "plot-posterior-json/http",
        TRIALS,
        get(f"{API}/study/posterior"),
        nearest("posterior", "json"),
    ),
    Case("report/cli", TRIALS, command("report", "html")),
    Case("report/http", TRIALS, get(REPORT), SIX_PLOTS),
]
