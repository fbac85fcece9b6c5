"""Whether scores hold on made-up rows that belong together: false wins on noise, and scores on new rows."""

import argparse
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from zoo import pipeline
from zoo.config import load_settings
from zoo.errors import ZooWarning
from zoo.prepare import pose
from zoo.run import Run

Frames = tuple[pd.DataFrame, pd.DataFrame]  # to train on, and of new subjects or later days


def table(x: np.ndarray, y: np.ndarray, **columns: object) -> pd.DataFrame:
    return pd.DataFrame(x).add_prefix("x").assign(**columns, y=y)


def visits(rng: np.random.Generator, signal: float) -> Frames:
    """Five visits a patient. The inputs tell the patients apart, and each patient has a level."""
    patients = np.repeat(np.arange(480), 5)
    x = rng.normal(size=(480, 4))[patients] + 0.1 * rng.normal(size=(len(patients), 4))
    y = signal * x[:, 0] + rng.normal(size=480)[patients] + 0.3 * rng.normal(size=len(x))
    frame = table(x, y, tag=[f"K{patient}" for patient in patients])
    return frame[:400], frame[400:]


def copies(rng: np.random.Generator, signal: float) -> Frames:
    """Each training row stands in the file three times."""
    x = rng.normal(size=(2000, 4))
    frame = table(x, signal * x[:, 0] + rng.normal(size=len(x)))
    return frame.iloc[rng.permutation(360) % 120], frame[120:]


def drift(rng: np.random.Generator, signal: float) -> Frames:
    """A row a day, around a level that wanders. As many days follow as each fold scores."""
    x = rng.normal(size=(440, 3))
    y = signal * x[:, 0] + 0.1 * rng.normal(size=len(x)).cumsum() + 0.5 * rng.normal(size=len(x))
    frame = table(x, y, day=pd.date_range("2020-01-01", periods=len(x)).astype(str))
    return frame[:400], frame[400:]


def smooth(rng: np.random.Generator, signal: float) -> Frames:
    """Ten sequences whose inputs and target change slowly, with a target for each row."""
    values = lfilter([(1 - 0.98**2) ** 0.5], [1, -0.98], rng.normal(size=(110, 260, 3)), axis=1)
    values = values[:, 200:].reshape(-1, 3)
    frame = table(values[:, :2], signal * values[:, 0] + values[:, 2], run=np.arange(len(values)) // 60)
    return frame[:600], frame[600:]


@dataclass
class Scenario:
    make: Callable[[np.random.Generator, float], Frames]
    recipe: str = "table"
    settings: dict[str, object] = field(default_factory=dict)

    def runs(self, signal: float, seeds: int, changes: Mapping[str, object]) -> Iterator[tuple[Run, Frames]]:
        settings = load_settings(self.recipe, {"data.target": "y", **self.settings, **changes})
        for seed in range(seeds):
            frames = self.make(np.random.default_rng(seed), signal)
            yield pipeline.solve(pose(settings, frames[0]), quick=True), frames

    def false_wins(self, seeds: int, changes: Mapping[str, object]) -> int:
        """Count the runs on pure noise whose verdict is "better than a constant guess"."""
        assessments = (run.assessment for run, _ in self.runs(0, seeds, changes))
        return sum(one.scores.comparisons["constant"].outcome == "better" for one in assessments if one)

    def errors(self, seeds: int, changes: Mapping[str, object]) -> pd.DataFrame:
        """Return each run's printed RMSE, the ends of its interval, and its RMSE on the new rows."""
        rows = []
        for run, (_, new) in self.runs(1, seeds, changes):
            assert run.assessment
            with warnings.catch_warnings(action="ignore", category=ZooWarning):  # of rows out of range
                misses = run.predictor.predict(new).iloc[:, 0].to_numpy() - new["y"].to_numpy()
            rows.append([*run.assessment.scores.table["model"]["rmse"], np.sqrt(np.mean(misses**2))])
        return pd.DataFrame(rows, columns=["printed", "low", "high", "new"])


SCENARIOS = {
    "visits": Scenario(visits),
    "copies": Scenario(copies),
    "drift": Scenario(drift),
    "smooth": Scenario(smooth, "sequences", {"data.id": "run", "data.window": 5}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=list(SCENARIOS))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--model", help="in place of the recipe's")
    options = parser.parse_args()
    changes = {"model": options.model} if options.model else {}
    for name in options.scenarios:
        scenario = SCENARIOS[name]
        wins, errors = scenario.false_wins(options.seeds, changes), scenario.errors(options.seeds, changes)
        covered = errors["new"].between(errors["low"], errors["high"]).sum()
        print(
            f"{name}: {wins} false wins in {options.seeds}; RMSE printed {errors['printed'].mean():.2f}, "
            f"on new rows {errors['new'].mean():.2f}, within the interval {covered} times",
            flush=True,
        )


if __name__ == "__main__":
    main()
