from pathlib import Path

import pytest

from bo_service import InputError
from bo_service.core.reading import read_file
from bo_service.trainers.arguments import CommandLine
from bo_service.trainers.protocol import Job

CONDITIONAL = {
    "target": {"choices": [True, False]},
    "period": {"low": 1, "high": 9, "when": {"target": True}},
}


@pytest.fixture
def arguments(user):
    def make(words, params, **sections):
        definition = read_file(user.define(command=["echo", *words], **sections))
        return CommandLine(definition, user.path).words(Job(0, params, 7, Path("/run")))[1:]

    return make


def test_without_placeholders_every_value_becomes_a_flag(arguments):
    params = {"env": "a b; $c", "layers": [64, 64], "fast": True, "x": -1e-5}
    assert arguments(["--out={run_dir}"], params) == [
        "--out=/run",
        "--env=a b; $c",
        "--layers=[64, 64]",
        "--fast=true",
        "--x=-0.00001",
        "--seed=7",
    ]


@pytest.mark.parametrize(
    ("words", "x", "expected"),
    [
        (["-l", "{x}", "rng={seed}"], 0.5, ["-l", "0.5", "rng=7"]),
        (['{"opt": {"lr": {x}}}', "{}", ""], 2, ['{"opt": {"lr": 2}}', "{}", ""]),
        (["${{HOME}}/{x}", "{{x}}"], "{seed}", ["${HOME}/{seed}", "{x}"]),
        (["--quiet", "{x}"], "", ["--quiet"]),
    ],
)
def test_with_placeholders_the_command_is_as_written(arguments, words, x, expected):
    assert arguments(words, {"x": x}) == expected


@pytest.mark.parametrize(
    "period", [["--period", "{period}"], ["--period={period}"], ["p={period}"]]
)
def test_a_parameter_that_is_switched_off_takes_its_flag_with_it(arguments, period):
    words = ["--target={target}", "--quiet", *period]
    assert arguments(words, {"target": False}, space=CONDITIONAL) == ["--target=false", "--quiet"]


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"command": ["absent-program"]}, "there is no program absent-program"),
        ({"command": ["python train.py"]}, r'command = \["python", "train.py"\]'),
        ({"command": ["train.py"]}, "Name its interpreter first"),
        ({"command": ["python", "-u", "trian.py"]}, "there is no file .*trian.py"),
        ({"command": ["echo", ">", "log"]}, "no shell is involved"),
        ({"command": ["echo", "{x}", "{sead}"]}, "{sead} is no parameter.*Did you mean seed"),
        ({"command": ["echo", "{x:.3f}"]}, "is not a placeholder. Write {x}"),
        ({"command": ["echo", "{seed}"]}, r'\[space\] x: .*Add "--x={x}"'),
        ({"command": ["echo", "{x}"], "settings": {"env": "a"}}, r"\[settings\] env: .*never get"),
        ({"settings": {"seed": 1}}, "the tuner gives each run its own"),
        ({"command": ["echo", "{target},{period}"], "space": CONDITIONAL}, "argument of its own"),
        ({"pattern": "reward ("}, "not a regular expression"),
        ({"pattern": r"(\d+) (\d+)"}, "has 2 groups"),
        ({"pattern": r"(?P<rewrad>\S+)"}, "no group gives reward"),
        ({"folder": "absent"}, "there is no folder"),
    ],
)
def test_a_command_that_cannot_work_is_refused_before_the_study_is_stored(user, sections, message):
    user.write("train.py", "")
    user.define(**{"command": ["echo"], **sections})
    with pytest.raises(InputError, match=f"study.toml: .*{message}"):
        user.open()
    assert not user.store.exists()
