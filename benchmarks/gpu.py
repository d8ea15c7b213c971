"""Both agents on a CUDA GPU, beside the same machine's CPU. Times are wall-clock.

python benchmarks/gpu.py stacks protocol authors states pixels paper
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import torch
from harness import print_table
from lambda_updates import update_seconds

from bo_agents.datasets.experience import CACHE
from bo_agents.lambda_ import LAMBDA
from bo_agents.spibb import SPIBB_DQN
from bo_service import Study

DEVICES = ("cpu", "cuda")
FIRST_SEED = 1001
DATASETS, SEEDS = 20, 15


def timed(agent, params, seeds):
    """Seconds, and each seed's result."""
    CACHE.clear()
    began = time.perf_counter()
    *_, reports = agent.train(params, range(FIRST_SEED, FIRST_SEED + seeds))
    return time.perf_counter() - began, reports


def quality(rewards):
    error = statistics.stdev(rewards) / len(rewards) ** 0.5
    cvar = statistics.fmean(sorted(rewards)[: len(rewards) // 10])
    return [f"{statistics.fmean(rewards):.2f} ± {error:.2f}", f"{cvar:.2f}"]


def stacks():
    """Each seed has its own dataset."""
    rows = []
    for seeds in (1, 15, 300):
        for device in DEVICES:
            seconds, reports = timed(SPIBB_DQN, {"device": device}, seeds)
            scores = quality([report["reward"] for report in reports]) if seeds > 15 else ["", ""]
            rows.append([str(seeds), device, f"{seconds:.2f}", *scores])
    print_table(["seeds", "device", "seconds", "mean", "10% CVaR"], rows)


def protocol():
    """One point of the paper's figures, as a study: 15 seeds on each of 20 datasets."""
    rows = []
    for device in DEVICES:
        definition = {
            "name": "protocol",
            "agent": "spibb-dqn",
            "settings": {"device": device},
            "space": {"dataset_seed": {"choices": list(range(DATASETS))}},
            "objective": {"maximize": "reward"},
            "budget": {"trials": DATASETS, "seeds": SEEDS, "confirm": 0},
            "search": {"engine": "grid"},
        }
        CACHE.clear()
        with tempfile.TemporaryDirectory() as folder:
            study, began = Study.open(definition, Path(folder, "gpu.db")), time.perf_counter()
            study.run()
            seconds = time.perf_counter() - began
            rows.append([device, f"{seconds:.1f}", *quality(list(study.runs()["reward"]))])
    print_table(["device", "seconds", "mean", "10% CVaR"], rows)


def authors():
    """300 seeds of the authors' 500 passes. The CPU makes a hundredth of the updates of 32."""
    params = {"recipe": "paper", "n_wedge": 8}
    seconds, reports = timed(SPIBB_DQN, params | {"device": "cuda"}, 300)
    few = SPIBB_DQN.settings(**params).updates // 100
    short, bare = (
        timed(SPIBB_DQN, params | {"device": "cpu", "updates": updates}, 32)[0]
        for updates in (few + 1, 1)
    )
    scaled = (100 * (short - bare) + bare) * 300 / 32
    rows = [
        ["cpu, scaled", f"{scaled:.0f}", "", ""],
        ["cuda", f"{seconds:.0f}", *quality([report["reward"] for report in reports])],
    ]
    print_table(["device", "seconds", "mean", "10% CVaR"], rows)


def whole_runs(params, seeds):
    cpu, gpu = (update_seconds(params, device) for device in DEVICES)
    print(f"{params}: an update takes {cpu * 1e3:.1f} ms on a core, and {gpu * 1e3:.1f} on the GPU")
    seconds, reports = timed(LAMBDA, params | {"device": "cuda"}, seeds)
    names = ("reward", "cost", "cost_regret")
    rows = [[f"{seconds / seeds:.0f}", *(f"{each[n]:.3f}" for n in names)] for each in reports]
    print_table(["seconds a run", *names], rows)


def states():
    whole_runs({}, 3)


def pixels():
    whole_runs({"images": True}, 2)


def paper():
    """One update at the sizes of LAMBDA's authors, from pixels."""
    params = {"preset": "paper", "images": True}
    cpu, gpu = update_seconds(params, "cpu", 1), update_seconds(params, "cuda")
    print(f"An update takes {cpu:.1f} s on a core, and {gpu * 1e3:.1f} ms on the GPU")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (stacks, protocol, authors, states, pixels, paper)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    chosen = parser.parse_args().parts
    if not torch.cuda.is_available():
        parser.error("torch finds no CUDA GPU.")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")
    for each in DEVICES:
        timed(SPIBB_DQN, {"device": each, "updates": 16}, 1)
    for name in chosen:
        print(f"\n{name}", flush=True)
        parts[name]()
