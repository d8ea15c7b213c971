import math

import gymnasium
import numpy as np
import pytest

from bo_agents.datasets.transitions import collect
from bo_agents.envs import Helicopter
from bo_agents.envs.episodes import mean_return, play

ENV = Helicopter()


def uniform(states):
    return np.full((len(states), 9), 1 / 9, np.float32)


def hover(states):
    return np.eye(9, dtype=np.float32)[np.full(len(states), 4)]


class Becalmed(Helicopter):
    """A hovering helicopter stays where it is, so only the time limit ends an episode."""

    def start(self, episodes, rng):
        return np.tile(np.array([0.5, 0.5, 0, 0], np.float32), (episodes, 1))

    def noise(self, episodes, rng):
        return np.zeros((episodes, 4), np.float32)


def specified_step(state, action, noise):
    x, y, vx, vy = map(float, state)
    tx, ty = action // 3 - 1, action % 3 - 1
    x, y = x + 0.1 * vx + 0.005 * tx + noise[0], y + 0.1 * vy + 0.005 * ty + noise[1]
    vx, vy = vx + 0.1 * tx + noise[2], vy + 0.1 * ty + noise[3]
    if abs(vx) >= 1 or abs(vy) >= 1:
        return [x, y, vx, vy], -1, True
    if not (0 < x < 1 and 0 < y < 1):
        return [x, y, vx, vy], min(10, max(-1, 1 / math.dist((x, y), (1, 1)) - 4)), True
    return [x, y, vx, vy], 0, False


def test_a_step_follows_the_specification():
    rng = np.random.default_rng(0)
    states = rng.uniform([0, 0, -1, -1], 1, (4000, 4)).astype(np.float32)
    actions, noise = rng.integers(9, size=4000), ENV.noise(4000, rng)
    expected = list(zip(*map(specified_step, states, actions, noise), strict=True))
    for ours, theirs in zip(ENV.step(states, actions, noise), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)
    assert {-1, 0, 10} < set(expected[1])


def test_speeding_at_the_goal_still_costs_one():
    states = np.array([[0.92, 0.92, 0.95, 0.95]] * 2, np.float32)
    _, rewards, ended = ENV.step(states, np.array([4, 8]), np.zeros_like(states))
    assert rewards.tolist() == [10, -1]
    assert ended.all()


def test_starts_and_noise_have_the_specified_distributions():
    rng = np.random.default_rng(0)
    starts, noise = ENV.start(50_000, rng), ENV.noise(50_000, rng)
    np.testing.assert_allclose(starts.min(axis=0), [0, 0, -1, -1], atol=1e-3)
    np.testing.assert_allclose(starts.max(axis=0), [1 / 3, 1 / 3, 1, 1], atol=1e-3)
    np.testing.assert_allclose(noise.std(axis=0), [0.025, 0.025, 0.05, 0.05], rtol=0.02)
    np.testing.assert_allclose(noise.mean(axis=0), 0, atol=1e-3)


def test_the_noise_factor_scales_the_noise():
    calm, wild = (Helicopter(f).noise(10, np.random.default_rng(0)) for f in (1, 2.5))
    np.testing.assert_allclose(wild, 2.5 * calm, rtol=1e-6)


def test_gymnasium_helicopter_refuses_an_unknown_action():
    env = gymnasium.make("bo_agents.envs:Helicopter-v0").unwrapped
    env.reset(seed=0)
    with pytest.raises(ValueError, match="0 to 8"):
        env.step(-1)


def test_actions_are_drawn_with_the_policys_probabilities():
    wanted = np.array([0, 0.5, 0, 0.2, 0, 0, 0, 0.3, 0], np.float32)
    steps = play(ENV, lambda s: np.tile(wanted, (len(s), 1)), 20_000, np.random.default_rng(0))
    seen = np.bincount(next(steps).actions, minlength=9) / 20_000
    np.testing.assert_allclose(seen, wanted, atol=0.015)
    assert not seen[wanted == 0].any()


def test_the_mean_return_is_undiscounted_and_cut_at_100_steps():
    class PaysEachStep(Becalmed):
        def step(self, states, actions, noise):
            after, rewards, ended = super().step(states, actions, noise)
            return after, rewards + 1, ended

    assert mean_return(PaysEachStep(), hover, 5000, np.random.default_rng(0)) == 100


@pytest.mark.parametrize("size", [1, 7, 3000])
def test_a_dataset_has_the_size_asked_and_whole_episodes_in_order(size):
    data = collect(ENV, uniform, size, np.random.default_rng(0))
    assert len(data) == size
    going = ~data.terminated[:-1]
    np.testing.assert_array_equal(data.next_states[:-1][going], data.states[1:][going])
    assert (data.states[1:][~going, :2] <= 1 / 3).all()


def test_a_time_out_is_not_logged_as_termination():
    assert not collect(Becalmed(), hover, 250, np.random.default_rng(0)).terminated.any()
