"""For RBMs: interchangeable samplers, the gradient that they estimate, and the likelihood."""

from zoo.sampling.gradient import Phase, likelihood_gradient
from zoo.sampling.likelihood import ais, exact_log_partition, log_likelihood, reverse_ais
from zoo.sampling.samplers import CD, PCD, SAMPLERS, FastPCD, ParallelTempering, Sampler

__all__ = [
    "CD",
    "PCD",
    "SAMPLERS",
    "FastPCD",
    "ParallelTempering",
    "Phase",
    "Sampler",
    "ais",
    "exact_log_partition",
    "likelihood_gradient",
    "log_likelihood",
    "reverse_ais",
]
