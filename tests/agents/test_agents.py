import math
import statistics

import numpy as np
import pytest
import torch
from pydantic import ValidationError

from bo_agents.datasets import experience
from bo_agents.datasets.experience import CACHE, Experience
from bo_agents.spibb import ANY_DQN, DQN, RAMDP, SOFT_SPIBB_DQN, SPIBB_DQN, stacking, training

SMALL = {"dataset_size": 1000, "updates": 40, "width": 16, "evaluation_episodes": 100}
AGENTS = pytest.mark.parametrize(
    "agent", [SPIBB_DQN, SOFT_SPIBB_DQN, RAMDP, DQN], ids=["spibb", "soft", "ramdp", "dqn"]
)


def final(agent, seeds, **params):
    *_, reports = agent.train(SMALL | params, seeds)
    return reports


@AGENTS
def test_each_seed_gets_one_report_of_the_declared_metrics(agent):
    [reports] = agent.train(SMALL, [0, 2**31 - 1, 0])
    assert reports[0] == reports[2] != reports[1]
    for report in reports:
        assert tuple(report) == agent.metrics[:3]
        assert all(type(value) is float for value in report.values())
        assert report["improvement"] == report["reward"] - report["baseline_reward"]


@AGENTS
def test_every_setting_has_a_default_and_a_description(agent):
    fields = agent.settings.model_fields.values()
    assert all(field.description and not field.is_required() for field in fields)


@pytest.mark.parametrize(
    ("agent", "params"),
    [
        (SPIBB_DQN, {"discount": 1.01}),
        (SPIBB_DQN, {"n_wege": 5}),
        (SPIBB_DQN, {"kappa": 1}),
        (SPIBB_DQN, {"n_wedge": math.inf}),
        (RAMDP, {"kappa": math.nan}),
        (RAMDP, {"kappa": -1}),
        (DQN, {"n_wedge": 5}),
        (DQN, {"env": "helicoptre"}),
        (DQN, {"width": 32.5}),
        (DQN, {"noise_factor": 2, "env": "pendulum"}),
        (DQN, {"baseline": "no-such-file.safetensors"}),
        (DQN, {"dataset_size": "many", "recipe": "paper"}),
        (SOFT_SPIBB_DQN, {"epsilon": -1}),
        (ANY_DQN, {"algorithm": "ppo"}),
    ],
)
def test_a_bad_setting_is_refused_by_name_before_training(agent, params):
    with pytest.raises(ValidationError, match=next(iter(params))):
        agent.train(params, [0])


@AGENTS
@pytest.mark.parametrize(
    "params",
    [
        dict.fromkeys(
            ["dataset_size", "width", "depth", "updates", "batch_size", "evaluation_episodes"], 1
        ),
        {"discount": 0, "learning_rate": 1e-30, "target_rate": 1e-30, "warm_up": 0},
        {"discount": 1, "learning_rate": 1, "weight_decay": 1, "target_rate": 1, "depth": 4},
        {"loss": "huber", "warm_up": 1, "width": 512, "batch_size": 4096, "updates": 1},
    ],
)
def test_training_works_at_the_ends_of_the_allowed_ranges(agent, params):
    extreme = {"kappa": 1e6} if agent is RAMDP else {}
    assert -1 <= final(agent, [0], **params, **extreme)[0]["reward"] <= 10


def test_spibb_with_n_wedge_zero_is_dqn():
    assert final(SPIBB_DQN, [0, 1], n_wedge=0) == final(DQN, [0, 1])


def test_ramdp_is_dqn_only_at_kappa_zero():
    assert final(RAMDP, [0, 1], kappa=0) == final(DQN, [0, 1]) != final(RAMDP, [0, 1], kappa=0.5)


def test_spibb_with_a_huge_n_wedge_is_the_baseline():
    assert [report["improvement"] for report in final(SPIBB_DQN, [0, 1], n_wedge=1e300)] == [0, 0]


def test_soft_spibb_with_no_budget_is_the_baseline():
    assert [report["improvement"] for report in final(SOFT_SPIBB_DQN, [0, 1], epsilon=0)] == [0, 0]


@pytest.mark.parametrize(
    ("name", "agent", "own"),
    [
        ("spibb-dqn", SPIBB_DQN, {"n_wedge": 1}),
        ("soft-spibb-dqn", SOFT_SPIBB_DQN, {"epsilon": 2}),
        ("ramdp", RAMDP, {"kappa": 3}),
        ("dqn", DQN, {}),
    ],
)
def test_choosing_an_algorithm_trains_that_agent(name, agent, own):
    chosen = final(ANY_DQN, [0], algorithm=name, n_wedge=1, epsilon=2, kappa=3)
    assert chosen == final(agent, [0], **own)


def test_seeds_share_a_dataset_only_when_asked():
    def states(seed, **params):
        return Experience(DQN.settings(**SMALL, **params), seed).data.states.tolist()

    assert states(1, dataset_seed=7) == states(2, dataset_seed=7) == states(7) != states(1)
    first, second = final(DQN, [1, 2], dataset_seed=7)
    assert first != second


def test_the_papers_recipe_sets_defaults_that_a_setting_overrides():
    paper = DQN.settings(recipe="paper")
    assert (paper.hidden_sizes, paper.updates, paper.target_period) == ([32, 128, 32], 156_250, 11)
    cartpole = DQN.settings(recipe="paper", env="noisy-cartpole", dataset_size=64, loss="squared")
    assert (cartpole.learning_rate, cartpole.updates, cartpole.loss) == (2.5e-4, 1000, "squared")


@pytest.mark.parametrize("env", ["noisy-cartpole", "pendulum", "gridworld"])
def test_the_defaults_beat_the_baseline_beyond_helicopter(env):
    [reports] = SPIBB_DQN.train({"env": env, "evaluation_episodes": 200}, [0, 1])
    assert min(report["improvement"] / abs(report["baseline_reward"]) for report in reports) > 0.2


def test_soft_spibb_beats_the_baseline():
    [reports] = SOFT_SPIBB_DQN.train({}, range(3))
    assert min(report["improvement"] for report in reports) > 0.5


def test_a_seeds_result_does_not_depend_on_who_its_neighbours_are():
    first, second = (
        final(SPIBB_DQN, [0, 1, 2, 3], n_wedge=1),
        final(SPIBB_DQN, [0, 7, 8, 3], n_wedge=1),
    )
    assert (first[0], first[3]) == (second[0], second[3])


def test_a_diverged_seed_reports_nan_and_spares_its_neighbours(monkeypatch):
    healthy, real = final(SPIBB_DQN, [0, 1, 2, 3]), training.problem

    doomed = Experience(SPIBB_DQN.settings(**SMALL), 0).data

    def poisoned(settings, evidence):
        task = real(settings, evidence)
        return task._replace(rewards=task.rewards * math.inf) if task.data is doomed else task

    monkeypatch.setattr(training, "problem", poisoned)
    diverged, *others = final(SPIBB_DQN, [0, 1, 2, 3])
    assert math.isnan(diverged["reward"]) and math.isnan(diverged["improvement"])
    assert others == healthy[1:]


@pytest.mark.parametrize("reports", [3, 7])
def test_asking_for_a_curve_does_not_change_the_result(reports):
    curve = list(SPIBB_DQN.train(SMALL | {"n_wedge": 1, "reports": reports}, [0, 1, 2]))
    assert len(curve) == reports
    assert curve[0] != curve[-1] == final(SPIBB_DQN, [0, 1, 2], n_wedge=1)


def test_a_later_trial_reuses_the_dataset_and_gets_the_same_result(monkeypatch):
    CACHE.clear()
    cold = final(SPIBB_DQN, [0, 1], n_wedge=1)
    monkeypatch.setattr(experience, "collect", None)
    final(SPIBB_DQN, [0, 1], n_wedge=2, discount=0.5)
    assert final(SPIBB_DQN, [0, 1], n_wedge=1) == cold


def test_training_leaves_global_state_as_it_found_it():
    def state():
        numpy_state = np.random.get_state()
        return torch.get_rng_state().tolist(), numpy_state[1].tolist(), numpy_state[2]

    before, threads = state(), torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        for _ in SPIBB_DQN.train(SMALL | {"reports": 2}, [0, 1]):
            assert torch.get_num_threads() == 3
            assert torch.is_grad_enabled()
    finally:
        torch.set_num_threads(threads)
    assert state() == before


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("count", [0, 1, 5, 333, 1111])
def test_stacks_are_bounded_and_keep_the_seeds_in_order(count, device):
    stacks = stacking.share_out(range(count), DQN.settings(), 10_000, 13, device)
    assert [seed for stack in stacks for seed in stack] == list(range(count))
    assert all(1 <= len(stack) <= stacking.LIMITS[device].seeds for stack in stacks)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_wide_states_make_smaller_stacks(device):
    stacks = stacking.share_out(range(300), DQN.settings(), 10_000, 506, device)
    assert max(map(len, stacks)) * 10_000 * 506 <= stacking.LIMITS[device].data


def test_spibb_beats_the_baseline_in_every_run_while_dqn_falls_below_it():
    [safe], [plain] = SPIBB_DQN.train({"n_wedge": 5}, range(24)), DQN.train({}, range(12))
    assert statistics.mean(report["reward"] for report in safe) >= 2.9
    assert statistics.mean(report["improvement"] for report in safe) >= 0.6
    assert min(report["improvement"] for report in safe) > 0
    assert statistics.mean(report["improvement"] for report in plain) < 0
