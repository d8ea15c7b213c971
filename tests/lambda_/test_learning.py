from pathlib import Path

import gymnasium
import numpy as np
import pytest

from bo_agents import load_policy
from bo_agents.lambda_ import LAMBDA
from bo_service import InputError, Study

TOY = {"preset": "tiny", "updates": 300, "reports": 1, "model_rate": 0.01, "actor_rate": 0.003}


@pytest.fixture(autouse=True)
def toy_tasks(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)


def result(seed=0, folders=None, **params):
    *_, [report] = LAMBDA.train(params, [seed], folders=folders)
    return report


def test_the_agent_gives_up_reward_to_keep_within_the_limit():
    task = TOY | {"env": "toy_tasks:Throttle-v0", "cost_limit": 5, "multiplier_step": 0.005}
    free, bound = result(**task, constrained=False), result(**task)
    assert free["reward"] > 35 and free["cost"] == 20
    # Full reverse earns under 1, and the best that costs nothing is 20.
    assert 8 < bound["reward"] < 25 and bound["cost"] <= 5
    assert bound["cost_regret"] < free["cost_regret"] / 2


def test_the_agent_learns_that_an_episode_can_end():
    assert result(**TOY, env="toy_tasks:Cliff-v0")["reward"] > 20


def test_the_general_defaults_swing_a_pendulum_up():
    short = {"steps": 30_000, "updates": 400, "reports": 1, "evaluation_episodes": 20}
    # A random policy earns about −1,200.
    assert result(1, env="Pendulum-v1", **short)["reward"] > -400


def test_a_saved_policy_earns_what_was_reported(tmp_path):
    report = result(**TOY, env="toy_tasks:Throttle-v0", action_repeat=3, folders=[tmp_path])
    policy, env = load_policy(tmp_path / "policy"), gymnasium.make("toy_tasks:Throttle-v0")
    for _ in range(2):
        policy.reset()
        observation, total, over = env.reset()[0], 0.0, False
        while not over:
            observation, reward, _, over, _ = env.step(policy.act(observation))
            total += reward
        assert total == pytest.approx(report["reward"], abs=1e-3)
    with pytest.raises(ValueError, match=r"shape \(1,\), not \(2, 1\)"):
        policy.act([[0.0], [0.0]])


def test_images_train_and_their_policy_saves(tmp_path):
    params = {"preset": "tiny", "images": True, "updates": 3, "model_updates": 3, "steps": 1200}
    assert np.isfinite(result(**params, reports=1, folders=[tmp_path])["reward"])
    LAMBDA.save_policy(params, 0, tmp_path / "again")
    image = np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)
    first, second = (load_policy(tmp_path / name).act(image) for name in ("policy", "again"))
    assert first.shape == (2,) and first.any() and np.array_equal(first, second)


def test_a_seeds_result_does_not_depend_on_its_neighbours_or_on_reports():
    params = {"preset": "tiny", "updates": 20}
    *_, together = LAMBDA.train(params, [3, 4])
    assert together[1] == result(4, **params, reports=1) != together[0]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"env": "CartPole-v1"}, "continuous"),
        ({"env": "pointgoal"}, "point-goal"),
        ({"steps": 100}, "warm_up_steps"),
        ({"action_scale": [1, 1, 1]}, "action_scale has 3 entries, and point-goal has 2 actions"),
        ({"env": "Pendulum-v1", "python": "/no/such/python"}, "cannot run"),
    ],
)
def test_bad_settings_are_refused_before_training(params, message):
    with pytest.raises(ValueError, match=message):
        LAMBDA.check(params)


@pytest.mark.parametrize("place", ["settings", "space"])
@pytest.mark.parametrize(
    ("env", "message"), [("toy_tasks:Costs-v0", "not 'Costs'"), ("toy_tasks:Harm-v0", "gave none")]
)
def test_a_cost_that_is_never_given_cannot_pass_as_safe(tmp_path, place, env, message):
    definition = {
        "name": "safe",
        "agent": "lambda",
        "settings": {"preset": "tiny"},
        "space": {"discount": {"low": 0.8, "high": 0.9}},
        "objective": {"maximize": "reward", "subject_to": ["cost <= 25"]},
        "budget": {"trials": 1},
    }
    definition[place]["env"] = env if place == "settings" else {"choices": ["point-goal", env]}
    with pytest.raises(InputError, match=message):
        Study.open(definition, store=tmp_path / "s.db").run()


def test_an_environments_module_is_found_beside_the_study_file(user):
    (user.path / "sub").mkdir()
    (user.path / "sub" / "mine.py").write_text(Path(__file__).with_name("toy_tasks.py").read_text())
    (user.path / "sub" / "s.toml").write_text(
        'agent = "lambda"\n[settings]\npreset = "tiny"\nupdates = 4\nenv = "mine:Throttle-v0"\n'
        "[space]\ndiscount = { low = 0.8, high = 0.99 }\n[budget]\ntrials = 1\nseeds = 1\n"
        '[objective]\nmaximize = "reward"\nsubject_to = ["cost <= 25"]\n'
    )
    user.finish("run", "sub/s.toml")
    assert [run.state for run in Study.open("s", user.path / "bo-service.db").history.runs] == [
        "complete"
    ]


@pytest.mark.parametrize(
    "other",
    [{"images": True}, {"preset": "long"}, {"preset": "paper"}, {"env": "SafetyPointGoal1-v0"}],
)
def test_what_was_tuned_on_point_goals_states_applies_nowhere_else(other):
    tuned, plain = LAMBDA.settings(), LAMBDA.settings(env="Pendulum-v1")
    assert tuned.updates < plain.updates and tuned.swag_scale < plain.swag_scale
    assert LAMBDA.settings(**other).updates >= plain.updates
    assert LAMBDA.settings(**other).swag_scale == plain.swag_scale
    assert LAMBDA.settings(updates=7).updates == 7
