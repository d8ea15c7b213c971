"""Which of a table's columns are parameters, and which are metrics."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from bo_service.core.errors import InputError, suggest
from bo_service.core.formula import quote
from bo_service.core.space import is_number
from bo_service.exchange.cells import BLANK
from bo_service.exchange.findings import Options, UnsettledError, listed
from bo_service.exchange.inference import distinct
from bo_service.exchange.layouts import OURS, PLAIN, Layout, marked

MAX_SETTINGS = 20
_OBJECTIVE = "the objective"
_OUR_METRICS = ("reward", "cost", "cost_regret")
_LIKE_A_RESULT = re.compile(
    r"(.*[\W_])?(rewards?|returns?|loss|cost|acc|accuracy|score|error|value|objective|f1|auc|mse"
    r"|rmse|mae|mean|std|time|seconds|duration|runtime|success([\W_]rate)?)|step|epoch|iteration"
    r"|(val|valid|eval|test|mean|avg|best|final)[\W_].+",
    re.I,
)

BACKTICKS = "A name with a / goes in backticks: '`eval/reward`'."


@dataclass
class Roles:
    """Each maps a column to the name that it gets in the study."""

    params: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, str] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)
    constant: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def named_by(flag: str, words: Sequence[str], names: Mapping[str, str]) -> dict[str, str]:
    """The columns that the words pick, by header or by name, in any letter case or with `*`.

    A column that is picked by its name takes the word's spelling.
    """
    picked: dict[str, str] = {}
    for word in words:
        low = word.lower()
        found = (
            {c: name for c, name in names.items() if word == c}
            or {c: name for c, name in names.items() if word == name}
            or {c: word for c, name in names.items() if low == name.lower()}
            or {
                c: name
                for c, name in names.items()
                if fnmatchcase(c.lower(), low) or fnmatchcase(name.lower(), low)
            }
        )
        if not found:
            known = map(quote, names.values()) if flag == _OBJECTIVE else names.values()
            hint = f" {BACKTICKS}" if flag == _OBJECTIVE and "/" in "".join(names.values()) else ""
            raise InputError(f"{flag}: no column is named {word}. {suggest(word, known)}{hint}")
        picked |= found
    return picked


def is_numeric(values: Sequence[Any]) -> bool:
    """Mostly numbers: the odd cell of text is then a mistake, which reading the column reports."""
    given = [value for value in values if value is not BLANK and value is not None]
    return 2 * sum(map(is_number, given)) > len(given)


def assign(
    values: Mapping[str, Sequence[Any]],
    names: Mapping[str, str],
    layout: Layout,
    options: Options,
    needed: Sequence[str],
) -> Roles:
    """`needed` holds the objective's metrics. The flags come first, then the header, then the
    cells."""
    params = named_by("--param", options.param, names)
    others = {c: name for c, name in names.items() if not marked(layout.params, c)}
    goal = named_by(_OBJECTIVE, needed, others)
    metrics = named_by("--metric", options.metric, names) | goal
    for column in params.keys() & metrics.keys():
        raise InputError(f"{column} is named as both a parameter and a metric. Keep one.")
    roles = Roles()
    unknown = []
    for column, name in names.items():
        if column in params:
            roles.params[column] = params[column]
        elif column in metrics:
            roles.metrics[column] = metrics[column]
        elif all(value is BLANK for value in values[column]):
            continue
        elif layout.is_label(column):
            # Only a known tool's own columns go without saying.
            roles.left_out += [column] if layout is PLAIN else []
        elif marked(layout.params, column):
            if options.param:
                roles.left_out.append(column)
            else:
                roles.params[column] = name
        elif column.lower() in _OUR_METRICS:
            roles.metrics[column] = column.lower()
        elif marked(layout.metrics, column) or options.param:
            if is_numeric(values[column]) and not (options.param and options.metric):
                roles.metrics[column] = name
            else:
                roles.left_out.append(column)
        elif layout.params or _labels_rows(values[column]):
            roles.left_out.append(column)
        else:
            roles.params[column] = name
            unknown.append(column)
    if not options.param:
        constant = [c for c in roles.params if len(distinct(_given(values[c]))) == 1]
        if not options.metric:
            _refuse_doubts([c for c in unknown if c not in constant], values, roles)
        if MAX_SETTINGS < len(constant) < len(roles.params) and layout is not OURS:
            roles.constant = constant
            roles.params = {c: name for c, name in roles.params.items() if c not in constant}
        if unknown:
            roles.notes.append(
                "The header does not say which columns are parameters. If one of these is a "
                "result, import again with --metric COLUMN."
            )
    return roles


def _given(values: Sequence[Any]) -> list[Any]:
    return [value for value in values if value is not BLANK]


def _labels_rows(values: Sequence[Any]) -> bool:
    """Text that never repeats is a name, a path or a date."""
    given = _given(values)
    return len(given) > 4 and not any(map(is_number, given)) and len(distinct(given)) == len(given)


def _refuse_doubts(
    unknown: Sequence[str], values: Mapping[str, Sequence[Any]], roles: Roles
) -> None:
    """Numbers may be results if they are named so, or stand after both a parameter and a metric."""
    order = {column: at for at, column in enumerate(values)}
    start = min((order[column] for column in unknown), default=0)
    results = min((order[c] for c in roles.metrics if order[c] > start), default=len(order))
    doubts = [
        column
        for column in unknown
        if is_numeric(values[column])
        and (order[column] > results or _LIKE_A_RESULT.fullmatch(column))
    ]
    if doubts:
        answers = [("--metric", doubts), ("--param", list(roles.params))]
        raise UnsettledError(
            f"{listed(doubts)} may be parameters or results. Name the results with --metric, or "
            "all the parameters with --param:",
            [[word for column in columns for word in (flag, column)] for flag, columns in answers],
        )
