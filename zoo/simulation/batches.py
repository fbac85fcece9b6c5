"""Batches of histories and their futures, over the frequencies that people forecast."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from zoo.simulation.draws import Draws
from zoo.simulation.economic import draw_traits, economic
from zoo.simulation.mishaps import with_mishaps
from zoo.simulation.operational import operational
from zoo.simulation.textbook import textbook

N_ORIGINS = 4  # for each series, since simulating a long one costs more than a step of training on it
N_MIXED = 24  # simulations, whose batches are shuffled together
TEXTBOOK = 0.08  # the share of every batch that follows a formula
MISHAPS = {"economic": 0.15, "operational": 0.6, "textbook": 0.8}


class SeriesBatch(NamedTuple):
    """What `zoo.tasks.Forecast` trains on. NaN marks a gap, and pads a shorter history in front."""

    history: Tensor  # (series, past steps)
    future: Tensor  # (series, steps ahead)
    seasons: Tensor  # (series, 1 or 2)


class Frequency(NamedTuple):
    """A kind of batch. One of its `seasons` is drawn; with none, a season of any length."""

    share: float  # of the batches
    seasons: Sequence[tuple[float, ...]]
    lengths: tuple[int, int]  # of the histories
    horizon: int  # the usual one
    economic: float  # the share of its batches; the rest are operational


FREQUENCIES = [
    Frequency(0.11, [(1,)], (10, 60), 8, 1),
    Frequency(0.12, [(4,)], (12, 140), 10, 1),
    Frequency(0.21, [(12,)], (24, 200), 24, 0.9),
    Frequency(0.04, [(1,), (1,), (2,), (4,), (6,), (7,), (12,), (12,), (24,), (52.18,)], (3, 30), 24, 0.6),
    Frequency(0.05, [(4,), (12,), (12,)], (150, 340), 24, 0.6),
    Frequency(0.05, [(1,)], (30, 300), 48, 0),
    Frequency(0.07, [(26.09,), (52,), (52.18,), (52.18,), (52.18,)], (30, 1400), 52, 0.4),
    Frequency(0.04, [(5,), (6,), (7,), (7,)], (14, 400), 56, 0),
    Frequency(0.10, [(5, 260.89), (7, 365), *[(7, 365.25)] * 4], (60, 2900), 60, 0),
    Frequency(0.11, [(8, 56), (10, 50), (12, 84), *[(24, 168)] * 6], (72, 1400), 72, 0),
    Frequency(0.05, [(48, 336), (48, 336), (96, 672), (144, 1008)], (400, 3000), 144, 0),
    Frequency(0.005, [(169, 845), (288, 2016), (1440, 10080)], (1500, 7000), 400, 0),
    Frequency(0.045, [], (30, 1200), 72, 0.1),
]


def simulated_batches(seed: int | Sequence[int], batch_size: int = 128) -> Iterator[SeriesBatch]:
    """Yield batches without end. The series of one batch share their seasons and their horizon."""
    rng, shares = np.random.default_rng(seed), np.array([frequency.share for frequency in FREQUENCIES])
    while True:
        drawn = rng.choice(len(FREQUENCIES), N_MIXED, p=shares / shares.sum())
        batches = [batch for i in drawn for batch in _simulate(rng, FREQUENCIES[i], batch_size)]
        yield from (batches[i] for i in rng.permutation(len(batches)))


def _simulate(rng: np.random.Generator, frequency: Frequency, batch_size: int) -> Iterator[SeriesBatch]:
    """Simulate one batch of series, and cut it at several origins."""
    choices: Sequence[tuple[float, ...]] = frequency.seasons or [(round(np.exp(rng.uniform(1, 5.9))),)]
    seasons, (shortest, longest) = choices[int(rng.integers(len(choices)))], frequency.lengths
    length = round(shortest + (longest - shortest) * rng.random() ** 1.3)
    horizon = frequency.horizon * (5 if rng.random() < 0.06 else 1)
    gap = frequency.horizon // 2 + 1
    draw = Draws(rng, batch_size, length + horizon + gap * (N_ORIGINS - 1), now=length + gap)
    series = _series(draw, seasons, is_economic=rng.random() < frequency.economic)
    for start in range(0, gap * N_ORIGINS, gap):
        has_begun = draw.time[:length] >= draw.uniform(0, 0.5) * draw.chance(0.5) * (length - 3)
        history = np.where(has_begun, series[:, start : start + length], np.nan)
        future = series[:, start + length : start + length + horizon]
        lengths = torch.tensor(seasons, dtype=torch.float32).expand(batch_size, -1)
        yield SeriesBatch(torch.tensor(history), torch.tensor(future), lengths)


def _series(draw: Draws, seasons: Sequence[float], is_economic: bool) -> np.ndarray:
    if is_economic:
        series = economic(draw, seasons[0], draw_traits(draw, seasons[0]))
    else:
        series = operational(draw, seasons)
    series = with_mishaps(draw, series, MISHAPS["economic" if is_economic else "operational"])
    few = Draws(draw.rng, math.ceil(TEXTBOOK * draw.n_series), draw.n_steps, draw.now)
    series[: few.n_series] = with_mishaps(few, textbook(few, seasons[0]), MISHAPS["textbook"])
    return series
