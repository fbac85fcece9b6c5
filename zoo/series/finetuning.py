"""Training the pretrained network further, on windows of the user's series."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import partial

import numpy as np
import torch
from torch import Tensor

from zoo.errors import ZooError
from zoo.series.history import Series
from zoo.series.pretrained import FEWEST_VALUES, padded, seasons_and_context
from zoo.series.quantile_model import QuantileModel
from zoo.settings import Settings
from zoo.training.context import RunContext
from zoo.training.curve import Curve

BATCH_SIZE = 32
VALUES_PER_BATCH, MOST_BATCHES = 500, 20  # of an epoch
PRIOR_VALUES = 1000  # with so many values, the weights keep half of what training changed


def finetune(
    model: QuantileModel,
    all_series: Sequence[Series],
    horizon: int,
    settings: Settings,
    context: RunContext,
    seed: int,
) -> dict[str, list[Curve]]:
    """Train the model's network in place, by each stage in turn. Return the curves by stage.

    Even a few steps overfit a short series. So the weights then move back towards their start (Wortsman et
    al., 2022), the further the fewer values there are.
    """
    from zoo.training.streaming import train_stages_on_stream  # here, as it loads Lightning

    columns = [column for series in all_series for column in model.less_effects(series)[0].screened.T]
    if not (columns := [column for column in columns if np.isfinite(column).sum() > FEWEST_VALUES]):
        raise ZooError(f"Fine-tuning needs a series of more than {FEWEST_VALUES} known values.")
    n_values = sum(map(len, columns))
    n_batches = int(np.clip(n_values // VALUES_PER_BATCH, 1, MOST_BATCHES))
    draw, start = partial(windows, columns, model.method.all_seasons, horizon), deepcopy(model.network)
    curves = train_stages_on_stream(model.network, draw, n_batches, BATCH_SIZE, settings, context, seed)
    with torch.no_grad():
        for weights, old in zip(model.network.parameters(), start.parameters(), strict=True):
            weights.lerp_(old, PRIOR_VALUES / (PRIOR_VALUES + n_values))
    return curves


def windows(
    columns: Sequence[np.ndarray], seasons: Sequence[float], horizon: int, seed: Sequence[int], size: int
) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """Yield batches (history, future, seasons) without end. Every origin of every column is as likely."""
    periods, n_read = seasons_and_context(seasons)
    lengths, rng = np.array([len(column) for column in columns]), np.random.default_rng(seed)
    first = np.clip(lengths // 3, FEWEST_VALUES, n_read)  # shorter histories are unlike those to come
    while True:
        which = rng.choice(len(columns), size, p=(lengths - first) / (lengths - first).sum())
        cuts = list(zip(which, rng.integers(first[which], lengths[which]), strict=True))
        history = padded([columns[i][:origin][-n_read:] for i, origin in cuts])
        future = padded([columns[i][origin : origin + horizon][::-1] for i, origin in cuts])[:, ::-1]
        yield torch.from_numpy(history), torch.from_numpy(future.copy()), periods.expand(size, -1)
