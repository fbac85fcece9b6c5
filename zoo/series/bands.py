"""Prediction intervals from the errors of a backtest."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

POWERS = np.linspace(0, 1, 11)
LEAST_POWER = 0.25  # beyond the backtested horizon, doubt must grow


@dataclass
class Band:
    """Half the width of an interval h steps ahead is `first` * h ** `power`.

    A backtest has few independent errors for each step, so all the steps share these two numbers.
    """

    first: float
    power: float
    horizon: int  # that was backtested

    @classmethod
    def fit(cls, errors: np.ndarray, steps: np.ndarray, span: int, coverage: float) -> "Band":
        """`steps` count from 1; `span` is how many different times were forecast."""
        variances = [np.mean((errors / steps**power) ** 2) for power in POWERS]
        best = int(np.argmin(np.log(np.maximum(variances, 1e-300)) + 2 * POWERS * np.log(steps).mean()))
        # Errors that grow with the step are carried from one step to the next, so fewer are independent.
        independent = max(3, span / (1 + POWERS[best] * steps.max()))
        sizes = np.abs(errors) / steps ** POWERS[best]
        # The larger of two views: Student's, and the errors' own, which sees heavy tails.
        student = variances[best] ** 0.5 * stdtrit(independent, (1 + coverage) / 2)
        return cls(float(max(student, np.quantile(sizes, coverage))), float(POWERS[best]), int(steps.max()))

    def half_width(self, steps: np.ndarray) -> np.ndarray:
        beyond = np.maximum(steps / self.horizon, 1) ** max(self.power, LEAST_POWER)
        return self.first * np.minimum(steps, self.horizon) ** self.power * beyond


@dataclass
class ErrorScale:
    """Errors are measured as the model sees them: in logs if it takes them, and in each series' own scale."""

    log: np.ndarray  # both broadcast against the values
    scale: np.ndarray

    def errors(self, observed: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = np.log(observed / predicted)
        # A zero is infinitely far in logs; it counts as a miss by a factor of twenty.
        errors = np.where(self.log, np.nan_to_num(ratio, nan=3).clip(-3, 3), observed - predicted)
        return errors / np.where(self.scale > 0, self.scale, 1)

    def around(self, predicted: np.ndarray, half_width: np.ndarray) -> list[np.ndarray]:
        half = half_width * np.where(self.scale > 0, self.scale, 1)
        return [np.where(self.log, predicted * np.exp(x.clip(max=50)), predicted + x) for x in (-half, half)]
