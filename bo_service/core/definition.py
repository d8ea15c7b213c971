"""What a study file says."""

import json
import math
import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from bo_service.core.errors import suggest
from bo_service.core.formula import Constraint, Formula, parse_constraint, parse_formula
from bo_service.core.space import Parameter, Params, Section, active, check_conditions

MAX_PARAMETERS = 200
MAX_SEEDS = 1000
MAX_RUNS = 10_000_000
RUNS_PER_TRIAL = 3


def _formula(text: str) -> str:
    return parse_formula(text, 1).text


def _constraint(text: str) -> str:
    return parse_constraint(text).text


def printable(name: str) -> str:
    if not 0 < len(name) <= 200 or not name.isprintable() or name != name.strip():
        raise ValueError("a name is 1 to 200 printable characters, with no space at either end.")
    return name


Name = Annotated[str, AfterValidator(printable)]
FormulaText = Annotated[str, AfterValidator(_formula)]
OneOrMany = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)


class Objective(Section):
    maximize: FormulaText | None = None
    minimize: FormulaText | None = None
    subject_to: Annotated[list[Annotated[str, AfterValidator(_constraint)]], OneOrMany] = Field(
        default=[], max_length=20
    )
    baseline: float | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.maximize is None) == (self.minimize is None):
            raise ValueError(
                'give exactly one of maximize and minimize, as in maximize = "reward".'
            )
        return self

    @property
    def formula(self) -> Formula:
        return parse_formula(self.maximize or self.minimize, 1 if self.maximize else -1)

    @property
    def constraints(self) -> list[Constraint]:
        return [parse_constraint(text) for text in self.subject_to]

    @property
    def formulas(self) -> list[Formula]:
        return [self.formula, *(constraint.formula for constraint in self.constraints)]

    @property
    def metrics(self) -> list[str]:
        return sorted({name for formula in self.formulas for name in formula.term.metrics})

    @property
    def runs_needed(self) -> int:
        return max(formula.term.runs_needed for formula in self.formulas)

    def __str__(self) -> str:
        goal = f"{'maximize' if self.maximize else 'minimize'} {self.formula.text}"
        return f"{goal} subject to {', '.join(self.subject_to)}" if self.subject_to else goal


class Budget(Section):
    trials: int | None = Field(default=None, ge=1, le=MAX_RUNS)
    runs: int | None = Field(default=None, ge=1, le=MAX_RUNS)
    minutes: float | None = Field(default=None, gt=0)
    seeds: int | None = Field(default=None, ge=1, le=MAX_SEEDS)
    confirm: int | None = Field(default=None, ge=0, le=MAX_SEEDS)
    max_total: dict[str, Annotated[float, Field(gt=0)]] = {}
    minutes_per_run: float | None = Field(default=None, gt=0)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.trials or self.runs or self.minutes):
            raise ValueError("nothing ends the search. Set trials, runs or minutes.")
        return self


class XiSchedule(Section):
    """ξ moves in a straight line from `start` to `end` as the budget is spent."""

    start: float = Field(ge=0)
    end: float = Field(default=0.0, ge=0)


def _schedule(value: Any) -> Any:
    return value if isinstance(value, dict | XiSchedule) else {"start": value, "end": value}


class Search(Section):
    engine: Literal["botorch", "ax", "random", "spsa", "grid"] = "botorch"
    xi: Annotated[XiSchedule, BeforeValidator(_schedule)] | None = None
    screen: bool = True
    warm_start: Name | None = None
    # Filled in from `warm_start` when the study is first opened.
    borrowed: list[dict[str, Any]] = []


class Definition(Section):
    name: Name
    seed: int = Field(default=0, ge=0, lt=2**63)
    agent: str | None = None
    function: str | None = None
    command: list[str] | None = Field(default=None, min_length=1)
    pattern: Annotated[list[str], OneOrMany] = []
    folder: str | None = None
    settings: dict[Name, Any] = {}
    space: dict[Name, Parameter] = Field(min_length=1, max_length=MAX_PARAMETERS)
    try_first: list[dict[str, Any]] = Field(default=[], max_length=10_000)
    objective: Objective
    budget: Budget
    search: Search = Search()
    # Filled in from the agent: a digest of the files that it reads, and whether its metrics are
    # offline estimates.
    fingerprint: str | None = None
    estimated: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._check_trainer()
        for name in self.space.keys() & self.settings.keys():
            raise ValueError(f"[space] {name}: it is under [settings] too. Remove one of them.")
        check_conditions(self.space, self.settings)
        for params in self.try_first:
            self._check_first(params)
        self._check_seeds()
        for name, entry in self.space.items() if self.search.engine == "grid" else ():
            if math.isinf(entry.size):
                raise ValueError(
                    f"[space] {name}: a grid needs listed values. Use choices = [...]."
                )
        return self

    def _check_trainer(self) -> None:
        named = [key for key in ("agent", "function", "command") if getattr(self, key) is not None]
        if len(named) > 1:
            raise ValueError(f"{' and '.join(named)} each name a trainer. Keep one.")
        if self.function is not None and not re.fullmatch(r".+:[\w.]+", self.function):
            raise ValueError('function: name a file and a function in it, as in "train.py:train".')
        if self.pattern and self.command is None:
            raise ValueError("pattern: it reads a command's output. Add a command, or remove it.")

    def _check_first(self, params: Params) -> None:
        for name, value in params.items():
            if name not in self.space:
                hint = suggest(name, self.space)
                raise ValueError(f"[[try_first]] {name}: it is not in [space]. {hint}")
            if not self.space[name].holds(value):
                raise ValueError(
                    f"[[try_first]] {name}: {json.dumps(value)} is outside [space]. "
                    "Widen the parameter, or list the value under its also."
                )

    def _check_seeds(self) -> None:
        needed, budget = self.objective.runs_needed, self.budget
        if (self.seeds or 1) < needed:
            raise ValueError(
                f'[budget] seeds: "{self.objective}" needs at least {needed} runs a trial. '
                f"Set seeds = {needed}, or use a wider share or the mean."
            )
        if budget.confirm and budget.confirm < needed:
            raise ValueError(
                f'[budget] confirm: "{self.objective}" needs at least {needed} runs. '
                f"Set confirm = {needed}, or 0 for no verdict."
            )
        if budget.runs and budget.runs < (self.seeds or 1):
            raise ValueError(f"[budget] runs: one trial takes {self.seeds} runs. Raise runs.")

    @property
    def needed_metrics(self) -> list[str]:
        """What each run's result must hold."""
        return [*self.objective.metrics, *self.budget.max_total]

    @property
    def seeds(self) -> int | None:
        """Runs per trial, or None where the search decides.

        Statistics other than the mean shift with the number of runs, so they get a fixed one.
        """
        flexible = all(formula.term.means_only for formula in self.objective.formulas)
        return self.budget.seeds or (None if flexible else RUNS_PER_TRIAL)

    @property
    def trainer(self) -> str | None:
        """The trainer, in words."""
        return self.agent or self.function or (self.command and " ".join(self.command)) or None

    def params_of(self, values: Params) -> dict[str, Any]:
        """The values that this definition tunes."""
        return active(self.space, self.settings, values)

    def written(self) -> dict[str, Any]:
        """The definition in the shape of a study file."""
        return self.model_dump(exclude_defaults=True)
