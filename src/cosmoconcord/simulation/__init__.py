"""Calibration by mock data, for users who have a model."""
