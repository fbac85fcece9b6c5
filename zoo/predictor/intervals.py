"""The prediction intervals of a saved model. `zoo.training.conformal` fits them."""

from collections.abc import Mapping, Sequence
from typing import Self

import torch
from torch import Tensor, nn

from zoo.data.preprocessing import TargetTransform
from zoo.models.embedding import take_columns

LEAST_SCALE = 0.1  # added to each row's noise scale, so that a few lucky rows cannot shrink an interval away
MOST_LOG = 50.0  # keeps an exponential finite


class Ramps(nn.Module):
    """Maps values (rows, n_values) to features (rows, n_ramps) that each rise along one of the values.

    Ramp i is flat up to `starts[i]` of the value `columns[i]`, rises with `slopes[i]` until `ends[i]`, and is
    flat from there on. So a row far from the training rows gets the features of the outermost ones.
    """

    columns: Tensor
    starts: Tensor
    ends: Tensor
    slopes: Tensor

    def __init__(self, columns: Tensor, starts: Tensor, ends: Tensor, slopes: Tensor) -> None:
        super().__init__()
        for name, values in {"columns": columns, "starts": starts, "ends": ends, "slopes": slopes}.items():
            self.register_buffer(name, values)

    def forward(self, values: Tensor) -> Tensor:
        held = take_columns(values, self.columns).double().maximum(self.starts).minimum(self.ends)
        return (held - self.starts) * self.slopes


class TargetInterval(nn.Module):
    """The interval of one target: its prediction, less and plus a multiple of the row's noise scale.

    The log of that scale is linear in ramps of the prediction and of the inputs.

    Args:
        ramps: They read the prediction in column 0, followed by the network's inputs.
        coefficients: Of the ramps, and last the intercept, (n_ramps + 1,).
        reach: How many noise scales the interval reaches below and above the prediction, (2,).
    """

    coefficients: Tensor
    reach: Tensor

    def __init__(self, ramps: Ramps, coefficients: Tensor, reach: Tensor) -> None:
        super().__init__()
        self.ramps = ramps
        self.register_buffer("coefficients", coefficients)
        self.register_buffer("reach", reach)

    def forward(self, x: Tensor, prediction: Tensor) -> Tensor:
        """Map inputs (rows, n_inputs) and predictions (rows,) to the distances to both ends, (rows, 2)."""
        features = self.ramps(torch.cat([prediction[:, None], x], -1))
        log_scale = (features * self.coefficients[:-1]).sum(-1) + self.coefficients[-1]
        return noise_scale(log_scale)[:, None] * self.reach


class PredictionIntervals(nn.Module):
    """Gives the ends of an interval around each numeric prediction.

    Args:
        targets: The interval of each target.
        transform: It says which targets have a floor, and which are in logs, where a distance is a factor.
        coverage: The share of values that the intervals are made to hold.
        caveat: A sentence on why they may hold fewer. It is empty if nothing is known against them.
    """

    floors: Tensor

    def __init__(
        self, targets: Sequence[TargetInterval], transform: TargetTransform, coverage: float, caveat: str = ""
    ) -> None:
        super().__init__()
        self.targets, self.logs = nn.ModuleList(targets), transform.scaler.is_log.tolist()
        self.coverage, self.caveat = coverage, caveat
        self.register_buffer("floors", transform.floors, persistent=False)

    @classmethod
    def from_tensors(
        cls, tensors: Mapping[str, Tensor], transform: TargetTransform, coverage: float, caveat: str
    ) -> Self:
        """Rebuild the intervals whose `state_dict` those tensors are."""
        targets = []
        for prefix in (f"targets.{target}" for target in range(transform.width)):
            parts = (tensors[f"{prefix}.ramps.{name}"] for name in ("columns", "starts", "ends", "slopes"))
            coefficients, reach = tensors[f"{prefix}.coefficients"], tensors[f"{prefix}.reach"]
            targets.append(TargetInterval(Ramps(*parts), coefficients, reach))
        return cls(targets, transform, coverage, caveat)

    def forward(self, x: Tensor, predicted: Tensor) -> tuple[Tensor, Tensor]:
        """Map inputs (rows, n_inputs) and predictions (rows, n_targets) to `low` and `high` of that shape."""
        x, lows, highs = x.double(), [], []
        for interval, is_log, prediction in zip(self.targets, self.logs, predicted.unbind(-1), strict=True):
            distances = interval(x, as_modelled(prediction, is_log))
            if is_log:
                factors = distances.clamp(max=MOST_LOG).exp()
                lows.append(prediction / factors[:, 0])
                highs.append(prediction * factors[:, 1])
            else:
                lows.append(prediction - distances[:, 0])
                highs.append(prediction + distances[:, 1])
        return torch.stack(lows, -1).maximum(self.floors), torch.stack(highs, -1)


def noise_scale(log_scale: Tensor) -> Tensor:
    """Turn what the linear model gives into a row's noise scale, which is about 1 for a typical row."""
    return LEAST_SCALE + log_scale.clamp(max=MOST_LOG).exp()


def as_modelled(values: Tensor, is_log: bool) -> Tensor:
    """Take the logs of a target's values, if the model does."""
    return values.maximum(values.new_tensor(1e-300)).log() if is_log else values
