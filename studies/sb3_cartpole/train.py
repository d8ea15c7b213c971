"""Stable-Baselines3's PPO, as a `function` trainer that reports as it learns."""

from collections.abc import Iterator
from typing import Any

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

ENVS = 4
REPORTS = 4


def train(params: dict[str, Any], seed: int) -> Iterator[dict[str, Any]]:
    # A network this small is fastest on one CPU thread.
    torch.set_num_threads(1)
    env = make_vec_env(params["env"], ENVS, seed=seed)
    test_env = make_vec_env(params["env"], ENVS, seed=seed + ENVS)
    model = PPO(
        "MlpPolicy",
        env,
        learning_rate=params["learning_rate"],
        gamma=params["discount"],
        n_epochs=params["epochs"],
        n_steps=64,
        batch_size=128,
        seed=seed,
        device="cpu",
    )
    try:
        for _ in range(REPORTS):
            model.learn(params["steps"] // REPORTS, reset_num_timesteps=False)
            reward, _ = evaluate_policy(model, test_env, params["episodes"])
            yield {"reward": reward, "steps": model.num_timesteps}
    finally:
        env.close()
        test_env.close()
