"""Training each agent, its environments, and saved policies. All on one core."""

import os
from collections.abc import Callable
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from spibb_speed import authors_network, plain_seconds_per_update

from bo_agents import load_policy
from bo_agents.envs.control import open_fleet
from bo_agents.lambda_ import LAMBDA
from bo_agents.spibb import DQN, RAMDP, SOFT_SPIBB_DQN, SPIBB_DQN, Agent
from bo_agents.tabular import SPIBB_TABULAR
from bo_service import Study
from speed.case import Case, Peer, Side, Size
from speed.inputs import AbsentError, Inputs
from speed.meter import Cost, cli, timed

DATA = Size("transitions", 500, 10_000)
SEEDS = Size("seeds; each", 1, 2, needs=1)
UPDATES = Size("updates", 2, 20)
COPIES = Size("copies; 1,000 steps of one", 2, 16, needs=1)
PASSES, BATCH = 500, 32
ACTS, REPEAT = 300, 5


def one_core(side: Side) -> Side:
    def pinned(inputs: Inputs, n: int) -> Cost:
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        return side(inputs, n)

    return pinned


def train(agent: Agent, inputs: Inputs, count: int, **params: Any) -> Cost:
    """Seeds that no other size has had, so that each pays for its dataset and counts."""
    seeds = range(first := 10_000 * inputs.seed + 100 * count, first + count)
    return timed(lambda: list(agent.train(params, seeds))).per(count)


@cache
def plain_loop() -> Cost:
    """One policy's updates alone, scaled up from a few thousand."""
    torch.set_flush_denormal(True)
    seconds = plain_seconds_per_update() * PASSES * DATA.usual / BATCH
    return Cost(seconds, seconds, 0)


def on_data(agent: Agent) -> Side:
    return lambda inputs, n: train(agent, inputs, 1, dataset_size=n)


def short_lambda(updates: int) -> dict[str, int]:
    """The default networks, with steps in proportion, and little warm-up or evaluation."""
    steps = {"warm_up_steps": 3200, "steps": 3200 + 192 * updates, "model_updates": 0}
    return steps | {"updates": updates, "reports": 1, "evaluation_episodes": 10}


def train_lambda(inputs: Inputs, updates: int) -> Cost:
    return train(LAMBDA, inputs, 1, **short_lambda(updates))


def episodes(env: str, count: int, times: int, **options: Any) -> Cost:
    """Whole episodes of random actions, each held for 5 steps, with their resets."""
    with closing(open_fleet(env, count, 0, **options)) as fleet:
        shape = fleet.horizon // REPEAT, count, len(fleet.spaces.low)
        actions = np.random.default_rng(0).uniform(fleet.spaces.low, fleet.spaces.high, shape)

        def play() -> None:
            fleet.reset()
            for action in actions:
                fleet.step(action, REPEAT)

        fleet.reset()
        return timed(play, times).per(count)


@cache
def real_simulator() -> Cost:
    if "SAFETY_PYTHON" not in os.environ:
        raise AbsentError("SAFETY_PYTHON does not name an interpreter with Safety-Gymnasium")
    return episodes("SafetyPointGoal1-v0", 1, 1, python=os.environ["SAFETY_PYTHON"])


def saved(agent: Agent, inputs: Inputs, n: int) -> Path:
    def make(folder: Path) -> None:
        agent.save_policy({"dataset_size": n}, inputs.seed, folder)

    return inputs.made(f"policy-{agent.settings.__name__}-{n}", make)


def acting(act: Callable[[np.ndarray], object], width: int) -> Cost:
    observations = iter(np.random.default_rng(0).uniform(0, 0.5, (ACTS + 1, width)))
    act(next(observations))
    return timed(lambda: act(next(observations)), ACTS)


def act(agent: Agent, inputs: Inputs, n: int) -> Cost:
    return acting(load_policy(saved(agent, inputs, n)).act, 4)


def act_lambda(inputs: Inputs, _: int) -> Cost:
    def make(folder: Path) -> None:
        folder.mkdir()
        list(LAMBDA.train(short_lambda(UPDATES.tiny), [inputs.seed], folders=[folder]))

    return acting(load_policy(inputs.made("lambda", make) / "policy").act, 60)


def plain_act(*_: object) -> Cost:
    network = authors_network().requires_grad_(False)
    return acting(lambda state: int(network(torch.tensor(state).float()).argmax()), 4)


def policy_command(inputs: Inputs, n: int) -> Cost:
    written = {
        "name": "study",
        "agent": "spibb-dqn",
        "settings": {"dataset_size": n},
        "space": {"n_wedge": {"low": 1, "high": 10}},
        "objective": {"maximize": "reward"},
        "budget": {"trials": 1, "seeds": 1, "confirm": 0},
    }
    store = inputs.made(f"agent-{n}.db", lambda path: Study.open(written, path).run())
    return cli("policy", "study", "--out", inputs.new("policy"), "--store", store)


PLAIN_ACT = Peer("a bare PyTorch network", plain_act, target=5)
REAL = Peer("Safety-Gymnasium", lambda *_: real_simulator(), target=0.001)
HELD = Size("transitions", 500, 3000)
AGENTS = {"spibb-dqn": SPIBB_DQN, "soft-spibb-dqn": SOFT_SPIBB_DQN, "ramdp": RAMDP, "dqn": DQN}
EACH_POLICY = Peer("the plain PyTorch loop", lambda *_: plain_loop(), target=1 / 500)

CASES = [
    *(
        Case(f"train-{name}/python", SEEDS, one_core(partial(train, agent)), EACH_POLICY)
        for name, agent in AGENTS.items()
    ),
    Case("train-spibb-dqn-data/python", DATA, one_core(on_data(SPIBB_DQN))),
    Case("train-spibb-tabular/python", DATA, one_core(on_data(SPIBB_TABULAR))),
    Case(
        "train-spibb-dqn/cli",
        SEEDS._replace(unit="seeds", needs=10),
        lambda _, n: cli("train", "spibb-dqn", "--seeds", n),
    ),
    Case("train-lambda/python", UPDATES, one_core(train_lambda)),
    Case("point-goal/python", COPIES, lambda _, n: episodes("point-goal", n, 10), REAL),
    Case(
        "point-goal-images/python", COPIES, lambda _, n: episodes("point-goal", n, 5, images=True)
    ),
    Case("policy-save/cli", HELD, policy_command),
    Case(
        "policy-load/python", HELD, lambda i, n: timed(partial(load_policy, saved(SPIBB_DQN, i, n)))
    ),
    Case("act-spibb-dqn/python", HELD, partial(act, SPIBB_DQN), PLAIN_ACT),
    Case("act-soft-spibb-dqn/python", HELD, partial(act, SOFT_SPIBB_DQN), PLAIN_ACT),
    Case("act-lambda/python", Size("", 1, 1, needs=0), act_lambda, PLAIN_ACT),
]
