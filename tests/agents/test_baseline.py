import numpy as np

from bo_agents.baseline import SoftmaxPolicy, load_baseline
from bo_agents.baseline.online import train_baseline
from bo_agents.envs import Helicopter
from bo_agents.envs.episodes import mean_return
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
    [policy] = map_on_cores(lambda seed: train_baseline(ENV, 0.5, 1.5, seed), [0])
    policy.save(tmp_path / "baseline.safetensors")
    assert (
        0.45
        <= score(SoftmaxPolicy.load(tmp_path / "baseline.safetensors"))
        == score(policy)
        <= 1.55
    )
