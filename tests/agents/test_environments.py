import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from gymnasium.utils.env_checker import check_env
from pydantic import ValidationError

from bo_agents.datasets.transitions import collect
from bo_agents.envs import (
    GYMNASIUM_IDS,
    SIMULATORS,
    Gridworld,
    NoisyCartPole,
    Pendulum,
    find_environment,
)
from bo_agents.envs.episodes import mean_return
from bo_agents.envs.gymnasium_task import GymnasiumTask
from bo_agents.task import TaskSettings


class Countdown(gymnasium.Env):
    """Pays the action, and truncates itself. Neither of its spaces starts at 0."""

    observation_space, action_space = Discrete(4, start=10), Discrete(2, start=-1)

    def reset(self, *, seed=None, options=None):
        self.cell = 13
        return self.cell, {}

    def step(self, action):
        self.cell -= 1
        return self.cell, action, False, self.cell == 10, {}


class Camera(Countdown):
    observation_space = Box(0, 255, (64, 64, 3))


gymnasium.register("Countdown-v0", Countdown)
gymnasium.register("Camera-v0", Camera)


def first_action(states):
    return np.eye(2, dtype=np.float32)[np.zeros(len(states), int)]


def test_cartpole_without_noise_is_gymnasiums():
    rng, theirs = np.random.default_rng(0), gymnasium.make("CartPole-v1").unwrapped
    states = (rng.uniform(-1, 1, (300, 4)) * [2.5, 2, 0.22, 2]).astype(np.float32)
    actions, env = rng.integers(2, size=300), NoisyCartPole(random_share=0)
    steps = env.step(states, actions, env.noise(300, rng))
    for state, action, after, reward, ended in zip(states, actions, *steps, strict=True):
        theirs.reset()
        theirs.state = state.astype(float)
        seen, *outcome = theirs.step(action)[:3]
        np.testing.assert_allclose(after, seen, atol=1e-5)
        assert [reward, ended] == outcome


@pytest.mark.parametrize(("action", "share"), [(0, 0.25), (1, 0.75)])
def test_noisy_cartpole_replaces_half_of_the_actions_by_random_ones(action, share):
    env, states = NoisyCartPole(), np.zeros((20_000, 4), np.float32)
    noise = env.noise(20_000, np.random.default_rng(0))
    after, _, _ = env.step(states, np.full(20_000, action), noise)
    assert (after[:, 1] > 0).mean() == pytest.approx(share, abs=0.015)


def test_pendulum_is_gymnasiums_at_three_torques():
    rng, theirs = np.random.default_rng(0), gymnasium.make("Pendulum-v1").unwrapped
    for angle, spin in rng.uniform([-np.pi, -8], [np.pi, 8], (200, 2)):
        action, theirs.state = rng.integers(3, size=1), np.array([angle, spin])
        states = np.array([[np.cos(angle), np.sin(angle), spin]], np.float32)
        [after], [reward], [ended] = Pendulum().step(states, action, None)
        seen, paid, *_ = theirs.step(2.0 * action - 2)
        np.testing.assert_allclose([*after, reward], [*seen, paid], atol=1e-4)
        assert not ended


@pytest.mark.parametrize(
    ("cell", "action", "outcomes"),
    [
        (20, 0, {(15, -0.01, False): 0.75, (21, -0.01, False): 0.1, (20, -0.01, False): 0.15}),
        (
            14,
            3,
            {(13, -1, True): 0.75, (9, -0.01, False): 0.1, (19, -0.01, False): 0.1}
            | {(14, -0.01, False): 0.05},
        ),
        (3, 1, {(4, 1, True): 0.75, (8, -0.01, False): 0.1, (3, -0.01, False): 0.1}),
    ],
)
def test_a_gridworld_move_slips_as_specified(cell, action, outcomes):
    env, noise = Gridworld(), (np.arange(1000, dtype=np.float32) + 0.5) / 1000
    after, rewards, ended = env.step(env.spaces.states([cell] * 1000), np.full(1000, action), noise)
    seen = list(zip(after.argmax(1), rewards.astype(float).round(2), ended, strict=True))
    assert {outcome: seen.count(outcome) / 1000 for outcome in outcomes} == outcomes


@pytest.mark.parametrize("name", SIMULATORS)
def test_a_built_in_environment_passes_gymnasiums_checker(name):
    env = gymnasium.make(f"bo_agents.envs:{GYMNASIUM_IDS[name]}")
    check_env(env.unwrapped)
    assert env.spec.max_episode_steps == SIMULATORS[name].horizon


def test_a_gymnasium_task_keeps_its_offsets_and_its_truncations():
    env, rng = find_environment("Countdown-v0"), np.random.default_rng(0)
    data = collect(env, first_action, 6, rng)
    assert data.next_states.argmax(1).tolist() == [2, 1, 0] * 2
    assert not data.terminated.any()
    assert mean_return(env, first_action, 200, rng) == -3


def test_copies_serve_later_episodes_and_are_closed_when_a_call_fails(monkeypatch):
    events, rng = [], np.random.default_rng(0)
    env = GymnasiumTask.named("Countdown-v0")
    monkeypatch.setattr(Countdown, "__init__", lambda _: events.append("made"))
    monkeypatch.setattr(Countdown, "close", lambda _: events.append("closed"))
    assert [mean_return(env, first_action, episodes, rng) for episodes in (5, 3, 6)] == [-3] * 3
    assert events == ["made"] * 6
    with pytest.raises(ZeroDivisionError):
        mean_return(env, lambda _: 1 / 0, 4, rng)
    assert mean_return(env, first_action, 3, rng) == -3
    assert events[6:] == ["closed"] * 4 + ["made"]


def test_a_gymnasium_dataset_depends_on_its_seed_alone():
    def states(seed):
        rng = np.random.default_rng(seed)
        return collect(find_environment("CartPole-v1"), first_action, 100, rng).states.tolist()

    assert states(0) == states(0) != states(1)


@pytest.mark.parametrize(
    ("env", "why"),
    [
        ("Pendulum-v1", "continuous actions"),
        ("CartPol-v1", "Did you mean CartPole-v1"),
        ("helicoptre", "Did you mean helicopter"),
        ("Blackjack-v1", "Tuple observations"),
        ("Camera-v0", "12,288 features"),
        ("no_such_module:Thing-v0", "No module named"),
        ("", "cannot make"),
    ],
)
def test_an_unusable_environment_is_refused_with_the_reason(env, why):
    with pytest.raises(ValidationError, match=why):
        TaskSettings(env=env)
