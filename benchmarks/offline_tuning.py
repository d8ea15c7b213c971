"""Tune on logs with no simulator, then measure the saved policies in the simulator.

Beside each, the same study is run with the simulator on the same data. Each log's result is added
to --results as it ends, and is not run again.
"""

import argparse
import json
import tempfile
import time
import tomllib
from pathlib import Path

import pandas as pd
from offline_logs import simulated_log, true_reward

from bo_agents import load_policy
from bo_agents.baseline import load_baseline
from bo_service import Study

STUDY = Path(__file__).parents[1] / "studies" / "own_log" / "own_log.toml"
ROWS = 10_000


def tune(settings: dict, seed: int, folder: Path, env: str, episodes: int) -> tuple:
    """The winner, and its saved policy's return in the simulator."""
    definition = tomllib.loads(STUDY.read_text()) | {"name": folder.name, "seed": seed}
    study = Study.open(definition | {"settings": settings}, store=folder.with_suffix(".db"))
    study.run()
    study.save_policy(folder)
    return study.best(), true_reward(env, load_policy(folder).probabilities, episodes)


def measure(env: str, seed: int, episodes: int) -> dict:
    baseline = true_reward(env, load_baseline(env), episodes)
    with tempfile.TemporaryDirectory() as name:
        log = Path(name, "log.csv")
        simulated_log(env, ROWS, seed).to_csv(log, index=False)
        started = time.perf_counter()
        best, offline = tune({"dataset": str(log)}, seed, Path(name, "offline"), env, episodes)
        seconds = time.perf_counter() - started
        # The same kind of counts, so that the two differ in what they know and not in their method.
        settings = {"env": env, "dataset_seed": seed, "counts": "distance"}
        _, online = tune(settings, seed, Path(name, "simulator"), env, episodes)
    estimate = best.verdict.metrics["improvement"]
    return {
        "env": env,
        "log": seed,
        "baseline": baseline,
        "gain": offline - baseline,
        "simulator_gain": online - baseline,
        "outcome": best.verdict.outcome,
        "estimate": estimate.mean,
        "low": estimate.low,
        "high": estimate.high,
        "seconds": seconds,
        **best.params,
    }


def summarise(table: pd.DataFrame) -> None:
    gain, shown = table.gain, table.outcome == "pass"
    for label, value in {
        "logs": len(table),
        "baseline": f"{table.baseline.mean():.2f}",
        "mean gain, tuned offline": f"{gain.mean():.2f} ± {gain.sem():.2f}",
        "mean gain, tuned with the simulator": f"{table.simulator_gain.mean():.2f}",
        "share of that gain": f"{gain.mean() / table.simulator_gain.mean():.0%}",
        "lowest gain": f"{gain.min():.2f}",
        "more than 0.1 below the baseline": (gain < -0.1).sum(),
        "verdict shows a gain": shown.sum(),
        "... where there is none": (shown & (gain <= 0)).sum(),
        "mean estimated gain": f"{table.estimate.mean():.2f}",
        "interval holds the true gain": gain.between(table.low, table.high).sum(),
        "interval lies above the true gain": (table.low > gain).sum(),
        "seconds for a study, by the clock": f"{table.seconds.median():.0f}",
    }.items():
        print(f"| {label} | {value} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default="helicopter")
    parser.add_argument("--logs", type=int, default=20)
    parser.add_argument("--first-log", type=int, default=2000)
    parser.add_argument("--episodes", type=int, default=10_000)
    parser.add_argument("--results", type=Path, default=Path("offline_tuning.jsonl"))
    args = parser.parse_args()
    args.results.touch()
    saved = map(json.loads, args.results.read_text().splitlines())
    results = {result["log"]: result for result in saved if result["env"] == args.env}
    seeds = range(args.first_log, args.first_log + args.logs)
    for seed in seeds:
        if seed not in results:
            results[seed] = measure(args.env, seed, args.episodes)
            with args.results.open("a") as file:
                print(json.dumps(results[seed]), file=file)
    summarise(pd.DataFrame([results[seed] for seed in seeds]))


if __name__ == "__main__":
    main()
