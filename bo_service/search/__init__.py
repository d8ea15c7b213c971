"""From a history to the next run, the best trial and the posterior."""
