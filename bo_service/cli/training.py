"""Commands that train without storing anything."""

import math
import tomllib
from typing import Annotated, Any

import typer

from bo_service.cli.options import JsonOption, Name, StoreOption, stored_study
from bo_service.cli.output import number, print_json, print_table
from bo_service.core.errors import InputError


def train(
    agent: Annotated[str, typer.Argument(help="An agent, such as spibb-dqn.")],
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="K=V", help="A setting; may be repeated.")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, max=100_000, help="How many seeds to train.")] = 1,
    first_seed: Annotated[int, typer.Option(min=0, max=2 * 10**9, help="The first of them.")] = 0,
    json: JsonOption = False,
) -> None:
    """Train an agent without a study."""
    from bo_service.trainers.agent import check_settings, find_agent

    found, params = find_agent(agent), dict(map(_setting, settings or []))
    check_settings(found, params, "--set")
    numbers = list(range(first_seed, first_seed + seeds))
    *_, results = found.train(params, numbers)
    if json:
        print_json(
            [
                {"seed": seed, "metrics": result}
                for seed, result in zip(numbers, results, strict=True)
            ]
        )
        return
    names = list(results[0])
    rows = [
        [str(seed), *(number(result[name]) for name in names)]
        for seed, result in zip(numbers, results, strict=True)
    ]
    means = ["mean", *(number(sum(result[name] for result in results) / seeds) for name in names)]
    print_table(["seed", *names], [*rows, means] if seeds > 1 else rows)


def _setting(text: str) -> tuple[str, Any]:
    """A value is read as in a study file, except that text needs no quotes."""
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise InputError(f"--set {text}: write NAME=VALUE, as in --set n_wedge=5.")
    try:
        return name, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return name, value


def rerun(
    name: Name,
    trial: Annotated[int, typer.Argument(help="The trial's number.")],
    seed: Annotated[int | None, typer.Option(help="Only the run with this seed.")] = None,
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """Repeat a trial's runs from their stored seeds, and compare the results."""
    pairs = stored_study(name, store).rerun(trial, seed)
    records = [
        {"seed": run.seed, "metrics": again, "stored": run.result, "same": _same(run.result, again)}
        for run, again in pairs
    ]
    if json:
        print_json(records)
        return
    rows = [
        [str(run.seed), metric, number(run.result.get(metric)), number(value)]
        for run, again in pairs
        for metric, value in again.items()
    ]
    print_table(["seed", "metric", "stored", "again"], rows)
    if all(record["same"] for record in records):
        print("Every metric came out the same.")
    else:
        print("Some metrics differ: the trainer depends on more than its seed, or it has changed.")


def _same(stored: Any, again: Any) -> bool:
    return stored.keys() == again.keys() and all(
        stored[name] == value or (math.isnan(value) and math.isnan(stored[name]))
        for name, value in again.items()
    )
