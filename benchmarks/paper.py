"""Reproduce the SPIBB-DQN paper: run the studies in studies/paper, then draw and tabulate them.

Interrupt it at any time; the same command carries on.
"""

import argparse
import math
import tomllib
from pathlib import Path
from typing import Any

import pandas as pd
from paper_figures import PANELS, draw, markdown, summarise

from bo_service import Study

ROOT = Path(__file__).resolve().parents[1]
STUDIES = ROOT / "studies" / "paper"
QUICK_DATASETS, QUICK_RUNS, QUICK_UPDATES = 2, 2, 2000


def definition(name: str, quick: bool) -> dict[str, Any]:
    """A quick study keeps every point of its figure, with few runs at each."""
    study = tomllib.loads((STUDIES / f"{name}.toml").read_text(encoding="utf-8"))
    if not quick:
        return study
    study["name"] += "-quick"
    space, datasets = study["space"], 1
    if "dataset_seed" in space:
        del space["dataset_seed"]["choices"][QUICK_DATASETS:]
        datasets = QUICK_DATASETS
    if study["settings"].get("recipe") == "paper":
        study["settings"]["updates"] = QUICK_UPDATES
    study["budget"]["seeds"] = QUICK_RUNS // datasets
    study["budget"]["trials"] = math.prod(len(entry["choices"]) for entry in space.values())
    return study


def results(name: str, quick: bool, store: str) -> pd.DataFrame:
    """Finish the study. Gives a row for each run."""
    written = definition(name, quick)
    budget = written["budget"]
    print(f"{written['name']}: {budget['trials'] * budget['seeds']:,} runs", flush=True)
    study = Study.open(written, store)
    study.run()
    return study.runs()


def main() -> None:
    names = sorted(PANELS)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", help=f"default: all of {', '.join(names)}")
    parser.add_argument(
        "--quick", action="store_true", help="2 runs a point: a check, not a result"
    )
    parser.add_argument("--out", type=Path, help="default: benchmarks/results/paper[-quick]")
    parser.add_argument("--store", help="default: paper.db in the --out folder")
    args = parser.parse_args()
    if unknown := set(args.studies) - set(names):
        parser.error(f"there is no study {', '.join(sorted(unknown))}. Use {', '.join(names)}.")
    out = args.out or ROOT / "benchmarks" / "results" / ("paper-quick" if args.quick else "paper")
    out.mkdir(parents=True, exist_ok=True)

    sections = []
    for name in args.studies or PANELS:
        try:
            runs = results(name, args.quick, args.store or str(out / "paper.db"))
        except KeyboardInterrupt:
            parser.exit(130, "Interrupted. The same command carries on.\n")
        panels = PANELS[name]
        summary = summarise(runs, panels.keys)
        draw(summary, panels, out / f"paper-{name.replace('_', '-')}.png")
        sections.append(f"## {panels.title}\n\n{markdown(summary, panels)}\n")
        print(sections[-1], flush=True)
    (out / "tables.md").write_text("\n".join(sections), encoding="utf-8")
    print(f"Figures and tables.md are in {out}")


if __name__ == "__main__":
    main()
