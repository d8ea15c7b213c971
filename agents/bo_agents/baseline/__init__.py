"""The policies that log the datasets. `python -m bo_agents.baseline ENV` makes one."""

from bo_agents.baseline.softmax import SoftmaxPolicy, baseline_path, load_baseline

__all__ = ["SoftmaxPolicy", "baseline_path", "load_baseline"]
