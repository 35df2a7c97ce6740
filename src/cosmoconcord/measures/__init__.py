"""One module a statistic: pure functions from posteriors to a frozen result."""
