"""Metrics in plain text. A number is read whole or not at all."""

import re

from bo_service.core.errors import InputError
from bo_service.trainers.protocol import RunError

# A pattern that starts with `.*` takes time in the square of a line's length.
_LONG_LINE = 10_000
_NUMBER = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf|infinity)", re.I)
_THOUSANDS = re.compile(r"[-+]?\d{1,3}(?:,\d{3})+\.\d+")
_UNFORESEEN = re.compile(r"(?<![\w.])-(?=\.?\d|inf\b|nan\b)|\b(?:nan|inf)\b", re.I)
_MORE_AFTER = re.compile(r"\.?\d|[eE][-+]?\d|[kKM]\b")
_MORE_BEFORE = re.compile(r"(?:\d|(?<!\.)\.|(?<![\w-])-|\d[eE][-+]?)$")


class WordError(RunError):
    """A group took words, perhaps from a heading or a traceback, where a number was due."""


class Pattern:
    def __init__(self, text: str) -> None:
        try:
            self._regex = re.compile(text)
        except re.error as error:
            raise InputError(
                f"pattern: '{text}' is not a regular expression: {error}. "
                "Put a backslash before ( ) [ ] | and . where they stand for themselves."
            ) from None
        if not self._regex.groupindex and self._regex.groups != 1:
            raise InputError(
                f"pattern: '{text}' has {self._regex.groups} groups. Give it one, for the reward, "
                r"or name each after its metric, as in 'cost: (?P<cost>\S+)'."
            )
        self.groups = dict(self._regex.groupindex) or {"reward": 1}

    def read(self, line: str) -> list[dict[str, float]]:
        if len(line) > 2 * _LONG_LINE:
            return self.read(line[:_LONG_LINE].rpartition(" ")[0]) + self.read(line[-_LONG_LINE:])
        line = line.replace("−", "-")
        # `[\d.]+` would pass over -3 and nan, and leave an earlier report as the run's result.
        # So it also meets the line with digits in their places.
        matches = list(self._regex.finditer(line)) or self._regex.finditer(
            _UNFORESEEN.sub(lambda found: "0.0"[: len(found[0])], line)
        )
        return [
            {
                name: self._number(line, found, name)
                for name, group in self.groups.items()
                if found[group] is not None
            }
            for found in matches
        ]

    def _number(self, line: str, found: re.Match[str], name: str) -> float:
        start, end = found.span(self.groups[name])
        taken, before, after = line[start:end], line[max(0, start - 3) : start], line[end:]
        cut = (taken[-1:].strip() and _MORE_AFTER.match(after)) or (
            taken[:1].isdigit() and _MORE_BEFORE.search(before)
        )
        # A comma between digits separates two numbers only where the pattern says so.
        commas = "," in self._regex.pattern
        cut = cut or ((not commas or end == found.end()) and re.match(r",\d", after))
        cut = cut or (not commas and re.search(r"\d,$", before))
        text = taken.strip().rstrip(".,;")
        text = text.replace(",", "") if _THOUSANDS.fullmatch(text) else text
        if not cut and _NUMBER.fullmatch(text):
            return float(text)
        problem = RunError if cut or re.match(r"[-+.]?\d", text) else WordError
        what = "only part of a number" if cut else "not a plain number"
        raise problem(
            f'pattern: in "{line[max(0, start - 60) : end + 60].strip()}", {name} is '
            f'"{taken[:60]}", which is {what}. '
            "Make the group take the whole number and no more, or print it plainly."
        )
