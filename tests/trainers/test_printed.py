import math

import pytest

from bo_service.trainers.patterns import Pattern
from bo_service.trainers.printed import Reader
from bo_service.trainers.protocol import RunError

SB3_TABLE = """
---------------------------------
| rollout/           |          |
|    ep_len_mean     | 22.3     |
|    ep_rew_mean     | {reward} |
| time/              |          |
|    total_timesteps | {steps}  |
---------------------------------
"""


def read(text, *patterns, needed=("reward",)):
    reader = Reader([Pattern(pattern) for pattern in patterns], needed)
    reports = list(reader.reports(text.splitlines()))
    reader.check_heard("")
    return reports


def test_each_table_is_one_report():
    text = SB3_TABLE.format(reward=-22.5, steps=10) + SB3_TABLE.format(reward="1.2e+03", steps=20)
    assert read(text, r"ep_rew_mean\s*\|\s*(\S+)", r"total_timesteps \| (?P<steps>\d+)") == [
        {"reward": -22.5, "steps": 10},
        {"reward": 1200, "steps": 20},
    ]


def test_a_metric_that_is_printed_less_often_keeps_its_latest_value():
    text = "size 9\nloss 5\nloss 4\nreward 1\nloss 3\nreward 2\nloss 2"
    assert read(text, r"size (?P<size>\d+)", r"loss (?P<loss>\d+)", r"reward (\d+)") == [
        {"size": 9, "loss": 4, "reward": 1},
        {"size": 9, "loss": 2, "reward": 2},
    ]


def test_json_metrics_may_come_on_separate_lines():
    text = '{"reward": 1}\n{"cost": 2}\nINFO:root:{"reward": 3}\n{"cost": 4}\n{"seconds": 9}'
    assert read(text, needed=("reward", "cost")) == [
        {"reward": 1, "cost": 2},
        {"reward": 3, "cost": 4},
    ]


@pytest.mark.parametrize("value", ["NaN", "nan", "-nan", "null", '"NaN"', "-inf", "Infinity"])
def test_json_that_is_not_finite_is_not_passed_over(value):
    *_, last = read(f'{{"reward": 1}}\n{{"reward": {value}}}')
    assert not math.isfinite(last["reward"])


def test_words_in_a_numbers_place_matter_only_when_no_number_follows():
    assert read("reward dense\nreward 2", r"reward (\S+)") == [{"reward": 2}]
    with pytest.raises(RunError, match="not a plain number"):
        read("reward 2\nreward None", r"reward (\S+)")


def test_a_misspelt_metric_is_pointed_out():
    with pytest.raises(RunError, match=r"number for reward. Did you mean mean_reward"):
        read('{"mean_reward": 1}')


@pytest.mark.parametrize(
    ("pattern", "line", "value"),
    [
        (r"reward (\S+)", "reward 1,234.5", 1234.5),
        (r"reward (\S+)", "reward −2.5e-3, next", -0.0025),
        (r"reward ([\d.]+)", "reward 12.5.", 12.5),
        (r"reward ([\d.]+)", "reward -3.5", -3.5),
        (r"reward (\d+\.\d+)", "reward -inf", -math.inf),
        (r"reward ([\d.]+)", "reward nan", math.nan),
        (r"^\d+,([\d.]+),", "10,3.5,200", 3.5),
        (r"\.\.\.([\d.]+)", "done...7", 7),
        (r"reward ([\d.]+)", "." * 100_000 + " reward 4", 4),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_number_is_read_whole(pattern, line, value):
    assert read(line, pattern) == [{"reward": pytest.approx(value, nan_ok=True)}]


@pytest.mark.parametrize(
    ("pattern", "line"),
    [
        (r"reward ([\d.]+)", "reward 1,234.5"),
        (r"([\d.]+)$", "reward 1,234.5"),
        (r"step \d+, reward ([\d.]+)", "step 1, reward 1,234.5"),
        (r"reward (\S+)", "reward 1,234"),
        (r"reward (\S+)", "reward 3,5"),
        (r"reward (\S+)", "reward 1_0"),
        (r"reward ([\d.]+)", "reward 1.2e+03"),
        (r"reward ([\d.]+)", "reward 1.2k"),
        (r"reward (\d+)", "reward 12.5"),
        (r"reward.*([\d.]+)", "reward 125"),
        (r"reward.*?([\d.]+)", "reward -12"),
    ],
)
def test_a_number_is_never_silently_misread(pattern, line):
    with pytest.raises(RunError, match="take the whole number"):
        read(line, pattern)
