"""Learning the quantiles of several steps ahead."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from zoo.errors import ZooError
from zoo.models.forecaster import QuantileForecaster
from zoo.tasks.batch import outline
from zoo.tasks.optimizers import OptimizerChoice
from zoo.tasks.quantile_loss import filled_forward, mean_change, pinball, seasonal_lag
from zoo.tasks.task import ModelOrDescription, Task

DEFAULT_QUANTILES = (0.1, 0.5, 0.9)
LONG_HISTORY = 300  # from here on, reading the history costs so much that more steps come cheap
STEPS_IF_SHORT, STEPS_IF_LONG = 8, 20  # of the horizon, that one batch trains on


class Forecast(Task):
    """Train a model to give quantiles of the steps ahead, by the pinball loss.

    A batch is `(history, future)` or `(history, future, seasons)`: (series, past steps), (series, steps
    ahead) and (series, 1 or 2), with NaN for gaps. A history may also be (series, past steps, inputs), with
    the series itself as the first input.

    Errors are measured in the history's mean absolute change over a season, times the root of the cycles
    ahead. So a constant history teaches nothing. The logged loss is a geometric mean over the series.

    Args:
        model: A `QuantileForecaster`, or any `nn.Module` with an output for each step and quantile, the
            quantiles of one step side by side. A recurrent one answers by its last step. Such a module
            gets each gap filled with the value before it.
        quantiles: Their probabilities, rising. By default they are the model's own, or (0.1, 0.5, 0.9).
        clip_norm: The longest gradient, or None. A step whose gradient is not finite is skipped in any case.
        optimizer: A name, or a function of the parameters such as `partial(torch.optim.SGD, momentum=0.9)`.
        lr: The learning rate. Adam's is 0.001 by default.

    Example:
        >>> task = Forecast(MLP(n_inputs=24, n_outputs=6 * 3), quantiles=(0.1, 0.5, 0.9))
        >>> Trainer(max_epochs=5).fit(task, DataLoader(TensorDataset(history, future), batch_size=64))
        >>> task(history).shape
        torch.Size([500, 6, 3])
    """

    def __init__(
        self,
        model: ModelOrDescription,
        *,
        quantiles: Sequence[float] | None = None,
        clip_norm: float | None = 1.0,
        optimizer: OptimizerChoice = "Adam",
        lr: float | None = None,
    ) -> None:
        given = None if quantiles is None else _probabilities(quantiles)
        super().__init__(model, optimizer=optimizer, lr=lr, quantiles=given, clip_norm=clip_norm)
        own = self.model.quantiles if isinstance(self.model, QuantileForecaster) else None
        if own and given not in (None, own):
            raise ZooError(f"A QuantileForecaster has its own {len(own)} quantiles. Leave out quantiles=.")
        if clip_norm is not None and not clip_norm > 0:
            raise ZooError(f"clip_norm must be positive, or None; got {clip_norm}.")
        self.quantiles, self.clip_norm = given or own or DEFAULT_QUANTILES, clip_norm

    def forward(self, x: Tensor, horizon: int | Tensor = 12, seasons: Tensor | None = None) -> Tensor:
        """Return rising quantiles, (series, steps ahead, quantiles). A plain module has its own horizon."""
        if isinstance(self.model, QuantileForecaster):
            if x.shape[2:] not in ((), (1,)):
                raise ZooError(
                    f"A QuantileForecaster reads a series alone, (series, steps); got {outline(x)}."
                )
            return self.model(x.flatten(1), horizon, () if seasons is None else seasons)
        filled = filled_forward(x)
        outputs = super().forward(filled[..., None] if self.is_recurrent and x.dim() == 2 else filled)
        outputs = (outputs[:, -1] if self.is_recurrent and outputs.dim() == 3 else outputs).flatten(1)
        if outputs.shape[1] % len(self.quantiles):
            raise ZooError(
                f"The model needs {len(self.quantiles)} outputs for each step ahead, one for each quantile; "
                f"it has {outputs.shape[1]} in all."
            )
        return outputs.unflatten(1, (-1, len(self.quantiles))).sort(-1).values

    def training_step(self, batch: object, batch_idx: int = 0) -> Tensor:
        return self._plain_step(batch, "train")

    def predict_step(self, batch: object, batch_idx: int = 0, dataloader_idx: int = 0) -> Tensor:
        """Forecast as many steps as the batch's future has, which may be all NaN; without one, 12."""
        history, future, seasons = _parts(batch)
        return self(history, 12 if future is None else future.shape[1], seasons)

    def on_train_batch_start(self, batch: object, batch_idx: int) -> None:
        """Nothing here starts from the first batch."""

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        if not nn.utils.clip_grad_norm_(self.model.parameters(), self.clip_norm or torch.inf).isfinite():
            self.model.zero_grad()  # an optimiser passes over weights that have no gradient

    def _plain_step(self, batch: object, split: str, loader: int = 0) -> Tensor:
        history, future, seasons = _parts(batch)
        if future is None:
            raise ZooError(f"Forecast needs batches (history, future); got {outline(batch)}.")
        steps = self._steps(history.shape[1], future.shape[1]).to(history.device)
        predicted = self(history, steps, seasons)
        if predicted.shape[1] != len(steps):
            raise ZooError(
                f"For {len(steps)} steps ahead and {len(self.quantiles)} quantiles, the model needs "
                f"{len(steps) * len(self.quantiles)} outputs; it has {predicted[0].numel()}."
            )
        series, observed = history.reshape(*history.shape[:2], -1)[..., 0], future[:, steps - 1]
        lag = seasonal_lag(series, seasons)
        unit = mean_change(series, lag)
        counts = observed.isfinite() & (unit > 0)
        unit = unit.nan_to_num(1).clamp(min=1e-9) * (steps / lag).ceil().sqrt()
        losses = (pinball(predicted, observed.where(counts, 0), self.quantiles) / unit * counts).mean(1)

        self.scoring = (split, loader)
        self._count_loss((losses.detach() + 0.01).log().mean().exp(), len(history))
        # A series counts for less the wider its forecast, so that no wild one dominates the gradient.
        return (losses / ((self._spread(predicted.detach()) / unit).mean(1) + 0.2)).mean()

    def _steps(self, n_past: int, horizon: int) -> Tensor:
        """Return the steps ahead to score, from 1. If each costs time, training draws a few, mostly near."""
        steps = torch.arange(1, horizon + 1)
        if not (self.training and isinstance(self.model, QuantileForecaster)):
            return steps
        count = min(horizon, STEPS_IF_SHORT if n_past < LONG_HISTORY else STEPS_IF_LONG)
        return steps[torch.multinomial((steps + 2.0).rsqrt(), count).sort().values]

    def _spread(self, predicted: Tensor) -> Tensor:
        """Return a third of the range from 5% to 95%, or of the nearest there is: about a deviation."""
        low, high = (int((torch.tensor(self.quantiles) - q).abs().argmin()) for q in (0.05, 0.95))
        return (predicted[..., high] - predicted[..., low]) / 3


def _probabilities(quantiles: Sequence[float]) -> tuple[float, ...]:
    values = tuple(torch.as_tensor(quantiles, dtype=torch.float64).flatten().tolist())
    if not (values and all(low < high for low, high in pairwise((0, *values, 1)))):
        raise ZooError(f"quantiles must rise, between 0 and 1, such as (0.1, 0.5, 0.9); got {quantiles}.")
    return values


def _parts(batch: object) -> tuple[Tensor, Tensor | None, Tensor]:
    """Return the history, the future if there is one, and the seasons, which are 1 where there are none."""
    given = batch if isinstance(batch, list | tuple) else [batch]
    parts = [part for part in given if isinstance(part, Tensor) and part.dim() and part.numel()]
    if not (
        1 <= len(parts) == len(given) <= 3
        and parts[0].dim() in (2, 3)
        and parts[0].shape[1] > 1
        and all(len(part) == len(parts[0]) and part.shape[2:] in ((), (1,)) for part in parts[1:])
    ):
        raise ZooError(
            "A batch must be (history, future) or (history, future, seasons): tensors (series, 2 or more "
            f"past steps), (series, steps ahead) and (series, 1 or 2); got {outline(batch)}."
        )
    history = parts[0] if parts[0].is_floating_point() else parts[0].float()
    others = [part.reshape(len(part), -1).to(history) for part in parts[1:]]
    seasons = others[1] if len(others) > 1 else history.new_ones(len(history), 1)
    if seasons.shape[1] > 2 or not (seasons >= 1).all():
        raise ZooError("seasons must be one or two lengths for each series, in steps, with 1 for none.")
    return history, others[0] if others else None, seasons
