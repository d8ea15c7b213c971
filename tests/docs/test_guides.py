"""The examples of the guides run, on the files and studies that they speak of."""

import math
import random
import tomllib

import optuna
import pytest
from manual import blocks, follow
from readers import Notebook

from bo_service import Study


def fit(rate, seed):
    return -((math.log10(rate) + 3) ** 2)


def fly(params, seed):
    noise = random.Random(seed).gauss(0, 0.1)
    return {"reward": params["discount"] - params["n_wedge"] / 50 + noise, "cost": noise}


def stored(folder, name):
    return Study.open(name, store=folder / "bo-service.db")


@pytest.fixture
def histories(tmp_path):
    theirs = optuna.create_study(
        storage=f"sqlite:///{tmp_path}/optuna.db",
        sampler=optuna.samplers.RandomSampler(0),
        direction="maximize",
    )
    theirs.optimize(lambda trial: fit(trial.suggest_float("lr", 1e-5, 1e-2, log=True), 0), 5)
    (tmp_path / "results.csv").write_text("lr,eval/return\n0.1,3.5\n0.2,4.5\n0.4,2.5\n")
    return tmp_path


def test_the_python_page_finds_the_limit_and_asks_on(tmp_path):
    follow("docs/python.md", notebook := Notebook(tmp_path))
    study = notebook.names["study"]
    assert 0.7 < study.best().params["speed"] <= math.sqrt(25 / 40)
    assert (study.runs().purpose == "search").sum() == 16
    assert (tmp_path / "engines.png").stat().st_size > 10_000


def test_the_plots_page_writes_each_format(tmp_path):
    definition = {
        "name": "helicopter",
        "space": {"n_wedge": {"low": 0.5, "high": 50}, "discount": {"low": 0.8, "high": 0.99}},
        "objective": {"maximize": "reward"},
        "budget": {"trials": 7, "seeds": 5, "confirm": 0},
    }
    study = Study.open(definition, store=tmp_path / "bo-service.db")
    study.run(fly)
    follow("docs/plots.md", Notebook(tmp_path, study=study))
    starts = {".png": b"\x89PNG", ".gif": b"GIF8", ".pdf": b"%PDF", ".html": b"<!do"}
    written = [file for file in tmp_path.iterdir() if file.suffix in starts]
    assert {(file.suffix, file.read_bytes()[:4]) for file in written} == set(starts.items())


def test_the_import_page_brings_histories_in_and_out(histories):
    follow("docs/import-export.md", Notebook(histories, Study=Study))
    assert stored(histories, "sweep").trials().score.tolist() == [3.5, 4.5, 2.5]
    assert len((histories / "runs.csv").read_text().splitlines()) == 1 + 5
    assert tomllib.loads((histories / "old.toml").read_text())["space"]["lr"]["log"]


def test_an_optuna_user_moves_over(histories):
    follow("docs/coming-from-optuna-or-ax.md", notebook := Notebook(histories, fit=fit))
    assert len(stored(histories, "mine").trials()) == 5
    assert notebook.names["best"].params["lr"] == pytest.approx(1e-3, rel=0.3)


def test_the_environments_examples_make_what_they_name(tmp_path):
    from torch import nn

    notebook = Notebook(tmp_path, network=nn.Sequential(nn.Linear(4, 9)))
    for block in blocks("docs/environments.md"):
        if block.language == "python":
            notebook.python(block.text)
    assert notebook.names["observations"].shape == (500, 60)
    assert notebook.names["env"].observation_space.shape == (64, 64, 3)
    small = "--set dataset_size=100 --set updates=2 --set evaluation_episodes=2"
    assert "baseline_reward" in notebook.type_in(
        f"bo-service train dqn --set baseline=baseline.safetensors {small}"
    )
