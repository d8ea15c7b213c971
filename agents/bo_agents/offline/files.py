"""The files behind a study's settings: read once while they stay the same, and fingerprinted."""

import hashlib
import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

from bo_agents.logs import Log, LogError, read_log
from bo_agents.logs.reading import log_file
from bo_agents.offline.split import FEWEST_EPISODES
from bo_agents.task import DataSettings, TaskSettings


@dataclass(frozen=True)
class Source:
    """A cache key, which changes when a file is rewritten."""

    dataset: str
    columns: str  # JSON
    baseline: str | None
    versions: tuple[tuple[Path, int, int], ...]

    @classmethod
    def of(cls, settings: DataSettings) -> Self:
        assert settings.dataset is not None
        statuses = {file.resolve(): file.stat() for file in _files(settings)}
        versions = tuple((file, s.st_mtime_ns, s.st_size) for file, s in statuses.items())
        return cls(settings.dataset, json.dumps(settings.columns), settings.baseline, versions)


@lru_cache(maxsize=1)
def read_source(source: Source) -> Log:
    return read_log(source.dataset, json.loads(source.columns))


def open_log(source: Source) -> Log:
    """The log, if it is large enough to learn from."""
    log = read_source(source)
    if (episodes := len(log.lengths)) < FEWEST_EPISODES:
        raise LogError(
            f"{source.dataset}: training and two hold-outs need {FEWEST_EPISODES} episodes, and it "
            f"has {episodes}. Log more or, if it is one long run, cut it up with truncated."
        )
    if log.actions.min() == log.actions.max():
        raise LogError(
            f"{source.dataset}: every row has the same action, so nothing can be learned about "
            "another. Log a policy that sometimes tries others."
        )
    return log


def fingerprint(settings: TaskSettings) -> str | None:
    """A digest of what the files hold, wherever they lie."""
    digests = []
    for path in _files(settings):
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").digest())
    return hashlib.sha256(b"".join(digests)).hexdigest() if digests else None


def _files(settings: TaskSettings) -> list[Path]:
    dataset = settings.dataset if isinstance(settings, DataSettings) else None
    files = [log_file(dataset)] if dataset else []
    if settings.baseline:
        path = Path(settings.baseline)
        files += sorted(path.glob("policy.*")) if path.is_dir() else [path]
    return files
