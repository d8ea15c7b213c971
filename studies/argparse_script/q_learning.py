"""Tabular Q-learning on the slippery FrozenLake. It knows nothing of the tuner."""

import argparse

import gymnasium as gym
import numpy as np


def episode(
    env: gym.Env, q: np.ndarray, rng: np.random.Generator, lr: float, gamma: float, eps: float
) -> float:
    """Play once, learning at the rate `lr`, and give the return."""
    state, _ = env.reset()
    total, over = 0.0, False
    while not over:
        best = np.flatnonzero(q[state] == q[state].max())
        action = rng.integers(q.shape[1]) if rng.random() < eps else best[rng.integers(len(best))]
        following, reward, terminated, truncated, _ = env.step(int(action))
        target = float(reward) + (0 if terminated else gamma * q[following].max())
        q[state, action] += lr * (target - q[state, action])
        state, total, over = following, total + float(reward), terminated or truncated
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lr", type=float, default=0.5)
    parser.add_argument("--gamma", type=float, default=0.9)
    parser.add_argument("--eps", type=float, default=0.1)
    parser.add_argument("--episodes", type=int, default=1000)
    parser.add_argument("--rng", type=int, default=0)
    args = parser.parse_args()

    env, rng = gym.make("FrozenLake-v1"), np.random.default_rng(args.rng)
    env.reset(seed=args.rng + 1)
    q = np.zeros((env.observation_space.n, env.action_space.n))
    for number in range(1, args.episodes + 1):
        episode(env, q, rng, args.lr, args.gamma, args.eps)
        if number % 250 == 0 or number == args.episodes:
            test = np.mean([episode(env, q, rng, lr=0, gamma=0, eps=0) for _ in range(100)])
            print(f"Episode {number:5d} | test return {test:.2f}")


if __name__ == "__main__":
    main()
