"""The policies that log the datasets. `python -m bo_agents.baseline ENV` makes one."""

from bo_agents.baseline.finding import baseline_path, find_baseline, load_baseline
from bo_agents.policies.softmax import SoftmaxPolicy

__all__ = ["SoftmaxPolicy", "baseline_path", "find_baseline", "load_baseline"]
