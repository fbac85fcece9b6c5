"""Choose the priors of the economic simulator, so that its series resemble real ones. Run it in a checkout.

A classifier learns to tell simulated series from the competitions' series that are set aside for tuning. The
priors then move towards the traits of the simulated ones that it takes for real, and so on for some rounds.
Only a mean and two spreads for each trait come from the real series.
"""

import argparse
import json
import re

import numpy as np
from series_sets import short_series
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

from zoo.simulation.batches import MISHAPS
from zoo.simulation.draws import Draws
from zoo.simulation.economic import PRIORS, PRIORS_FILE, draw_traits, economic
from zoo.simulation.mishaps import with_mishaps

SEASONS = {"yearly": 1, "quarterly": 4, "monthly": 12}
YEARS = {"yearly": 30, "quarterly": 18, "monthly": 12}  # the latest so many are compared
N_SIMULATED = 16_000
LEAST_SPREAD = 0.25


def statistics(series: np.ndarray, season: int, horizon: int) -> np.ndarray:
    """Summarise (series, steps), with NaN in front, by what matters for forecasting its last steps."""
    logs = np.log(series + 0.02 * np.nanmean(series, 1, keepdims=True) + 1e-9)

    def change(x: np.ndarray, lag: int) -> np.ndarray:
        return x[:, lag:] - x[:, :-lag]

    def centred(x: np.ndarray) -> np.ndarray:
        return x - np.nanmean(x, 1, keepdims=True)

    def size(x: np.ndarray) -> np.ndarray:
        return np.nanmean(np.abs(centred(x)), 1) + 1e-6

    def correlation(x: np.ndarray, lag: int) -> np.ndarray:
        return np.nanmean(centred(x)[:, lag:] * centred(x)[:, :-lag], 1) / (np.nanvar(x, 1) + 1e-12)

    steps, yearly = change(logs, 1), change(logs, season)
    shocks, unit = change(yearly, 1), size(yearly)
    ahead = round(horizon / season) * season
    earlier, latest, future = (
        np.nanmean(yearly[:, part], 1)
        for part in (slice(-2 * ahead), slice(-2 * ahead, -ahead), slice(-ahead, None))
    )
    found = [unit, np.nanmean(yearly, 1), size(steps) / unit, size(shocks) / unit, size(logs) / unit]
    found += [
        x / unit for x in (earlier, latest, future, future - latest, future - earlier, latest - earlier)
    ]
    found += [
        np.abs(future - latest) / unit,
        np.abs(future - earlier) / unit,
        future * np.sign(latest) / unit,
    ]
    found += [(future - earlier) * np.sign(latest - earlier) / unit]
    found += [size(change(logs, years * season)) / unit for years in (2, 3)]
    found += [correlation(x, lag) for x in (steps, yearly, shocks) for lag in {1, 2, 3, season, season + 1}]
    found += [np.nanstd(x, 1) / size(x) for x in (yearly, shocks)]
    found += [np.nanmean(centred(x) ** 3, 1) / size(x) ** 3 for x in (steps, yearly)]
    found += [size(x[:, -ahead:]) / size(x[:, :-ahead]) for x in (steps, shocks)]
    found += [correlation(np.abs(shocks), 2), correlation(yearly, 2 * season)]
    return np.column_stack(found)


def refit(name: str, real: np.ndarray, weights: np.ndarray, horizon: int, rng: np.random.Generator) -> float:
    """Move one frequency's priors, and return how well the classifier told the series apart (AUC)."""
    season, n_steps = SEASONS[name], real.shape[1]
    draw = Draws(rng, N_SIMULATED, n_steps, now=n_steps - horizon)
    traits = draw_traits(draw, season)
    simulated = with_mishaps(draw, economic(draw, season, traits), MISHAPS["economic"])
    simulated[np.isnan(real[rng.choice(len(real), N_SIMULATED, p=weights / weights.sum())])] = np.nan
    x = statistics(np.vstack([simulated, real]), season, horizon)
    is_real, half = np.arange(len(x)) >= N_SIMULATED, N_SIMULATED // 2
    classifier = HistGradientBoostingClassifier(max_iter=60, max_depth=4, max_bins=32, early_stopping=False)
    classifier.fit(x[half:], is_real[half:], np.r_[np.ones(half), weights * half / weights.sum()])
    log_odds = classifier.decision_function(x)

    likeness = np.exp(log_odds[:half].clip(max=2.5))
    values = np.hstack([*traits.values()])[:half]
    # The change that the weights make is applied, since the draws themselves are wider than the priors.
    means, own, common = np.array([*PRIORS[name].values()]).T
    means += np.average(values, 0, likeness) - values.mean(0)
    covariance = (
        np.diag(own**2) + np.outer(common, common) + np.cov(values.T, aweights=likeness) - np.cov(values.T)
    )
    for _ in range(50):  # principal-axis factoring, with one factor
        between = covariance - np.diag(np.diag(covariance) - common**2)
        sizes, directions = np.linalg.eigh(between)
        common = directions[:, -1] * np.sqrt(sizes[-1]) * np.sign(directions[:, -1].sum())
    own = np.sqrt((np.diag(covariance) - common**2).clip(LEAST_SPREAD**2))
    PRIORS[name] = dict(zip(traits, np.column_stack([means, own, common]).round(2).tolist(), strict=True))
    return roc_auc_score(
        np.r_[is_real[:half], is_real[N_SIMULATED:]], np.r_[log_odds[:half], log_odds[N_SIMULATED:]]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=10)
    rounds, groups, rng = parser.parse_args().rounds, short_series(tuning=True), np.random.default_rng(0)
    for name, season in SEASONS.items():
        chosen = [cases for group, cases in groups.items() if group.endswith(name)]
        n_steps, horizon = YEARS[name] * season, chosen[1][0].horizon
        padded = [
            np.r_[np.full(n_steps, np.nan), case.series][-n_steps:] for cases in chosen for case in cases
        ]
        weights = np.concatenate([np.full(len(cases), len(cases) ** -0.75) for cases in chosen])
        scores = [refit(name, np.array(padded), weights, horizon, rng) for _ in range(rounds)]
        print(name, "AUC by round:", np.round(scores, 2), flush=True)
    text = json.dumps(PRIORS, indent=2)
    PRIORS_FILE.write_text(re.sub(r"\[[^\]]*\]", lambda found: json.dumps(json.loads(found[0])), text) + "\n")


if __name__ == "__main__":
    main()
