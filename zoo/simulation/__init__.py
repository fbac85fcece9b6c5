"""Made-up series of every kind. The `forecaster` weights are trained on these, and on nothing else."""

from zoo.simulation.batches import SeriesBatch, simulated_batches

__all__ = ["SeriesBatch", "simulated_batches"]
