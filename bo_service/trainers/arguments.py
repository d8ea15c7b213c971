"""From a `command` and a job to the words that are run."""

import json
import re
import shutil
import sys
from decimal import Decimal
from pathlib import Path
from typing import Any

from bo_service.core.definition import Definition
from bo_service.core.errors import InputError, suggest
from bo_service.trainers.environment import search_path
from bo_service.trainers.protocol import Job

_SHELL_WORDS = {"|", "||", "&&", ">", ">>", "<", "2>", "2>&1", "&"}
_SCRIPTS = (".py", ".sh", ".jl", ".R", ".js")


class CommandLine:
    """Making one refuses a command that cannot work."""

    def __init__(self, definition: Definition, folder: Path) -> None:
        assert definition.command
        self._words = definition.command
        self._known = [*definition.settings, *definition.space, "seed", "run_dir"]
        # Braces around anything but a name, as in JSON, stand for themselves.
        name = "|".join([*map(re.escape, self._known), r"[A-Za-z_][\w.-]*"])
        self._braces = re.compile(rf"\{{(\{{(?:{name})\}})\}}|\{{({name})\}}")
        self._used = {name for word in self._words for name in self._names(word)} - {"run_dir"}
        for word in self._words:
            self._check_word(word, definition)
        self._check_values(definition)
        if not self._names(self._words[0]):
            self._words = [_program(self._words[0], folder), *self._words[1:]]
        script = next((word for word in self._words[1:] if word != "-u"), "")
        plain = re.fullmatch(r"[^-={\s][^={\s]*", script)
        if plain and script.endswith(_SCRIPTS) and not (folder / script).exists():
            raise InputError(
                f"command: there is no file {folder / script}. "
                "Paths are relative to the study file."
            )

    def words(self, job: Job) -> list[str]:
        values = {"run_dir": str(job.folder), **job.params, "seed": job.seed}
        words: list[str] = []
        for before, word in zip(["", *self._words], self._words, strict=False):
            if not values.keys() >= set(self._names(word)):
                # The parameter is switched off, so its flag goes too.
                if self._braces.fullmatch(word) and re.fullmatch(r"-[^={]+", before):
                    words.pop()
                continue
            filled = self._braces.sub(lambda found: found[1] or _text(values[found[2]]), word)
            if filled or not word:
                words.append(filled)
        flags = {} if self._used else {**job.params, "seed": job.seed}
        return [*words, *(f"--{name}={_text(value)}" for name, value in flags.items())]

    def _names(self, word: str) -> list[str]:
        return [found[2] for found in self._braces.finditer(word) if found[2]]

    def _check_word(self, word: str, definition: Definition) -> None:
        names = self._names(word)
        if word in _SHELL_WORDS:
            raise InputError(
                f"command: no shell is involved, so {word} would mean nothing. Remove it; "
                "each run's output is kept in its folder."
            )
        for found in re.finditer(r"\{(\w+)[:!][^{}]*\}|\{ +(\w+) *\}", word):
            if (name := found[1] or found[2]) in self._known:
                raise InputError(f"command: {found[0]} is not a placeholder. Write {{{name}}}.")
        for name in names:
            if name not in self._known:
                raise InputError(
                    f"command: {{{name}}} is no parameter or setting. "
                    f"{suggest(name, self._known)} For the braces themselves write {{{{{name}}}}}."
                )
            if name in definition.space and definition.space[name].when and len(set(names)) > 1:
                raise InputError(
                    f'command: "{word}" would be left out whenever {name} is switched off. '
                    f"Give {{{name}}} an argument of its own."
                )

    def _check_values(self, definition: Definition) -> None:
        conditions = {name for entry in definition.space.values() for name in entry.when}
        for table, names in (("space", definition.space), ("settings", definition.settings)):
            for name in names:
                if name in ("seed", "run_dir"):
                    raise InputError(
                        f"[{table}] {name}: the tuner gives each run its own. Remove or rename it."
                    )
                needed = table == "space" or name not in conditions
                if needed and self._used and name not in self._used:
                    raise InputError(
                        f"[{table}] {name}: the command has placeholders, but none for this, so "
                        f'the trainer would never get it. Add "--{name}={{{name}}}" to command.'
                    )


def _program(name: str, folder: Path) -> str:
    if found := shutil.which(folder / name if "/" in name else name, path=search_path()):
        return str(Path(found).absolute())
    if name in ("python", "python3"):
        return sys.executable
    if (folder / name).is_file():
        hint = f'Name its interpreter first, or make it executable and write "./{Path(name)}".'
    elif " " in name:
        hint = f"Give each word by itself: command = {json.dumps(name.split())}."
    else:
        hint = "Install it, or give its path, which is relative to the study file."
    raise InputError(f"command: there is no program {name}. {hint}")


def _text(value: Any) -> str:
    if isinstance(value, float):
        # With an exponent, argparse takes a negative number for a flag, and YAML for text.
        return format(Decimal(str(value)), "f")
    return value if isinstance(value, str) else json.dumps(value)
