"""Prediction intervals from the errors of a backtest: a `Band`, or a `Stretch` of a model's own quantiles."""

from dataclasses import dataclass

import numpy as np
import scipy

from zoo.series.future import MOST_HORIZON

POWERS = np.linspace(0, 1, 11)  # the candidates for `Band.power`
LEAST_POWER = 0.25  # beyond the backtested horizon, the interval must widen at least this fast
# The quantiles count as much as a backtest in which so many independent values fall outside.
PRIOR_MISSES = 1.5
LEAST_STRETCH, MOST_STRETCH = 0.01, 10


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
        student = variances[best] ** 0.5 * scipy.special.stdtrit(n_independent, (1 + coverage) / 2)
        return cls(float(max(student, np.quantile(sizes, coverage))), float(POWERS[best]), int(steps.max()))

    def half_width(self, steps: np.ndarray) -> np.ndarray:
        """Return half the interval's width at each number of `steps` ahead, in the units of the errors."""
        extra_widening = np.maximum(steps / self.horizon, 1) ** max(self.power, LEAST_POWER)
        return self.first * np.minimum(steps, self.horizon) ** self.power * extra_widening


@dataclass
class Stretch:
    """The factor by which a backtest widens or narrows the intervals of a model that gives quantiles."""

    factor: float = 1.0
    horizon: int = MOST_HORIZON  # the most steps ahead that were backtested

    @classmethod
    def fit(cls, errors: np.ndarray, steps: np.ndarray, span: int, coverage: float) -> "Stretch":
        """Fit a factor as `Band.fit` does a band, to the errors that `Spread.errors` gives.

        It is the conformal quantile (Romano et al., 2019), drawn towards 1 if few errors are independent.
        """
        if not (is_telling := np.isfinite(errors)).any():
            return cls(1.0, int(steps.max()))
        errors, n_independent = errors[is_telling], is_telling.mean() * span / steps.max() ** 0.5
        level = min(1, coverage * (1 + 1 / span))
        factor = np.quantile(np.abs(errors).clip(LEAST_STRETCH, MOST_STRETCH), level)
        n_misses = n_independent * min(coverage, 1 - coverage)
        return cls(float(factor ** (n_misses / (n_misses + PRIOR_MISSES))), int(steps.max()))

    def half_width(self, steps: np.ndarray) -> np.ndarray:
        """Return the factor for each number of `steps` ahead. Beyond the backtest, a narrowing fades."""
        return np.maximum(self.factor, self.factor ** np.minimum(1, self.horizon / steps))


@dataclass
class Spread:
    """Measures errors by how far a model's own interval reaches on their side of its forecast."""

    below: np.ndarray  # both have the shape of the forecasts
    above: np.ndarray

    @classmethod
    def of(cls, point: np.ndarray, ends: np.ndarray, floor: np.ndarray) -> "Spread":
        """Take forecasts and their intervals' ends (..., 2). An end at the floor stays there in any case."""
        below = np.where(ends[..., 0] <= floor, np.inf, point - ends[..., 0])
        return cls(below.clip(min=0), (ends[..., 1] - point).clip(min=0))

    def errors(self, observed: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Return the errors of the predictions, which are -1 and 1 at the interval's ends.

        Where an interval has no width, or is lacking, a hit is NaN and a miss is infinite.
        """
        errors = np.where(np.isclose(observed, predicted, rtol=1e-13, atol=0), 0, observed - predicted)
        with np.errstate(divide="ignore", invalid="ignore"):
            return errors / np.nan_to_num(np.where(errors < 0, self.below, self.above), posinf=np.inf)

    def interval(self, predicted: np.ndarray, half_width: np.ndarray) -> list[np.ndarray]:
        """Return the lower and the upper ends of the intervals, each stretched by `half_width`."""
        return [predicted - half_width * self.below, predicted + half_width * self.above]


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
