"""Users' own logs: CSV, NPZ, D4RL, d3rlpy and Minari files, read into one checked form."""

from bo_agents.logs.log import Log, LogError
from bo_agents.logs.reading import read_log

__all__ = ["Log", "LogError", "read_log"]
