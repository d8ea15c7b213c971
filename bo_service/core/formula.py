"""Formulas over metrics. Python's parser reads them; nothing in them is ever executed."""

import ast
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from bo_service.core.errors import suggest
from bo_service.core.statistics import STATISTICS, Array, cvar

MAX_LENGTH = 1000
MAX_DEPTH = 100
Columns = Mapping[str, Array]

_OPERATORS: dict[type, np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
}
_FUNCTIONS: dict[str, np.ufunc] = {"abs": np.abs, "log": np.log, "exp": np.exp, "sqrt": np.sqrt}
_NAME = r"[^\W\d][\w.]*"
_METRIC = re.compile(rf"`([^`]+)`|(?<![\w.])({_NAME})(?![\w.]|\s*\()")


@dataclass(frozen=True)
class Term:
    """A compiled part of a formula."""

    compute: Callable[[Columns], Array]
    metrics: frozenset[str] = frozenset()
    linear: bool = True
    means_only: bool = True
    runs_needed: int = 1


@dataclass(frozen=True)
class Formula:
    """A formula and its direction: `sign` is 1 where higher is better, and -1 otherwise."""

    text: str
    sign: int
    term: Term

    def covers(self, result: Mapping[str, float]) -> bool:
        """Whether a report has a finite value for every metric that is needed."""
        return all(math.isfinite(result.get(name, math.nan)) for name in self.term.metrics)

    def columns(self, results: Sequence[Mapping[str, float]]) -> dict[str, Array]:
        return {name: np.array([row[name] for row in results]) for name in self.term.metrics}

    def batch(self, columns: Columns) -> Array:
        """The value for each row of `... x runs` columns."""
        with np.errstate(all="ignore"):
            return self.term.compute(columns)[..., 0]

    def __call__(self, results: Sequence[Mapping[str, float]]) -> float:
        return float(self.batch(self.columns(results)))

    def per_run(self, results: Sequence[Mapping[str, float]]) -> Array:
        """One value a run, whose mean is the formula's value and whose scatter is its noise.

        For a linear formula these are the runs' own values. Otherwise they are jackknife
        pseudo-values, centred on the formula's value.
        """
        columns, count = self.columns(results), len(results)
        if self.term.linear or count == 1:
            return self.batch({name: column[:, None] for name, column in columns.items()})
        others = (np.arange(count)[:, None] + np.arange(1, count)) % count
        without = self.batch({name: column[others] for name, column in columns.items()})
        with np.errstate(all="ignore"):
            influence = (count - 1) * (without.mean() - without)
        return np.asarray(self.batch(columns) + np.where(np.isfinite(influence), influence, 0))


@dataclass(frozen=True)
class Constraint:
    """Met when `formula` is at `limit` or on its better side."""

    text: str
    formula: Formula
    limit: float

    def margin(self, value: float) -> float:
        return self.formula.sign * (value - self.limit)


def quote(metric: str) -> str:
    """A metric's name as it is written in a formula."""
    return metric if re.fullmatch(_NAME, metric) else f"`{metric}`"


@lru_cache(256)
def parse_formula(text: str, sign: int) -> Formula:
    term = _compile(_read(text), sign)
    if not term.metrics:
        raise ValueError(f'"{text}" names no metric. Write a formula such as "reward".')
    return Formula(text, sign, term)


@lru_cache(256)
def parse_constraint(text: str) -> Constraint:
    parts = [part.strip() for part in re.split(r"([<>])=?(?=(?:[^`]*`[^`]*`)*[^`]*$)", text)]
    if len(parts) != 3:
        raise ValueError(f'"{text}" needs exactly one <= or >=, as in "cost <= 25".')
    left, sign, right = parts[0], 1 if parts[1] == ">" else -1, parts[2]
    if _constant(_read(left)) is not None:
        left, sign, right = right, -sign, left
    limit = _constant(_read(right))
    if limit is None:
        right = right if re.fullmatch(_NAME, right) else f"({right})"
        return Constraint(text, parse_formula(f"{left} - {right}", sign), 0.0)
    if not math.isfinite(limit):
        raise ValueError(f'"{text}" has no finite limit. Compare with a number.')
    return Constraint(text, parse_formula(left, sign), limit)


def _read(text: str) -> ast.expr:
    if len(text) > MAX_LENGTH:
        raise ValueError(f"a formula may have {MAX_LENGTH} characters at most. Shorten it.")
    if re.search(r"[#'\"]", re.sub(r"`[^`]*`", "", text)):
        raise ValueError(f"{text} holds a quote or #. Put an unusual metric name in `backticks`.")
    # Metrics become strings, so that `return` and `eval/reward` can be names.
    source = _METRIC.sub(lambda match: f"({match[1] or match[2]!r})", " ".join(text.split()))
    try:
        return ast.parse(source, mode="eval").body
    except (SyntaxError, ValueError, MemoryError):
        raise ValueError(
            f'cannot read "{text}". Write arithmetic over metrics, such as "reward - 0.5 * cost".'
        ) from None


def _varies(node: ast.expr) -> bool:
    return any(isinstance(n, ast.Constant) and isinstance(n.value, str) for n in ast.walk(node))


def _constant(node: ast.expr) -> float | None:
    if _varies(node):
        return None
    with np.errstate(all="ignore"):
        return float(_compile(node, 1).compute({})[0])


def _compile(node: ast.expr, sign: int, per_run: bool = False, depth: int = 0) -> Term:
    """`sign` is 1 where a higher value of this node is better, which picks a CVaR's tail."""
    if depth > MAX_DEPTH:
        raise ValueError(f"a formula may nest {MAX_DEPTH} deep at most. Simplify it.")

    def child(part: ast.expr, flip: bool = False, inside: bool = per_run) -> Term:
        return _compile(part, -sign if flip else sign, inside, depth + 1)

    match node:
        case ast.Constant(str(name)):
            column = Term(lambda columns: columns[name], frozenset([name]))
            return column if per_run else _apply(STATISTICS["mean"], column)
        case ast.Constant(int(number) | float(number)):
            value = np.array([float(str(number))])
            return Term(lambda _: value)
        case ast.UnaryOp(ast.UAdd(), operand):
            return child(operand)
        case ast.UnaryOp(ast.USub(), operand):
            return _apply(np.negative, child(operand, flip=True))
        case ast.BinOp(left, ast.Add() | ast.Sub() as op, right):
            terms = child(left), child(right, flip=isinstance(op, ast.Sub))
            return _apply(_OPERATORS[type(op)], *terms)
        case ast.BinOp(left, ast.Mult() | ast.Div() | ast.Pow() as op, right):
            first, second = (_constant(left), _constant(right)) if _varies(node) else (1.0, 1.0)
            flip_right = ((first or 0) < 0) != isinstance(op, ast.Div)
            terms = child(left, flip=(second or 0) < 0), child(right, flip_right)
            scaled = second is not None or (first is not None and isinstance(op, ast.Mult))
            return _apply(_OPERATORS[type(op)], *terms, linear=scaled and type(op) is not ast.Pow)
        case ast.Call(ast.Name(name), [argument], []) if name in _FUNCTIONS:
            return _apply(_FUNCTIONS[name], child(argument), linear=False)
        case ast.Call(ast.Name(name), [argument, *rest], []) if name in (*STATISTICS, "cvar"):
            return _statistic(name, child(argument, inside=True), rest, sign)
        case ast.Call(ast.Name(name)) if name not in (known := [*STATISTICS, "cvar", *_FUNCTIONS]):
            raise ValueError(f"{name} is not a function. {suggest(name, known)}")
    raise ValueError(
        f"{ast.unparse(node)} is not allowed in a formula. Use metrics, numbers with a decimal "
        "point, + - * / ** and functions such as mean(reward)."
    )


def _statistic(name: str, term: Term, rest: list[ast.expr], sign: int) -> Term:
    if not term.metrics:
        raise ValueError(f"{name} needs a metric, as in {name}(reward).")
    if name == "cvar":
        share = _constant(rest[0]) if len(rest) == 1 else None
        if share is None or not 1e-6 <= share <= 1:
            raise ValueError("cvar needs a share above 0 and up to 1, as in cvar(reward, 0.2).")
        term = _apply(lambda values: cvar(values, share, sign > 0), term, linear=False)
        needed = math.ceil(2 / share - 1e-9)
    elif rest:
        raise ValueError(f"{name} is taken over a trial's runs, so it has one argument.")
    else:
        term = _apply(STATISTICS[name], term, linear=name == "mean")
        needed = 2 if name == "std" else 1
    means_only = term.means_only and name == "mean"
    return replace(term, means_only=means_only, runs_needed=max(needed, term.runs_needed))


def _apply(function: Callable[..., Array], *terms: Term, linear: bool = True) -> Term:
    return Term(
        lambda columns: function(*(term.compute(columns) for term in terms)),
        frozenset().union(*(term.metrics for term in terms)),
        linear and all(term.linear for term in terms),
        all(term.means_only for term in terms),
        max(term.runs_needed for term in terms),
    )
