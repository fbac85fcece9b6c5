"""Our forecasts against AutoETS, AutoTheta and Chronos-2, on one thread. See series_sets.py for the series.

python scripts/benchmarks/series_quality.py short long trends
python scripts/benchmarks/series_quality.py short --tuning      the series on which to choose settings
"""

import argparse
import warnings
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from forecasters import CONTENDERS, histories
from series_sets import Case, long_series, short_series, trends
from timing import one_thread

Loss = Callable[[np.ndarray, Sequence[Case]], float]  # of the errors (forecasts, horizon)


def mase(errors: np.ndarray, cases: Sequence[Case]) -> float:
    units = [history.diff(round(cases[0].seasons[0])).abs().mean() for history in histories(cases)]
    return float(np.mean(np.abs(errors).mean(1) / units))


def mae(errors: np.ndarray, cases: Sequence[Case]) -> float:
    return float(np.nanmean(np.abs(errors)))


def rmse(errors: np.ndarray, cases: Sequence[Case]) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def score(cases: Sequence[Case], contender: str, loss: Loss) -> list[float]:
    """Return the loss, and the shares of the values that the two intervals held."""
    truth = np.array([case.series.iloc[i : i + case.horizon] for case in cases for i in case.origins()])
    point, *ends = np.moveaxis(CONTENDERS[contender](cases), -1, 0)
    held = [((low <= truth) & (truth <= high))[~np.isnan(truth)].mean() for low, high in (ends[:2], ends[2:])]
    return [loss(point - truth, cases), *held]


def compare(groups: dict[str, list[Case]], loss: Loss, peers: list[str], ours: list[str]) -> None:
    """Print each group's losses, their geometric mean ÷ the first peer's, and the mean coverages."""
    contenders, results = [*ours, *peers], []
    print(f"\n{loss.__name__.upper()}:", ", ".join(contenders))
    for name, cases in groups.items():
        results.append([score(cases, contender, loss) for contender in contenders])
        print(f"  {name:26}", *(f"{found[0]:9.4g}" for found in results[-1]), flush=True)
    losses, narrow, wide = (
        pd.DataFrame(x, columns=contenders) for x in np.moveaxis(np.array(results), -1, 0)
    )
    ratios = np.exp(np.log(losses.div(losses[peers[0]], axis=0)).mean())
    print(
        pd.DataFrame({f"÷ {peers[0]}": ratios, "80% held": narrow.mean(), "95% held": wide.mean()}).round(3)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="+", choices=["short", "long", "trends"])
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--ours", nargs="*", default=["no training", "default"])
    options = parser.parse_args()
    one_thread()
    warnings.simplefilter("ignore")
    if "short" in options.sets:
        compare(short_series(options.tuning), mase, ["AutoETS", "AutoTheta", "Chronos-2"], options.ours)
    if "long" in options.sets:
        groups = {name: [case] for name, case in long_series(options.tuning).items()}
        compare(groups, mae, ["Chronos-2"], options.ours)
    if "trends" in options.sets:
        compare({name: [case] for name, case in trends().items()}, rmse, ["AutoETS"], options.ours)


if __name__ == "__main__":
    main()
