import json

from bo_agents import load_policy


def test_a_study_with_no_simulator_labels_its_scores_as_estimates(user, make_log):
    make_log().to_csv(user.path / "log.csv", index=False)
    user.define(
        agent="spibb-dqn",
        settings={"dataset": "log.csv", "updates": 100},
        space={"n_wedge": {"low": 0.3, "high": 1}},
        budget={"trials": 2, "seeds": 1, "confirm": 3},
    )
    assert "time-outs" in user.finish("dataset", "check", "log.csv")
    assert "offline estimate" in user.finish("run", "study.toml")
    best = json.loads(user.finish("best", "study", "--json"))
    assert best["estimated"] is True
    assert best["verdict"]["outcome"] == "pass"
    user.finish("policy", "study", "--out", "policy")
    assert load_policy(user.path / "policy").act([25, 3000]) == "cool"


def test_a_log_in_which_no_action_is_better_says_to_keep_the_baseline(user, make_log):
    log = make_log()
    log.assign(reward=make_log(seed=1).reward).to_csv(user.path / "log.csv", index=False)
    user.define(
        agent="spibb-dqn",
        settings={"dataset": "log.csv", "updates": 100},
        space={"n_wedge": {"low": 0.3, "high": 1}},
        budget={"trials": 2, "seeds": 1, "confirm": 3},
    )
    assert "keep the baseline" in user.finish("run", "study.toml").lower()
