"""Find the settings under which a reinforcement-learning agent is both good and safe."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bo_service.core.errors import InputError, StudyError

if TYPE_CHECKING:
    from bo_service.study import Study

__all__ = ["InputError", "Study", "StudyError"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `--help` and trainer processes start quickly.
    if name == "Study":
        return import_module("bo_service.study").Study
    raise AttributeError(f"module 'bo_service' has no attribute {name!r}")
