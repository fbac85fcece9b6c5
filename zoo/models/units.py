"""The kinds of stochastic unit in a Boltzmann machine. Each acts element-wise on a unit's total input."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from zoo._utils.draws import normal_like, uniform_like, widened


class Units:
    """One kind of stochastic unit. Every method acts element-wise."""

    name: str
    activation: str  # the name of `mean` among the activations

    def mean(self, total: Tensor) -> Tensor:
        """Return the expected state, given the total input."""
        raise NotImplementedError

    def draw(self, mean: Tensor, total: Tensor) -> Tensor:
        """Draw a state, given the total input and the mean that was already computed from it."""
        raise NotImplementedError

    def sample(self, total: Tensor) -> Tensor:
        """Draw a state, given the total input."""
        return self.draw(self.mean(total), total)

    def log_partition(self, total: Tensor) -> Tensor:
        """Return the log of a unit's states summed out. Its derivative is `mean`."""
        raise NotImplementedError


class Binary(Units):
    """Units that are 1 with probability sigmoid(x), and otherwise 0."""

    name, activation = "binary", "logistic"

    def mean(self, total: Tensor) -> Tensor:
        return total.sigmoid()

    def draw(self, mean: Tensor, total: Tensor) -> Tensor:
        # In 16 bits, a probability such as 0.999 has been rounded to 1.
        probability = self.mean(widened(total)) if mean.dtype.itemsize < 4 else mean
        # This is faster than `bernoulli`, and it survives a NaN.
        return uniform_like(probability).lt_(probability).to(mean.dtype)

    def log_partition(self, total: Tensor) -> Tensor:
        return F.softplus(total)


class Gaussian(Units):
    """Units that are normal, with mean x and variance 1."""

    name, activation = "gaussian", "linear"

    def mean(self, total: Tensor) -> Tensor:
        return total

    def draw(self, mean: Tensor, total: Tensor) -> Tensor:
        return mean + normal_like(mean)

    def log_partition(self, total: Tensor) -> Tensor:
        return (total.square() + math.log(2 * math.pi)) / 2


class NoisyReLU(Units):
    """Units max(0, x + N(0, sigmoid(x))) (Nair and Hinton, 2010), whose energy is only approximate."""

    name, activation = "relu", "relu"

    def mean(self, total: Tensor) -> Tensor:
        return total.relu()

    def draw(self, mean: Tensor, total: Tensor) -> Tensor:
        return torch.addcmul(total, normal_like(total), total.sigmoid().sqrt()).relu()

    def log_partition(self, total: Tensor) -> Tensor:
        return total.relu().square() / 2


UNITS = {units.name: units for units in (Binary(), Gaussian(), NoisyReLU())}
