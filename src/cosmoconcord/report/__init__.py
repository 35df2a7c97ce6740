"""Terminal text, HTML reports and tables. Nothing here computes a statistic."""
