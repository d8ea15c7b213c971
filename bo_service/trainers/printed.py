"""From the lines that a command prints to its reports."""

import json
import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from bo_service.core.errors import suggest
from bo_service.core.records import Report
from bo_service.trainers.patterns import Pattern, WordError
from bo_service.trainers.protocol import RunError, as_report

# How C and Python's own formatting write what JSON has no word for.
_NOT_FINITE = re.compile(r'(?<=":)\s*(?:-?nan|(-?)inf)(?=\s*[,}])')


class Reader:
    """Gathers metrics, which may come on separate lines, into reports.

    A report is due once every metric has a new value, or when one that the study needs comes
    again. It holds the latest value of each.
    """

    def __init__(self, patterns: Sequence[Pattern], needed: Collection[str]) -> None:
        self._patterns, self._needed = patterns, set(needed)
        self._expected = self._needed.union(*(pattern.groups for pattern in patterns))
        self._latest: dict[str, float] = {}
        self._new: set[str] = set()
        self._other_keys: Collection[str] = ()
        self._unread: dict[Pattern, WordError] = {}

    def reports(self, lines: Iterable[str]) -> Iterator[Report]:
        for line in lines:
            for metrics in self._metrics(line):
                if self._new & self._needed & metrics.keys():
                    if self._latest.keys() >= self._needed:
                        yield as_report(self._latest)
                    self._new.clear()
                if not self._patterns and metrics.keys() >= self._needed:
                    self._latest.clear()
                self._latest |= metrics
                self._new.update(metrics)
                if self._new >= self._expected:
                    self._new.clear()
                    yield as_report(self._latest)
        if self._new:
            yield as_report(self._latest)

    def check_heard(self, output: str) -> None:
        """Fail a run whose last word on a metric was no number, or that never gave one."""
        for problem in self._unread.values():
            raise problem
        if self._latest:
            return
        name = min(self._needed, default="reward")
        if self._patterns:
            why = "no line matched pattern. Compare it with the output."
        elif self._other_keys:
            why = f"no line of JSON gave a number for {name}. {suggest(name, self._other_keys)}"
        else:
            why = f'print a line of JSON such as {{"{name}": 1.5}}, or set pattern.'
        ending = f"Its output ended:\n{output}\n" if output else ""
        raise RunError(f"{ending}the command ended without a report: {why}")

    def _metrics(self, line: str) -> Sequence[Report]:
        if self._patterns:
            return [metrics for pattern in self._patterns for metrics in self._read(pattern, line)]
        entries = _json_object(line)
        # Any other JSON, such as a dump of the configuration, is no report.
        if needed := _needed_numbers(entries, self._needed):
            return [as_report(entries | needed)]
        self._other_keys = entries.keys() or self._other_keys
        return []

    def _read(self, pattern: Pattern, line: str) -> Sequence[Report]:
        try:
            if found := pattern.read(line):
                self._unread.pop(pattern, None)
        except WordError as problem:
            self._unread[pattern] = problem
            return []
        return found


def _json_object(line: str) -> dict[str, Any]:
    """The object that ends the line. A logger's prefix or a progress bar may come before it."""
    if line.rstrip().endswith("}") and (start := re.search(r'\{\s*"', line)):
        text = _NOT_FINITE.sub(
            lambda found: "NaN" if found[1] is None else f"{found[1]}Infinity",
            line[start.start() :],
        )
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return {}


def _needed_numbers(entries: dict[str, Any], needed: set[str]) -> dict[str, float]:
    """Many JSON writers give null, or text, for a number that is not finite."""
    numbers = {}
    for name in needed & entries.keys():
        with suppress(TypeError, ValueError, OverflowError):
            numbers[name] = math.nan if entries[name] is None else float(entries[name])
    return numbers
