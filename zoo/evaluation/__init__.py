"""Scores with intervals, the baselines beside them, and the verdict."""
