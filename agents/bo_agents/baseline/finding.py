"""Which baseline a task uses: the user's, a packaged one, or one trained on first use."""

import os
import threading
from collections.abc import Hashable
from functools import cache, lru_cache
from pathlib import Path
from urllib.parse import quote

from bo_agents.baseline.making import VERSION, make_baseline
from bo_agents.baseline.supplied import read_baseline
from bo_agents.envs import SIMULATORS, find_environment
from bo_agents.envs.episodes import Policy
from bo_agents.policies.softmax import SoftmaxPolicy

# Stacks start together, and one of them is enough to train a baseline.
_TRAINING = threading.Lock()


def find_baseline(env: str, supplied: str | None) -> tuple[Policy, Hashable]:
    """The baseline, and a key that changes when a supplied one is rewritten."""
    if supplied is None:
        with _TRAINING:
            return load_baseline(env), None
    path = Path(supplied).resolve()
    status = (path / "policy.safetensors" if path.is_dir() else path).stat()
    version = (path, status.st_mtime_ns, status.st_size)
    return _read_once(env, *version), version


@lru_cache(maxsize=8)
def _read_once(env: str, path: Path, *_: int) -> Policy:
    return read_baseline(path, find_environment(env).spaces)


def baseline_path(env: str) -> Path:
    """In the package for a built-in environment, and in the user's cache for any other."""
    if env in SIMULATORS:
        return Path(__file__).with_name(f"{env}.safetensors")
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return caches / "bo-service" / f"baselines-{VERSION}" / f"{quote(env, safe='')}.safetensors"


@cache
def load_baseline(env: str) -> Policy:
    path = baseline_path(env)
    if not path.exists():
        policy = make_baseline(env)
        try:
            store_baseline(policy, path)
        except OSError:
            # Training is deterministic, so a cache that cannot be written costs only time.
            return policy
    return read_baseline(path, find_environment(env).spaces)


def store_baseline(policy: SoftmaxPolicy, path: Path) -> None:
    """By write then rename, because another process may be reading."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{os.getpid()}")
    policy.save(partial)
    partial.replace(path)
