"""Prediction intervals from the errors of a backtest."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

POWERS = np.linspace(0, 1, 11)  # the candidates for `Band.power`
LEAST_POWER = 0.25  # beyond the backtested horizon, the interval must widen at least this fast


@dataclass
class Band:
    """The width of prediction intervals: h steps ahead, half of it is `first * h ** power`.

    A backtest has few independent errors for each step, so all the steps share these two numbers.
    """

    first: float
    power: float
    horizon: int  # the most steps ahead that were backtested

    @classmethod
    def fit(cls, errors: np.ndarray, steps: np.ndarray, span: int, coverage: float) -> "Band":
        """Fit a band to the errors of a backtest.

        Args:
            errors: The scaled error of each forecast value, (predictions,).
            steps: How many steps ahead each value was, counted from 1, (predictions,).
            span: How many different times were forecast.
            coverage: The share of values that the intervals should hold, such as 0.8.
        """
        variances = [np.mean((errors / steps**power) ** 2) for power in POWERS]
        best = int(np.argmin(np.log(np.maximum(variances, 1e-300)) + 2 * POWERS * np.log(steps).mean()))
        # Errors that grow with the step are carried from one step to the next, so fewer are independent.
        n_independent = max(3, span / (1 + POWERS[best] * steps.max()))
        sizes = np.abs(errors) / steps ** POWERS[best]
        # Take the wider of Student's t interval and the errors' own quantile, which allows for heavy tails.
        student = variances[best] ** 0.5 * stdtrit(n_independent, (1 + coverage) / 2)
        return cls(float(max(student, np.quantile(sizes, coverage))), float(POWERS[best]), int(steps.max()))

    def half_width(self, steps: np.ndarray) -> np.ndarray:
        """Return half the interval's width at each number of `steps` ahead, in the units of the errors."""
        extra_widening = np.maximum(steps / self.horizon, 1) ** max(self.power, LEAST_POWER)
        return self.first * np.minimum(steps, self.horizon) ** self.power * extra_widening


@dataclass
class ErrorScale:
    """Measures errors as the model sees them: in logs if it takes them, and in each series' own scale."""

    log: np.ndarray  # both broadcast against the values
    scale: np.ndarray

    def errors(self, observed: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Return the errors of the predictions on this scale."""
        with np.errstate(divide="ignore", invalid="ignore"):
            log_ratio = np.log(observed / predicted)
        # A zero is infinitely far in logs; it counts as a miss by a factor of twenty.
        errors = np.where(self.log, np.nan_to_num(log_ratio, nan=3).clip(-3, 3), observed - predicted)
        return errors / np.where(self.scale > 0, self.scale, 1)

    def interval(self, predicted: np.ndarray, half_width: np.ndarray) -> list[np.ndarray]:
        """Return the lower and the upper ends of the intervals around `predicted`, in the user's units."""
        half = half_width * np.where(self.scale > 0, self.scale, 1)
        return [
            np.where(self.log, predicted * np.exp(shift.clip(max=50)), predicted + shift)
            for shift in (-half, half)
        ]
