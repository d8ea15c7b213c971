import os
import subprocess
import sys
from pathlib import Path

import pytest
from speed.case import TRIALS, Case, Peer
from speed.meter import Cost, program, timed
from speed.table import Row, ranking, rewritten, table

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the meter reads /proc")
ROOT = Path(__file__).parents[2]
SAMPLE = [
    "init/cli",
    "best/python",
    "ask-tell/http",
    "overhead-function/python",
    "workers-sqlite/python",
    "plot-posterior-json/python",
    "import-csv/python",
    "read-log-npz/python",
    "train-spibb-tabular/python",
    "point-goal/python",
]


def row(name, ours, peer=(), target=1, memory=(1, 1)):
    case = Case(name, TRIALS, None, Peer("the peer", None, target))
    costs = [Cost(seconds, 0, used) for seconds, used in zip(ours, memory, strict=True)]
    return Row(case, costs, [Cost(seconds, 0, 0) for seconds in peer], "wall")


def test_cases_run_beside_their_peers_and_an_absent_peer_is_named(tmp_path):
    words = [sys.executable, ROOT / "benchmarks" / "bench.py", "--tiny", *SAMPLE]
    words += ["--results", tmp_path / "results.jsonl"]
    environment = {key: value for key, value in os.environ.items() if key != "SAFETY_PYTHON"}
    ended = subprocess.run(words, capture_output=True, text=True, env=environment, cwd=tmp_path)
    assert ended.returncode == 0, ended.stderr
    rows = [line.split(" | ") for line in ended.stdout.splitlines() if line.startswith("| `")]
    ratios = {cells[0].strip("| `"): cells[-2] for cells in rows}
    assert sorted(ratios) == sorted(SAMPLE)
    assert [name for name in SAMPLE if not ratios[name]] == SAMPLE[-2:]
    assert "The peer of `point-goal/python` is left out: SAFETY_PYTHON" in ended.stdout


def test_memory_is_the_peak_of_the_work_alone():
    held = b"x" * (300 << 20)
    assert 95 < timed(lambda: b"x" * (100 << 20)).memory < 150
    assert timed(lambda: len(held)).memory < 50
    assert 100 < program(sys.executable, "-c", "b'x' * (100 << 20)").memory < 200


def test_a_command_that_fails_gives_no_figure():
    with pytest.raises(RuntimeError, match="no such thing"):
        program(sys.executable, "-c", "raise SystemExit('no such thing')")


def test_gaps_are_ranked_by_how_far_they_are_over_their_limit():
    rows = [
        row("fine", (1, 10), (2, 20)),
        row("near its floor", (4, 40), (1, 10), target=5),
        row("slow", (2, 30), (1, 10)),
        row("quadratic", (1, 100)),
        row("hungry", (1, 10), memory=(30, 600)),
    ]
    assert ranking(rows).splitlines() == [
        "1. `quadratic`: its time grows 100 times, against 10.",
        "2. `slow`: 3.0 times the peer's time at ten times the size, against 1.",
        "3. `hungry`: its memory grows 20 times, against 10.",
    ]
    assert "| 2.0 s → 30 s | 1 → 1 | 15 (10) | the peer |  | **2.0** → **3.0** | 1 |" in table(rows)


def test_rewriting_the_page_changes_only_the_table_and_its_gaps():
    page = (ROOT / "docs" / "benchmarks.md").read_text(encoding="utf-8")
    parts = {name: page.split(f"{name} -->")[1][1:-7] for name in ("table", "gaps")}
    changed = rewritten(page, {"table": "new rows", "gaps": "new gaps"})
    assert "new rows" in changed and "new gaps" in changed and "`help/cli`" not in changed
    assert rewritten(changed, parts) == page
