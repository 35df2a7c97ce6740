"""Matplotlib figures of results. Nothing here computes a statistic."""
