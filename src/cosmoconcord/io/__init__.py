"""Readers for sampler output and published summaries."""
