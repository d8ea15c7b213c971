"""Results as one table, and the gaps in order."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from speed.case import Case
from speed.meter import Cost

# Growth is a miss beyond this many times the need. Less memory than this is noise.
SLACK, LEAST_MB = 1.5, 20
HEADER = ("Case", "Usual size", "Time", "MB", "Growth (need)", "Peer", "Its MB", "Ratio", "Target")


@dataclass(frozen=True)
class Row:
    """`ours` and `peer` have a cost for the usual size and, if there is one, ten times it."""

    case: Case
    ours: Sequence[Cost]
    peer: Sequence[Cost]
    clock: str

    @property
    def seconds(self) -> list[float]:
        return [getattr(cost, self.clock) for cost in self.ours]

    @property
    def ratios(self) -> list[float]:
        theirs = (max(getattr(cost, self.clock), 1e-9) for cost in self.peer)
        return [ours / peer for ours, peer in zip(self.seconds, theirs, strict=False)]

    @property
    def growth(self) -> float:
        return self.seconds[-1] / max(self.seconds[0], 1e-9)

    def gaps(self) -> Iterator[tuple[float, str]]:
        """How many times each figure that misses is over its limit."""
        size, peer = self.case.size, self.case.peer
        if self.ratios and (worst := max(self.ratios)) > peer.target:
            where = "at ten times the size" if self.ratios.index(worst) else "at the usual size"
            said = f"{_figure(worst)} times the peer's time {where}, against {peer.target:g}"
            yield worst / peer.target, said
        if len(self.ours) > 1:
            first, last = (max(cost.memory, LEAST_MB) for cost in self.ours)
            # Even where each step's time need not grow, the data that it holds does.
            limits = ("time", self.growth, size.needs), ("memory", last / first, 10)
            for what, growth, need in limits:
                if growth > SLACK * need:
                    yield growth / need, f"its {what} grows {_figure(growth)} times, against {need}"

    def cells(self) -> list[str]:
        size, peer = self.case.size, self.case.peer
        return [
            f"`{self.case.name}`",
            f"{size.usual:,} {size.unit}" if size.unit else "",
            " → ".join(map(_time, self.seconds)),
            _memory(self.ours),
            f"{_figure(self.growth)} ({size.needs})" if len(self.ours) > 1 else "",
            peer.name if self.peer else "",
            _memory(self.peer) if any(cost.memory for cost in self.peer) else "",
            " → ".join(_marked(ratio, peer.target) for ratio in self.ratios),
            f"{peer.target:g}" if self.peer else "",
        ]


def _figure(value: float) -> str:
    return f"{value:.0f}" if value >= 10 else f"{value:#.2g}".rstrip(".")


def _marked(ratio: float, target: float) -> str:
    return f"**{_figure(ratio)}**" if ratio > target else _figure(ratio)


def _memory(costs: Sequence[Cost]) -> str:
    return " → ".join(f"{cost.memory:.0f}" for cost in costs)


def _time(seconds: float) -> str:
    return f"{_figure(seconds)} s" if seconds >= 1 else f"{_figure(1000 * seconds)} ms"


def table(rows: Sequence[Row]) -> str:
    lines = (HEADER, ["---"] * len(HEADER), *(row.cells() for row in rows))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def ranking(rows: Sequence[Row]) -> str:
    found = [(sorted(row.gaps(), reverse=True), row.case.name) for row in rows]
    lines = [
        f"{place}. `{name}`: {'; '.join(said for _, said in gaps)}."
        for place, (gaps, name) in enumerate(sorted(filter(all, found), reverse=True), 1)
    ]
    return "\n".join(lines) or "Every case meets its targets."


def rewritten(page: str, parts: Mapping[str, str]) -> str:
    """Each part replaces what stands between `<!-- NAME -->` and `<!-- /NAME -->`."""
    for name, text in parts.items():
        before, rest = page.split(start := f"<!-- {name} -->")
        _, after = rest.split(end := f"<!-- /{name} -->")
        page = f"{before}{start}\n{text}\n{end}{after}"
    return page
