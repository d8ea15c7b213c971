import os
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch import nn

from bo_agents.baseline import SoftmaxPolicy, find_baseline, load_baseline, making
from bo_agents.baseline.making import stop_early
from bo_agents.datasets.experience import Experience
from bo_agents.envs import Helicopter, NoisyCartPole
from bo_agents.envs.episodes import mean_return
from bo_agents.task import TaskSettings
from bo_agents.threads import map_on_cores

ENV = Helicopter()


def score(policy):
    [reward] = map_on_cores(
        lambda rng: mean_return(ENV, policy, 50_000, rng), [np.random.default_rng(0)]
    )
    return reward


def test_the_packaged_baseline_scores_about_as_the_papers_does():
    assert 2.2 <= score(load_baseline("helicopter")) <= 2.33


def test_online_dqn_stops_in_the_range_asked_and_survives_saving(tmp_path):
    [policy] = map_on_cores(lambda seed: stop_early(ENV, 0.5, 1.5, seed), [0])
    policy.save(tmp_path / "baseline.safetensors")
    assert (
        0.45
        <= score(SoftmaxPolicy.load(tmp_path / "baseline.safetensors"))
        == score(policy)
        <= 1.55
    )


def test_the_cartpole_baseline_scores_about_as_the_papers_does():
    policy, rng = load_baseline("noisy-cartpole"), np.random.default_rng(0)
    assert 70 <= mean_return(NoisyCartPole(), policy, 2000, rng) <= 85


@pytest.mark.parametrize(("env", "features"), [("FrozenLake-v1", 16), ("CartPole-v1", 4)])
def test_a_gymnasium_baseline_is_trained_once_and_always_alike(
    env, features, tmp_path, monkeypatch
):
    brief = making.GENERAL.settings.model_copy(update={"updates": 400})
    monkeypatch.setattr(making, "GENERAL", replace(making.GENERAL, settings=brief))

    def trained(cache):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / cache))
        [policy] = map_on_cores(load_baseline.__wrapped__, [env])
        return policy(np.eye(features, dtype=np.float32)).tolist()

    first = trained("first")
    assert trained("second") == first
    monkeypatch.setattr(making, "best_network", None)
    assert trained("first") == first


def test_a_supplied_network_is_a_softmax_of_its_outputs(tmp_path):
    sizes = [4, 5, 6, 7, 8, 9, 10, 9]
    layers = [part for pair in pairwise(sizes) for part in (nn.Linear(*pair), nn.ReLU())]
    network, states = nn.Sequential(*layers[:-1]), torch.linspace(-9, 9, 40).view(10, 4)
    save_file(network.state_dict(), tmp_path / "mine.safetensors")
    policy, _ = find_baseline("helicopter", str(tmp_path / "mine.safetensors"))
    np.testing.assert_allclose(policy(states.numpy()), network(states).softmax(1).detach(), 1e-5)


def test_a_rewritten_baseline_logs_a_new_dataset(tmp_path):
    path = tmp_path / "table.safetensors"
    for action in (0, 2):
        save_file({"probabilities": torch.eye(4)[[action] * 25]}, path)
        os.utime(path, (action, action))
        settings = TaskSettings(env="gridworld", baseline=str(path), dataset_size=50)
        assert set(Experience(settings, 0).data.actions) == {action}


@pytest.mark.parametrize(
    ("tensors", "why"),
    [
        ({"probabilities": torch.full((25, 4), 0.3)}, "row 0"),
        ({"probabilities": torch.full((24, 4), 0.25)}, r"shape \(24, 4\)"),
        (nn.Sequential(nn.Linear(3, 4)).state_dict(), "25 features into 4"),
        (nn.Sequential(nn.Linear(25, 4), nn.LayerNorm(4)).state_dict(), "Linear and ReLU"),
    ],
)
def test_an_unfit_baseline_is_refused_with_the_reason(tensors, why, tmp_path):
    save_file(tensors, tmp_path / "mine.safetensors")
    with pytest.raises(ValueError, match=why):
        find_baseline("gridworld", str(tmp_path / "mine.safetensors"))


def test_a_pickled_baseline_is_refused(tmp_path):
    torch.save({}, tmp_path / "mine.pt")
    with pytest.raises(ValueError, match="Pickles are never read"):
        TaskSettings(baseline=str(tmp_path / "mine.pt"))
