"""The versions and hardware that a run was trained with."""

import os
import platform
import sys
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import psutil

_PACKAGES = ("bo-service", "torch", "numpy", "botorch", "gymnasium", "stable-baselines3")


def describe_machine() -> dict[str, str]:
    torch = sys.modules.get("torch")
    in_use = torch is not None and torch.cuda.is_initialized()
    return _describe() | ({"gpu": torch.cuda.get_device_name()} if torch and in_use else {})


@cache
def _describe() -> dict[str, str]:
    found = {
        "system": platform.platform(),
        "cpu": _processor(),
        "cores": str(os.cpu_count()),
        "memory": f"{psutil.virtual_memory().total / 2**30:.0f} GiB",
        "python": platform.python_version(),
    }
    for package in _PACKAGES:
        try:
            found[package] = version(package)
        except PackageNotFoundError:
            continue
    return found


def _processor() -> str:
    """On Linux `platform` gives only the architecture."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor() or platform.machine())
