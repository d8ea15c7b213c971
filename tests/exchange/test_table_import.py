import random
from collections import Counter
from contextlib import suppress

import pytest

from bo_service import InputError
from bo_service.core.space import Parameter
from bo_service.exchange import UnsettledError
from bo_service.exchange.inference import infer_parameter

CLEAN = """\
lr,steps,optimizer,seed,reward
0.001,10000,adam,1,1234.5
0.001,10000,adam,2,-12.75
0.0001,250000,sgd,1,
0.03,5000,sgd,1,7.5
"""
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "decimal commas": SEMICOLONS,
    "excel's hint": "sep=;\n" + SEMICOLONS,
    "title rows": "Sweep, May,,,\nby Ana,,,,\n,,,,\n" + CLEAN,
    "title with a comma": "Sweep, May\n" + SEMICOLONS,
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "letter case": CLEAN.replace("seed,reward", "SEED,Reward"),
    "n/a": CLEAN.replace("sgd,1,\n", "sgd,1,N/A\n"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"').replace("250000", '"250,000"'),
    "thousands with points": SEMICOLONS.replace("1234", "1.234").replace("10000", "10 000"),
    "whole numbers with a point": CLEAN.replace("000,", "000.0,"),
    "joined files": CLEAN.replace("0.03,", CLEAN.split()[0] + "\n0.03,"),
    "pandas index": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.split())),
}


def content(history):
    runs = [(run.trial, run.seed, run.state, run.reports) for run in history.runs]
    return repr((history.definition.space, [trial.params for trial in history.trials], runs))


def test_rows_with_equal_parameters_and_a_seed_are_runs_of_one_trial(bring, store):
    imported = bring(CLEAN)
    history = store.load(imported.history.name)
    assert history == imported.history
    assert [(run.trial, run.seed, run.state) for run in history.runs] == [
        (0, 1, "complete"),
        (0, 2, "complete"),
        (1, 1, "failed"),
        (2, 1, "complete"),
    ]
    assert history.score(0) == (1234.5 - 12.75) / 2
    assert imported.inferred == ("lr", "steps", "optimizer")
    assert any("reward is maximised" in note for note in imported.notes)


@pytest.mark.parametrize("way", SAVED)
def test_table_as_people_save_it_gives_the_clean_result(bring, way):
    assert content(bring(SAVED[way]).history) == content(bring(CLEAN).history)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("7.5", "7,5"), "line 5 has 6 cells"),
        (CLEAN.replace("250000,", ""), "line 4 has 4 cells"),
        (CLEAN.replace("7.5", "75%"), "line 5, column reward: '75%' is not a number"),
        (CLEAN.replace("0.03", "0.0.3"), "line 5, column lr: '0.0.3' is not a number"),
        (CLEAN.replace("0.03", "about 0.03"), "line 5, column lr: 'about 0.03' is not a number"),
        (CLEAN.replace("7.5", '"7,5"'), "line 5, column reward: '7,5' a decimal comma"),
        (CLEAN.replace("5000,sgd", "5000,SGD"), "line 5, column optimizer: 'SGD' differs"),
        (CLEAN.replace("adam,2", "adam,2.5"), "line 3, column seed: '2.5' is not a seed"),
        (CLEAN.replace("5000,sgd", '5000,"sgd'), "line 5: .* Close each quote"),
        (CLEAN.replace("steps", "lr"), "two columns are named lr"),
        (CLEAN.replace("steps", ""), "column 2 has no name"),
        (CLEAN + "Mean,,,,409\n", "line 6: 'Mean' starts a summary"),
        (CLEAN.split("\n", 1)[1], "no header was found"),
        (CLEAN.replace("0.0001,250000,sgd", ",,"), "line 4 has no parameter's value"),
        (CLEAN.split()[0], "no rows under the header"),
        ("x,state,reward\n1,odd,2\n", "line 2, column state: 'odd' is not a state"),
        ("x;reward\n1,234;5\n2;6\n", "'1,234' may have a decimal mark or a thousands separator"),
        ("seed,reward\n1,2\n", "no trial has a parameter"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (b"\x80\x04\x95pickle", "not UTF-8"),
        ("", "no header was found"),
    ],
)
def test_table_that_could_be_misread_is_refused_with_its_cause(bring, store, text, message):
    with pytest.raises(InputError, match=message):
        bring(text)
    assert store.names() == []


@pytest.mark.parametrize(("mark", "value"), [(",", 1.234), (".", 1234)])
def test_decimal_flag_settles_a_number_with_two_readings(bring, mark, value):
    history = bring("x;reward\n1,234;5\n2;6\n", decimal=mark).history
    assert history.trials[0].params == {"x": value}


def test_nan_result_fails_its_run_and_a_blank_parameter_is_told(bring):
    imported = bring("x,y,reward\n0.1,0.5,NaN\n0.2,,1\n0.3,0.7,2\n")
    assert [run.state for run in imported.history.runs] == ["failed", "complete", "complete"]
    assert imported.history.trials[1].params == {"x": 0.2}
    assert any("no value for y (1)" in note for note in imported.notes)


def test_direction_and_doubtful_columns_are_asked_for_and_each_answer_works(bring):
    text = "lr,val_loss,eval/acc,wait\n0.1,2.5,0.5,3\n0.2,1.5,0.7,4\n"
    with pytest.raises(UnsettledError, match="--maximize eval/acc"):
        bring(text)
    with pytest.raises(UnsettledError, match="--metric val_loss --metric wait"):
        bring(text, maximize="eval/acc")
    for flags in ({"metric": ["val_*", "wait"]}, {"param": "lr"}):
        history = bring(text, maximize="eval/acc", **flags).history
        assert list(history.definition.space) == ["lr"]
        assert history.runs[0].result == {"val_loss": 2.5, "eval/acc": 0.5, "wait": 3}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"maximize": "rewad"}, "Did you mean reward"),
        ({"maximize": "reward", "minimize": "reward"}, "both given"),
        ({"maximize": "reward +"}, "cannot read"),
        ({"param": ["reward"]}, "both a parameter and a metric"),
        ({"param": ["step"]}, "Did you mean steps"),
        ({"study": "s"}, "--study does not apply"),
        ({"name": " padded"}, "printable characters"),
    ],
)
def test_wrong_flag_is_refused(bring, options, message):
    with pytest.raises(InputError, match=message):
        bring(CLEAN, **options)


def test_ray_table_is_split_by_its_config_prefix(bring):
    imported = bring(
        "trial_id,env_runners/episode_return_mean,done,training_iteration,time_total_s,pid,"
        "config/lr,config/env,config/model/hiddens,config/seed,logdir\n"
        'a1,20.5,True,9,61.5,11,0.01,CartPole-v1,"[64, 64]",1,/a\n'
        'a2,22.5,True,9,60.5,12,0.01,CartPole-v1,"[64, 64]",2,/b\n'
        "a3,,,,,,0.1,CartPole-v1,[32],1,/c\n",
        maximize="env_runners/episode_return_mean",
    )
    history = imported.history
    assert history.definition.settings == {"env": "CartPole-v1"}
    assert history.trials[0].params == {"lr": 0.01, "model/hiddens": [64, 64]}
    assert [(run.trial, run.state, run.seconds) for run in history.runs] == [
        (0, "complete", 61.5),
        (0, "complete", 60.5),
        (1, "failed", 0),
    ]
    assert history.score(0) == 21.5


def test_real_wandb_table_has_its_runs_and_marks_the_killed_ones(bring, user_files):
    path = user_files / "wandb_rl_runs_mjlab.csv"
    with pytest.raises(UnsettledError, match="--maximize"):
        bring(path)
    history = bring(path, maximize="Episode_Reward/motion_body_pos").history
    assert Counter(run.state for run in history.runs) == {"complete": 12, "stopped": 4}
    assert "train_cfg.max_iterations" in history.definition.space
    assert len(history.runs[0].result) == 23


def test_taken_name_is_refused_and_no_study_file_is_left(bring, store, tmp_path):
    before = bring(CLEAN, name="mine").history
    with pytest.raises(InputError, match="already has a study named mine"):
        bring(CLEAN, name="mine", write=tmp_path / "mine.toml")
    assert store.load("mine") == before
    assert not (tmp_path / "mine.toml").exists()


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1e-5, 1e-4, 1e-3, 1e-2], {"low": 1e-5, "high": 1e-2, "log": True}),
        ([0.001, 0.3, 0.5, 0.9], {"low": 0.001, "high": 0.9}),
        ([0.0, 0.01, 1.0, 100.0], {"low": 0.01, "high": 100, "log": True, "also": [0]}),
        ([32, 64, 32, 64], {"choices": [32, 64]}),
        ([3, 9, 5, "auto"], {"low": 3, "high": 9, "type": "int", "also": ["auto"]}),
    ],
)
def test_inferred_parameter_fits_how_its_values_are_spread(values, expected):
    assert Parameter(**infer_parameter(values)) == Parameter(**expected)


def test_mangled_table_is_imported_or_refused_but_never_crashes(bring):
    rng = random.Random(0)
    scraps = [
        *",;\t\n\"'.-e[{0 ",
        "1e999",
        "9" * 400,
        "nan",
        "null",
        "[]",
        "state",
        "params.",
        "\0",
    ]
    for _ in range(300):
        text = rng.choice([CLEAN, SEMICOLONS])
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(scraps) + text[at + rng.randint(0, 4) :]
        with suppress(InputError):
            bring(text)


def test_inferred_parameter_holds_every_value_tried():
    rng = random.Random(0)
    draws = [
        lambda: rng.randint(-3, 40),
        lambda: 10 ** rng.uniform(-8, 8),
        lambda: rng.choice([0, 0.0, 1, True, None, "a", [1], 2**60]),
    ]
    for _ in range(500):
        kinds = rng.sample(draws, rng.randint(1, 3))
        values = [rng.choice(kinds)() for _ in range(rng.randint(1, 12))]
        assert all(map(Parameter(**infer_parameter(values)).holds, values)), values
