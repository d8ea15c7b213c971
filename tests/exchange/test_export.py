import csv
import json
import math
import random
from dataclasses import replace

import pytest

from bo_service import InputError, Study
from bo_service.exchange import export_study

AWKWARD = [
    *("=1+1", "+a", "-b", "@c", "'d", "\t=e", "1", "1,5", "true", "None", "nan", "", " f ", "[1]"),
    *(
        'g"h',
        "i\nj",
        "é;k",
        "K",
        "k",
        "mean",
        "5%",
        "v 2",
        -1.5,
        2,
        True,
        None,
        [64, 64],
        {"a": "=b"},
    ),
]


def define(**sections):
    return {
        "name": "mine",
        "space": {"x": {"low": 0, "high": 1}},
        "objective": {"maximize": "reward", "subject_to": ["cvar(cost, 1) <= 25"]},
        "budget": {"trials": 40, "seeds": 2},
        "search": {"engine": "random"},
    } | sections


def train(params, seed):
    if params["x"] > 0.9:
        raise ValueError("=diverged")
    yield {"reward": 0.0, "cost": 0.0, "odd": math.nan}
    yield {"reward": -((params["x"] - 0.3) ** 2), "cost": 1.0, "odd": -math.inf}


@pytest.fixture
def study(store):
    """Two trials told, and one run still with its worker."""
    study = Study.open(define(), store.database.path)
    for _ in range(3):
        job = study.ask()
        study.tell(job, list(train({"x": 0.5}, job.seed)))
    study.tell(study.ask(), error="=diverged")
    study.ask()
    return study


def test_csv_imports_back_with_the_same_values_and_holds_no_formula(bring, store, tmp_path):
    space = {"=odd": {"choices": AWKWARD}, "state": {"low": -1, "high": 1}}
    first = [{"=odd": value, "state": -1 / n} for n, value in enumerate(AWKWARD, 1)]
    study = Study.open(define(space=space, try_first=first), store.database.path)
    rng = random.Random(0)
    for _ in range(2 * len(AWKWARD)):
        extra = {"@m": rng.choice([math.nan, math.inf, 1e-300]), "error": 1.0, "seconds": 2.0}
        result = {"reward": rng.gauss(0, 1e3), "cost": 1.234, **extra}
        study.tell(study.ask(), result, error="-1 went wrong" if rng.random() < 0.1 else None)
    study.export(tmp_path / "runs.csv")

    with (tmp_path / "runs.csv").open(encoding="utf-8", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert all(float(cell) < 0 for cell in cells if cell.strip().startswith(tuple("=+-@")))

    def content(history):
        return [
            repr((history.trials[run.trial].params, run.result))
            + repr((run.trial, run.seed, run.state, run.error, run.seconds))
            for run in history.runs
        ]

    back = bring(tmp_path / "runs.csv").history
    assert content(back) == content(study.history)
    assert back.definition.objective == study.history.definition.objective


def test_json_is_strict_and_imports_back_whole_without_leases(study, tmp_path):
    study.set_budget(trials=50)
    study.export(tmp_path / "all.json")
    json.loads((tmp_path / "all.json").read_text(), parse_constant=pytest.fail)
    before = study.history
    assert before.runs[4].lease
    after = Study.import_file(tmp_path / "all.json", store=tmp_path / "other.db").history
    unleased = tuple(replace(run, lease=None) for run in before.runs)
    assert repr(after) == repr(replace(before, uid=after.uid, ticked=after.ticked, runs=unleased))


def test_imported_json_replays_posteriors_and_searches_on_identically(store, tmp_path):
    from bo_service.search.posterior import posterior_after

    written = define(
        objective={"maximize": "reward"}, budget={"trials": 7, "seeds": 1, "confirm": 0}, search={}
    )
    original = Study.open(written, store.database.path)
    original.run(train)
    original.export(tmp_path / "all.json")
    copy = Study.import_file(tmp_path / "all.json", "copy", store.database.path)
    seen = []
    for study in (original, copy):
        posterior = posterior_after(study.history, 6)
        study.set_budget(trials=8)
        job = study.ask()
        seen.append(
            (posterior.proposed, posterior.predict([{"x": 0.4}]).mean, job.params, job.seed)
        )
    assert seen[0] == seen[1]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda d: d.update(version=2), "Upgrade bo-service"),
        (lambda d: d.pop("runs"), "at runs: it is missing"),
        (lambda d: d.update(editions=[]), "at editions"),
        (lambda d: d["runs"].pop(0), "at runs.0: its number"),
        (lambda d: d["runs"][0].update(trial=99), "at runs.0: its trial"),
        (lambda d: d["runs"][0].update(state="fine"), "at runs.0.state"),
        (lambda d: d["runs"][0].update(seed=2**70), "at runs.0.seed"),
        (lambda d: d["runs"][0].pop("reports"), "at runs.0: its marks"),
        (lambda d: d["runs"][0]["reports"][0].update(reward="x"), "at runs.0.reports.0.reward"),
        (lambda d: d["trials"][0].update(fixd={}), "at trials.0.fixd"),
        (lambda d: d["decisions"][0].update(stops=[99]), "at decisions.0"),
        (lambda d: d["editions"][0]["definition"].pop("space"), "definition.space"),
    ],
)
def test_damaged_json_names_the_place(study, bring, store, tmp_path, damage, message):
    study.export(tmp_path / "all.json")
    document = json.loads((tmp_path / "all.json").read_text())
    damage(document)
    with pytest.raises(InputError, match=message):
        bring(json.dumps(document))
    assert store.names() == ["mine"]


def test_json_that_was_cut_short_is_refused(study, bring, tmp_path):
    study.export(tmp_path / "all.json")
    with pytest.raises(InputError, match="cut short"):
        bring((tmp_path / "all.json").read_text()[:-20])


def test_export_never_overwrites_a_store(tmp_path):
    study = Study.open(define(), tmp_path / "store.json")
    with pytest.raises(InputError, match="SQLite store"):
        study.export(tmp_path / "store.json")
    assert Study.open("mine", tmp_path / "store.json").name == "mine"


def test_failed_export_leaves_the_old_file_and_nothing_else(study, tmp_path):
    out = tmp_path / "out" / "all.json"
    study.export(out)
    before = out.read_bytes()
    with pytest.raises(TypeError):
        export_study(replace(study.history, decisions=(None,)), out)
    assert list(out.parent.iterdir()) == [out]
    assert out.read_bytes() == before


def test_unknown_suffix_names_the_formats(study, tmp_path):
    with pytest.raises(InputError, match=r"\.csv for the runs"):
        study.export(tmp_path / "runs.xlsx")


def test_study_file_opens_as_the_same_study(store, tmp_path):
    choices = [value for value in [*AWKWARD, "\x7f😀", 1e-5] if value is not None]
    space = {"a.b c": {"choices": choices}, "n": {"low": 1, "high": 9, "type": "int"}}
    written = define(space=space, settings={"net": {"w": [1, 2]}}, try_first=[{"n": 2}])
    study = Study.open(written | {"folder": str(tmp_path)}, store.database.path)
    study.export(tmp_path / "mine.toml")
    assert len(Study.open(tmp_path / "mine.toml", store.database.path).history.editions) == 1
    with pytest.raises(InputError, match="already exists"):
        study.export(tmp_path / "mine.toml")
