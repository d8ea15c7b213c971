import json

import gymnasium
import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from bo_agents import load_policy, spibb
from bo_agents.offline.split import split_rows
from bo_agents.spibb import SPIBB_DQN
from bo_agents.task import TaskSettings


def result(params, seed=0, confirming=False, agent=SPIBB_DQN):
    *_, [report] = agent.train(params, [seed], confirming=confirming)
    return report


@pytest.mark.parametrize("name", ["SPIBB_DQN", "SOFT_SPIBB_DQN", "RAMDP", "DQN", "ANY_DQN"])
def test_every_agent_improves_on_a_log_and_makes_no_environment(make_log, saved, monkeypatch, name):
    monkeypatch.setattr(gymnasium, "make", None)
    monkeypatch.setattr(TaskSettings, "environment", None)
    agent = getattr(spibb, name)
    params = {k: v for k, v in saved(make_log()).items() if k in agent.settings.model_fields}
    report = result(params, agent=agent)
    assert agent.estimates(params) and not agent.estimates({})
    assert tuple(report) == agent.metrics
    assert report["improvement"] > 2 * report["improvement_error"]


def test_the_search_never_sees_the_verdicts_episodes(make_log, saved):
    log = make_log()
    trained, kept = split_rows(log.episode.to_numpy(), confirming=True)
    assert (trained ^ kept).all()
    other = log.copy()
    other.loc[kept, ["reward", "obs_0", "next_obs_0"]] += 10
    params, changed = saved(log), saved(other, "other.csv")
    assert result(params) == result(changed)
    verdicts = [result(each, confirming=True)["baseline_reward"] for each in (params, changed)]
    assert verdicts[1] > verdicts[0] + 40
    assert result(params, seed=1)["baseline_reward"] == result(params)["baseline_reward"]


@pytest.mark.parametrize("counts", ["distance", "learned"])
def test_rescaling_a_column_changes_nothing(make_log, saved, tmp_path, counts):
    log = make_log()
    other = log.copy()
    other[["obs_0", "next_obs_0"]] = other[["obs_0", "next_obs_0"]] * 1.8 + 1e4
    other[["obs_1", "next_obs_1"]] *= 1e-7
    reports, tables = [], []
    for name, each in (("a", log), ("b", other)):
        params = saved(each, f"{name}.csv", counts=counts)
        reports.append(result(params))
        SPIBB_DQN.save_policy(params, 0, tmp_path / name)
        tables.append(load_policy(tmp_path / name).probabilities(each[["obs_0", "obs_1"]]))
    assert reports[0] == pytest.approx(reports[1], rel=1e-5)
    np.testing.assert_allclose(*tables, atol=1e-5)


def test_a_saved_policy_speaks_the_logs_units_and_names_without_the_log(make_log, saved, tmp_path):
    SPIBB_DQN.save_policy(
        saved(make_log(probabilities=True).assign(obs_2=7, next_obs_2=7)), 0, tmp_path
    )
    (tmp_path / "log.csv").unlink()
    policy = load_policy(tmp_path)
    assert tuple(policy.actions) == ("cool", "warm")
    assert (policy.act([24, 3000, 7]), policy.act([16, 3000, 7])) == ("cool", "warm")
    assert policy.probabilities([20, 4700, 8]) == pytest.approx([0.7, 0.3], abs=0.03)


def test_a_supplied_baseline_is_used_unless_it_did_not_log_the_data(make_log, saved, tmp_path):
    def supplied(name, *probabilities):
        layer = {"0.weight": torch.zeros(2, 2), "0.bias": torch.tensor(probabilities).log()}
        save_file(layer, tmp_path / name)
        return saved(make_log(), baseline=str(tmp_path / name), n_wedge=1e6)

    SPIBB_DQN.save_policy(supplied("right.safetensors", 0.7, 0.3), 0, tmp_path / "policy")
    assert load_policy(tmp_path / "policy").probabilities([20, 3000]) == pytest.approx([0.7, 0.3])
    with pytest.raises(ValueError, match="predicts the logged actions much worse"):
        SPIBB_DQN.check(supplied("wrong.safetensors", 0.1, 0.9))


def test_logs_and_settings_that_cannot_be_used_say_why(make_log, saved):
    with pytest.raises(ValueError, match="need 25 episodes, and it has 24"):
        SPIBB_DQN.check(saved(make_log(episodes=24)))
    with pytest.raises(ValueError, match="every row has the same action"):
        SPIBB_DQN.check(saved(make_log().assign(action=0)))
    with pytest.raises(ValueError, match="env is for a simulator"):
        SPIBB_DQN.check(saved(make_log(), env="helicopter"))
    with pytest.raises(ValueError, match="Add dataset"):
        SPIBB_DQN.check({"columns": "action=move"})


def test_the_smallest_logs_give_finite_estimates(make_log, saved):
    one_step = make_log(episodes=5).assign(episode=range(25), terminated=True)
    for log in (make_log(episodes=25), one_step, make_log(episodes=25).assign(reward=0)):
        assert np.isfinite(list(result(saved(log)).values())).all()


def test_the_fingerprint_follows_the_contents_and_not_the_name(make_log, saved):
    first = SPIBB_DQN.fingerprint(saved(make_log()))
    assert first == SPIBB_DQN.fingerprint(saved(make_log(), "copy.csv"))
    assert first != SPIBB_DQN.fingerprint(saved(make_log(seed=1)))
    assert SPIBB_DQN.fingerprint({"env": "helicopter"}) is None


def test_describe_gives_the_ends_and_each_actions_coverage(make_log, saved):
    log = make_log()
    facts = json.loads(json.dumps(SPIBB_DQN.describe(saved(log))))
    assert (facts["transitions"], facts["true ends"], facts["time-outs"]) == (1500, 0, 300)
    assert {row["action"]: row["rows"] for row in facts["actions"]} == dict(
        log.action.value_counts()
    )
    assert facts["actions"][0]["median count"] > facts["actions"][1]["median count"]
    assert "need 25 episodes" in SPIBB_DQN.describe(saved(log[:50]))["notes"]


def test_long_episodes_get_the_gentler_recipe_where_nothing_else_was_set():
    settings = SPIBB_DQN.settings(dataset="log.csv", updates=10)
    assert settings.for_log(20, 4) == settings
    assert settings.for_log(20, 30).updates == 10
    assert settings.for_log(400, 4).learning_rate < settings.learning_rate
