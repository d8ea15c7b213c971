"""Learning from a log alone: counts in any units, the baseline, and off-policy evaluation."""
