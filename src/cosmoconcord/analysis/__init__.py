"""Whole jobs: run what the inputs allow, choose the verdict, record what was skipped."""
