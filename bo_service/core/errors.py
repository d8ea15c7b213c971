"""The errors that users see. Each message says where, what, and what to do."""

import re
import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """The user's input is wrong, and nothing was changed."""


class StudyError(RuntimeError):
    """The study cannot go on, though what it has stored is safe."""


class StoreAwayError(StudyError):
    """The store cannot be reached just now. A write that met this may have been stored or not."""


class DeletedError(StudyError):
    """The study is no longer in the store."""


@contextmanager
def as_input_errors(source: str | None = None) -> Iterator[None]:
    """A ValueError in the block is the user's mistake, which lies in `source`."""
    try:
        yield
    except ValueError as error:
        raise InputError(f"{source}: {error}" if source else str(error)) from None


def install_command(requirement: str) -> str:
    """What adds a library to this very environment, however the tuner came into it."""
    return shlex.join([sys.executable, "-m", "pip", "install", requirement])


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that names up to three near known words, or lists them."""
    names = {name.lower(): name for name in known}
    if close := [names[name] for name in _close(word.lower(), list(names))]:
        *others, last = close
        return f"Did you mean {', '.join(others)}{' or ' if others else ''}{last}?"
    if not names:
        return "There are none."
    shown = list(names.values())
    return f"Use one of: {', '.join(shown[:12])}{', ...' if len(shown) > 12 else ''}."


def slips(word: str, names: list[str]) -> list[str]:
    """The names from which `word` is only a slip of the keys away, nearest first."""
    return get_close_matches(word, names, cutoff=0.8)


def _close(word: str, names: list[str]) -> list[str]:
    """A slip of the keys if there is one. Otherwise names with a part in common, as learning_rate
    has with actor_rate, come before those that only look alike."""
    if near := slips(word, names):
        return near
    parts = _parts(word)
    related = [name for name in names if parts & _parts(name)]
    related.sort(key=lambda name: -len(parts & _parts(name)))
    return list(dict.fromkeys(related + get_close_matches(word, names)))[:3]


def _parts(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]{3,}", name))
