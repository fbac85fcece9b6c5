"""The scale on which the pretrained forecaster sees a series."""

import torch
from torch import Tensor

from zoo.models.past import average

NO_FLOOR = -1e4


class Warp:
    """Standardises series (series, ages), after taking logs of those that have never been negative.

    Logs turn growth into a line, and a season that grows with the level into a fixed one. An offset keeps
    zeros in range: it is larger the more values are near zero. Quantiles pass through any such rising map.
    It computes in the type of its input, so that float64 keeps small changes in large values.

    Attributes:
        standard: The series on that scale, (series, ages).
        floor: Where zero lies on it, (series, 1); far below, if the series may be negative.
    """

    def __init__(self, values: Tensor, known: Tensor) -> None:
        self.mean = average(values, known)
        self.in_logs = (values.amin(1, keepdim=True) >= 0) & (self.mean > 0)
        near_zero = average((values < 0.1 * self.mean).to(values), known)
        self.reach = torch.where(self.in_logs, self.mean * (1.05 + 3 * near_zero), 1)  # the mean + the offset
        warped = self._warped(values)
        self.centre = average(warped, known)
        self.spread = average((warped - self.centre).abs(), known)
        unit = self.spread.where(self.spread > 0, 1)
        self.standard = (warped - self.centre) / unit * known
        self.floor = ((self._warped(0 * self.mean) - self.centre) / unit).where(self.in_logs, NO_FLOOR)

    def inverse(self, standard: Tensor) -> Tensor:
        """Bring values (series, n) back to the series' own units."""
        warped = self.centre + self.spread * standard.to(self.mean)
        grown = self.mean + self.reach * warped.clamp(max=20).expm1()
        return torch.where(self.in_logs, grown.clamp(min=0), self.mean + warped)

    def _warped(self, values: Tensor) -> Tensor:
        relative = (values - self.mean) / self.reach
        return torch.where(self.in_logs, relative.log1p(), relative)
