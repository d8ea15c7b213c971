"""Tables and JSON. Users' text is printed as it is, never as markup."""

import json
import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from typing import Any

# A password before the host, or a query that names one, or that escapes might hide one in.
_SECRET = re.compile(r"://.*(:.*@|\?.*(pass|pwd|secret|token|%))", re.IGNORECASE | re.DOTALL)


def command_line(command: str, name: str, store: str | None, *rest: str) -> str:
    """A command to paste into a shell. A URL that holds a password is not repeated."""
    place = [] if store is None else ["--store", "URL" if _SECRET.search(store) else store]
    words = [*rest, *place, "--", name] if name.startswith("-") else [name, *rest, *place]
    return shlex.join(["bo-service", command, *words])


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], indent: str = "") -> None:
    """Plain aligned columns: nothing is cut or wrapped, so the output can be searched and piped."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print(indent + "  ".join(map(str.ljust, line, widths)).rstrip())


def print_json(value: Any) -> None:
    """Strict JSON: NaN and infinities become null."""
    from bo_service.core.spelling import plain

    sys.stdout.write(json.dumps(plain(value), indent=2, allow_nan=False) + "\n")
