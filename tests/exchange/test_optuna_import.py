import math
import shutil
from collections import Counter

import optuna
import pytest

from bo_service import InputError, Study

optuna.logging.set_verbosity(optuna.logging.ERROR)
pytestmark = pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
STATES = {"COMPLETE": "complete", "FAIL": "failed", "PRUNED": "stopped", "RUNNING": "stopped"}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "an odd #name.db"


@pytest.fixture
def create(path):
    def created(name="s", **options):
        sampler = options.pop("sampler", optuna.samplers.RandomSampler(0))
        url = f"sqlite:///{path}"
        return optuna.create_study(storage=url, study_name=name, sampler=sampler, **options)

    return created


def assert_same(history, trials):
    assert len(history.trials) == len(history.runs) == len(trials)
    for theirs, ours, run in zip(trials, history.trials, history.runs, strict=True):
        values = {**history.definition.settings, **ours.params}
        assert {name: (values[name], type(values[name])) for name in theirs.params} == {
            name: (value, type(value)) for name, value in theirs.params.items()
        }
        assert run.state == STATES[theirs.state.name]
        assert run.started == theirs.datetime_start.timestamp()
        if theirs.value is not None:
            assert run.result["reward"] == theirs.value
        assert run.state != "complete" or history.inside(ours)


def mixed(trial):
    x = trial.suggest_float("x", 1e-4, 1, log=True)
    trial.suggest_float("dropout", 0, 0.7, step=0.1)
    trial.suggest_int("batch", 16, 64, step=16)
    trial.suggest_int("fixed", 3, 3)
    trial.suggest_categorical("clip", [None, 1.5, "auto", False])
    if trial.suggest_categorical("optimizer", ["adam", "sgd"]) == "sgd":
        trial.suggest_float("momentum", 0, 1)
    for layer in range(trial.suggest_int("layers", 1, 2)):
        trial.suggest_int(f"width_{layer}", 8, 512, log=True)
    return x


def test_real_store_matches_what_optuna_reads_and_is_left_untouched(bring, user_files, path):
    original = user_files / "optuna_rl_pid.db"
    shutil.copyfile(original, path)
    history = bring(path).history
    assert path.read_bytes() == original.read_bytes()
    assert Counter(run.state for run in history.runs) == {"complete": 26, "failed": 1}
    assert history.definition.objective.minimize == "reward"
    study = optuna.load_study(study_name=None, storage=f"sqlite:///{path}")
    assert_same(history, study.trials)
    assert history.definition.space["learning_rate"].log


def test_every_kind_of_distribution_keeps_its_values_and_conditions(bring, create, path):
    study = create(direction="maximize")
    study.optimize(mixed, n_trials=16)
    history = bring(path).history
    assert_same(history, study.trials)
    space = history.definition.space
    assert history.definition.objective.maximize == "reward"
    assert history.definition.settings == {"fixed": 3}
    assert space["batch"].choices == [16, 32, 48, 64]
    assert space["dropout"].choices == pytest.approx([n / 10 for n in range(8)])
    assert space["momentum"].when == {"optimizer": ["sgd"]}
    assert space["width_1"].when == {"layers": [2]}
    assert (space["width_0"].bounds, space["width_0"].log) == ((8, 512), True)


def test_changed_range_becomes_one_that_spans_both(bring, create, path):
    study = create()
    study.optimize(lambda trial: trial.suggest_float("x", 0, 1), n_trials=2)
    study.optimize(lambda trial: trial.suggest_float("x", 0.5, 9), n_trials=2)
    assert bring(path).history.definition.space["x"].bounds == (0, 9)


def test_unfinished_trials_keep_their_curves_and_are_never_left_running(bring, create, path):
    study = create()
    for end in ("COMPLETE", "PRUNED", "FAIL", None):
        trial = study.ask()
        trial.suggest_float("x", 0, 1)
        trial.set_user_attr("cost", 3)
        trial.set_user_attr("host", "a")
        for step, value in enumerate([math.nan, -math.inf, 2.0]):
            trial.report(value, step)
        if end:
            value = math.inf if end == "COMPLETE" else None
            study.tell(trial, value, optuna.trial.TrialState[end])
    study.enqueue_trial({"x": 0.5})
    history = bring(path).history
    assert_same(history, study.trials[:4])
    curves = [str([report["reward"] for report in run.reports]) for run in history.runs]
    assert curves == ["[nan, -inf, 2.0, inf]", *["[nan, -inf, 2.0]"] * 3]
    assert history.runs[1].result == {"reward": 2.0, "cost": 3.0}


def test_several_objectives_are_all_kept_and_the_choice_is_told(bring, create, path):
    study = create(directions=["minimize", "maximize"])
    study.set_metric_names(["eval/loss", "speed"])
    study.optimize(lambda trial: (trial.suggest_float("x", 0, 1), 2.0), n_trials=2)
    imported = bring(path)
    assert imported.history.definition.objective.minimize == "`eval/loss`"
    assert imported.history.runs[0].result == {"eval/loss": study.trials[0].values[0], "speed": 2}
    assert any("--maximize speed" in note for note in imported.notes)


def test_constraints_stay_constraints(bring, create, path):
    study = create()
    trial = study.ask()
    trial.set_constraint("memory", trial.suggest_float("x", 0, 1) - 2)
    study.tell(trial, 1.0)
    history = bring(path).history
    assert history.definition.objective.subject_to == ["constraint_memory <= 0"]
    assert history.runs[0].result["constraint_memory"] == trial.params["x"] - 2


def test_attribute_named_reward_is_not_overwritten_by_the_value(bring, create, path):
    study = create()
    study.optimize(
        lambda trial: trial.set_user_attr("reward", 7) or trial.suggest_int("n", 1, 9), n_trials=1
    )
    history = bring(path).history
    assert history.definition.objective.minimize == "value"
    assert history.runs[0].result == {"reward": 7, "value": study.trials[0].value}


def test_store_with_several_studies_asks_which(bring, create, path):
    for name, trials in (("first", 1), ("second", 2)):
        create(name).optimize(lambda t: t.suggest_float(t.study.study_name, 0, 1), n_trials=trials)
    with pytest.raises(InputError, match="--study second"):
        bring(path)
    with pytest.raises(InputError, match="Did you mean second"):
        bring(path, study="secnd")
    history = bring(path, study="second").history
    assert (len(history.trials), list(history.definition.space)) == (2, ["second"])


def test_dataframe_csv_needs_a_direction_and_then_gives_the_same_trials(bring, create):
    study = create()
    study.optimize(mixed, n_trials=16)
    text = study.trials_dataframe().drop(columns="params_clip").to_csv()
    with pytest.raises(InputError, match="--minimize value"):
        bring(text)
    history = bring(text, minimize="value").history
    assert history.definition.objective.minimize == "reward"
    assert [run.result for run in history.runs] == [{"reward": t.value} for t in study.trials]
    for ours, theirs in zip(history.trials, study.trials, strict=True):
        assert {**ours.params, "fixed": 3, "clip": theirs.params["clip"]} == theirs.params
    assert history.definition.space["momentum"].when == {"optimizer": ["sgd"]}
    assert history.definition.space["width_1"].type == "int"


def test_truncated_store_is_refused(bring, create, path):
    create().optimize(mixed, n_trials=1)
    path.write_bytes(path.read_bytes()[:10_000])
    with pytest.raises(InputError, match="cannot be read"):
        bring(path)


def test_imported_study_has_posteriors_rescores_and_carries_on(create, path, tmp_path):
    from bo_service.search.posterior import posterior_after

    create().optimize(lambda trial: (trial.suggest_float("x", 0, 1) - 0.3) ** 2, n_trials=10)
    study = Study.import_file(path, store=tmp_path / "ours.db")
    assert len(posterior_after(study.history, 6).history.trials) == 6
    assert study.best().params["x"] < 0.5 < study.best(maximize="reward").params["x"]
    study.set_budget(trials=11, runs=11)
    study.run(lambda params, seed: (params["x"] - 0.3) ** 2)
    ours = study.history.search_runs[10:]
    assert [(run.state, run.decision) for run in ours] == [("complete", 0)]
