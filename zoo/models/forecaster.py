"""The network behind the `forecaster` weights, which forecasts any series from its history alone."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.models import clues
from zoo.models.network import Network
from zoo.models.past import CYCLES, N_PROFILES, Past, Profiles, average, seasonal_profiles, take
from zoo.models.spec import ModelSpec
from zoo.models.warp import Warp

QUANTILES = (0.005, 0.025, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.975, 0.995)
MEDIAN = QUANTILES.index(0.5)
SHORTEST_CONTEXT, LONGEST_CONTEXT = 256, 10_000
FEWEST_EXACT = 8  # equal changes, from which a series is taken to be free of noise
N_TERMS = 2 * N_PROFILES + clues.N_LEVELS + len(clues.DRIFT_MEMORIES) + 2  # that the median is a sum of

Seasons = float | Sequence[float] | Tensor


class QuantileForecaster(Network):
    """Gives quantiles of the steps ahead: (series, past steps) -> (series, steps ahead, quantiles).

    It weighs classic estimates, so that its few weights serve any season and any horizon.

    1. Each season is estimated in several ways. A first network mixes those, by how well each fits the past.
    2. The body reads the history less that season.
    3. For each step ahead, a decoder weighs the seasonal estimates, smoothed levels and drifts into the
       median, and sets the gaps between the quantiles.

    It follows ForecastPFN (Dooley et al., 2023) in learning from simulated series, and TiDE (Das et al.,
    2023) in its dense encoder and its decoder for each step. `zoo.create_model("forecaster")` is trained.

    Args:
        width: The units in a layer of the body.
        depth: The body's residual blocks.
        step_width: The units in a layer of the decoder.

    Attributes:
        quantiles: The probabilities of the outputs, from 0.005 to 0.995.

    Example:
        >>> QuantileForecaster()(torch.rand(8, 60), horizon=6, seasons=12).shape
        torch.Size([8, 6, 15])
    """

    spec = ModelSpec(input="history")
    quantiles = QUANTILES

    def __init__(self, *, width: int = 256, depth: int = 3, step_width: int = 96) -> None:
        super().__init__()
        self.judge = nn.Sequential(
            nn.Linear(clues.N_TRAITS + 2 * N_PROFILES * clues.N_FIT, 128), GatedBlock(128)
        )
        self.mix = ProfileMix(128)
        self.body = nn.Sequential(
            nn.Linear(clues.N_HISTORY + clues.N_TRAITS + 128, width),
            *(GatedBlock(width) for _ in range(depth)),
            nn.LayerNorm(width),
            nn.Linear(width, 2 * step_width),
        )
        self.step = nn.Linear(clues.N_STEP + 2 * N_PROFILES, 2 * step_width)
        self.decoder = nn.Sequential(GatedBlock(step_width), GatedBlock(step_width))
        self.head = nn.Linear(step_width, N_TERMS + len(QUANTILES))
        with torch.no_grad():  # it starts near the last level and a mean of the cycles, with normal errors
            self.head.weight.mul_(0.05)
            self.head.bias.zero_()
            self.head.bias[N_TERMS + 1 :] = torch.special.ndtri(torch.tensor(QUANTILES)).diff().log()

    def forward(self, history: Tensor, horizon: int | Tensor = 12, seasons: Seasons = ()) -> Tensor:
        """Forecast each series, in its own units and in the type of `history`.

        Args:
            history: (series, past steps), the oldest first. NaN marks a gap, and pads a short one in front.
            horizon: How many steps to forecast, or which ones as integers from 1, (steps,).
            seasons: Up to two lengths of a cycle in steps, the shorter first, such as 12 or (24, 168).
                A tensor (series, 1 or 2) gives each series its own, with 1 for none.
        """
        steps = (
            horizon if isinstance(horizon, Tensor) else torch.arange(1, horizon + 1, device=history.device)
        )
        periods = _two_for_each(seasons, history).to(self.head.weight)
        values = F.pad(history.flip(1), (0, 1), value=torch.nan)
        is_read = torch.arange(values.shape[1], device=values.device) < context_length(periods)
        is_known = is_read & ~values.isnan()
        values, known = values.where(is_known, 0), is_known.to(values)
        warp = Warp(values, known)
        past, is_zero = (Past(x.to(periods), known.to(periods)) for x in (warp.standard, values == 0))
        standard = self._forecast(past, is_zero, warp, steps, periods)
        quantiles = warp.inverse(standard.flatten(1)).view_as(standard)
        if self.training:
            return quantiles
        for lag in (periods[:, 1:], periods[:, :1], torch.ones_like(periods[:, :1])):
            quantiles = _continued_if_exact(values, known, lag.round().long(), steps, quantiles)
        return quantiles

    def _forecast(self, past: Past, is_zero: Past, warp: Warp, steps: Tensor, seasons: Tensor) -> Tensor:
        """Return the quantiles on the standard scale."""
        n_steps, first = steps.shape[0], seasons[:, :1]
        echoes = (
            (steps / first).ceil() * first
        ).round().long() - steps  # each step's phase in the last cycle
        past_ages = torch.cat([clues.ages_to_read(seasons), echoes], 1)
        ages = torch.cat([past_ages, -steps.expand_as(echoes)], 1)
        longest = seasons.amax(1, keepdim=True)  # a week explains the changes of a Monday, which days do not
        steady = past.without_steps(longest.where(longest <= 7 * first, first))
        profiles: list[Profiles] = [seasonal_profiles(steady, season, ages) for season in seasons.split(1, 1)]
        estimates = torch.cat([of_season.estimates for of_season in profiles], 1)

        traits = clues.traits(past, is_zero, warp, seasons)
        fits = torch.stack([clues.fit_of(of_season) for of_season in profiles], 1)
        judgement = self.judge(torch.cat([traits, fits.flatten(1)], 1))
        seasonal = (self.mix(judgement, fits)[:, None] @ estimates)[:, 0]
        adjusted = clues.Adjusted(past, past_ages, seasonal[:, :-n_steps], seasons)
        state = self.body(torch.cat([adjusted.clues(is_zero, warp), traits, judgement], 1))

        seasonal, scale = seasonal[:, -n_steps:], adjusted.scale[..., None]
        estimates = estimates[..., -n_steps:].mT / scale
        step_clues = adjusted.step_clues(steps, seasons, seasonal, profiles, warp)
        disagreement = 0.5 * clues.squash(estimates - seasonal[..., None] / scale)
        x, gain = (state[:, None] + self.step(torch.cat([step_clues, disagreement], -1))).chunk(2, -1)
        outputs = self.head(self.decoder(x * (1 + gain.tanh())))

        distance = (steps / (1 + steps / 64)).to(scale)[:, None]  # it levels off, so that trends fade
        terms = [
            0.1 * estimates,
            0.3 * adjusted.levels[:, None].expand(-1, n_steps, -1),
            0.3 * adjusted.values[:, clues.READ :, None],
            0.5 * adjusted.drifts[:, None] * distance,
            distance.sqrt().expand_as(seasonal[..., None]),
        ]
        weights, log_width, log_gaps = outputs.split([N_TERMS, 1, len(QUANTILES) - 1], -1)
        median = (weights * torch.cat(terms, -1)).sum(-1, keepdim=True)
        rising = F.pad((log_width + log_gaps).clamp(max=8).exp().cumsum(-1), (1, 0)) * distance**0.25
        spread = rising - rising[..., MEDIAN, None]
        return (adjusted.anchor + seasonal)[..., None] + scale * (median + spread)


class ProfileMix(nn.Module):
    """Weighs the profiles of two seasons. Within a season, those that fit best get most of its weight."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.merit = nn.Parameter(torch.tensor([0.0, -1.0, 0.0, -1.0]))  # of each measure of fit
        self.layer = nn.Linear(width, 2 * (1 + 2 * N_PROFILES))
        with torch.no_grad():
            self.layer.weight.mul_(0.05)
            self.layer.bias.zero_()

    def forward(self, judgement: Tensor, fits: Tensor) -> Tensor:
        """Map (series, width) and fits (series, 2, N_PROFILES, N_FIT) to weights (series, 2 × N_PROFILES)."""
        outputs = self.layer(judgement).unflatten(1, (2, -1))
        strength, preference, correction = outputs.split([1, N_PROFILES, N_PROFILES], -1)
        shares = (preference + 2 * fits @ self.merit).softmax(-1)
        return ((0.5 + 0.5 * strength) * shares + 0.05 * correction).flatten(1)


class GatedBlock(nn.Module):
    """A residual layer of gated units (Shazeer, 2020): (..., width) -> (..., width)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.up, self.down = nn.Linear(width, 2 * width), nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        value, gate = self.up(self.norm(x)).chunk(2, -1)
        return x + self.down(value * F.silu(gate))


def context_length(seasons: Tensor) -> Tensor:
    """Return how many of the latest values are read, (series, 1), for seasons (series, 1 or 2)."""
    wanted = torch.maximum(CYCLES * seasons[:, :1], 8 * seasons[:, -1:])
    return wanted.clamp(SHORTEST_CONTEXT, LONGEST_CONTEXT)


def _two_for_each(seasons: Seasons, history: Tensor) -> Tensor:
    if history.dim() != 2 or not history.is_floating_point():
        raise ValueError(
            f"history must be floats, (series, steps); got {history.dtype} {tuple(history.shape)}."
        )
    lengths = torch.atleast_2d(torch.as_tensor(seasons, dtype=history.dtype, device=history.device))
    if lengths.shape[1] > 2:
        raise ValueError("seasons must be up to two lengths, or a tensor (series, 1 or 2).")
    return F.pad(lengths, (0, 2 - lengths.shape[1]), value=1.0).expand(history.shape[0], -1)


def _continued_if_exact(
    values: Tensor, known: Tensor, lag: Tensor, steps: Tensor, quantiles: Tensor
) -> Tensor:
    """Where every change over the lag (series, 1) was the same, continue so, with no uncertainty."""
    both, ages = torch.stack([values, known], 1), torch.arange(values.shape[1], device=values.device)
    before, known_before = take(both, ages + lag).unbind(1)
    changes, paired = values - before, known * known_before
    change = average(changes, paired)
    rounding = 1e-6 * average((values - average(values, known)).abs(), known)
    is_exact = ((changes - change).abs() * paired).amax(1, keepdim=True) <= rounding
    cycles = (steps + lag - 1) // lag
    last, is_known = take(both, cycles * lag - steps).unbind(1)
    is_exact = is_exact & (paired.sum(1, keepdim=True) >= lag.clamp(min=FEWEST_EXACT)) & (is_known > 0)
    continued = last + cycles * change
    continued = continued.where(values.amin(1, keepdim=True) < 0, continued.clamp(min=0))
    return torch.where(is_exact[..., None], continued[..., None], quantiles)
