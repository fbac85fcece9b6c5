"""The saved model that forecasts any table of series, with no training."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from torch import Tensor

from zoo.errors import ZooError, counted, listed, suggestion
from zoo.evaluation.assessment import Assessment
from zoo.io.table import Table
from zoo.models.forecaster import QuantileForecaster
from zoo.predictor.base import new_networks, warn
from zoo.predictor.fitted_model import FittedModel
from zoo.predictor.onnx import Graph
from zoo.predictor.reader import Reader, UserData
from zoo.predictor.storage import State
from zoo.series.base_predictor import SeriesPredictor
from zoo.series.future import check_horizon, future_frame, usual_horizon
from zoo.series.pretrained import FEWEST_VALUES, MOST_SEASONS, central, forecast_quantiles
from zoo.series.pretrained_graph import QuantileGraph
from zoo.series.reading import Reading, read_series
from zoo.settings import Data, Evaluation, FileFormat

CHOICES = ("time", "target", "id", "season", "gaps", "aggregate", "wild_cells", "drop")  # keys under `data`
MOST_ROWS = 50_000_000


@dataclass(repr=False, kw_only=True)
class PretrainedForecaster(SeriesPredictor):
    """A `QuantileForecaster` that learnt from simulated series. It holds no series of its own.

    Example:
        >>> zoo.load("forecaster").forecast(sales, horizon=12, target="units", id="store", coverage=0.8)
    """

    saved_kind = "simulated"

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    @property
    def module(self) -> QuantileForecaster:
        assert isinstance(self.model.network, QuantileForecaster)
        return self.model.network

    @property
    def transform(self) -> Callable[[Any], Tensor]:
        raise ZooError("This network takes histories as they are, (series, past steps), with NaN for gaps.")

    def forecast(
        self,
        data: UserData | None = None,
        horizon: int | None = None,
        *,
        coverage: float = Evaluation.coverage,
        **choices: Any,
    ) -> pd.DataFrame:
        """Return `time`, `prediction`, `low` and `high` for the steps after each series' last known value.

        Args:
            data: A data frame, a pandas series, or the path of a table file.
            horizon: The steps ahead. By default it is one season of 4 to 24 steps, or else 12.
            coverage: The share of the values that should lie from `low` to `high`.
            **choices: Those of `read`, such as `target="units"`.
        """
        reading = self.read(data, **choices)
        warn(reading.notes)
        return self.forecast_from(reading, horizon, coverage)

    def read(self, data: UserData | None, **choices: Any) -> Reading:
        """Read the series of a table. The result says what was taken as the time, target, id and seasons.

        Args:
            data: As for `forecast`.
            **choices: `time`, `target`, `id`, `season`, `gaps`, `aggregate`, `wild_cells`, `drop`, and those
                of a `FileFormat`, all as under `data.` in training. What is left out is inferred.
        """
        if data is None:
            raise ZooError("This model holds no series of its own. Give yours: zoo forecast forecaster FILE.")
        settings = _data_settings(choices)
        table = data if isinstance(data, Table) else self.reader.open(data, settings, False)
        assert isinstance(table, Table)
        reading = read_series(table, settings, infer_columns=True)
        if n_gaps := int(np.isnan(np.concatenate([x.observed for x in reading.series])).any(1).sum()):
            reading.notes.append(
                f"{counted(n_gaps, 'step')} with no row or a missing value: taken as unknown."
            )
        return replace(reading, seasons=reading.seasons[:MOST_SEASONS])

    def forecast_from(
        self, reading: Reading, horizon: int | None = None, coverage: float = Evaluation.coverage
    ) -> pd.DataFrame:
        """Do what `forecast` does, for series that have been read already."""
        horizon = usual_horizon(reading.seasons) if horizon is None else horizon
        check_horizon(horizon)
        if not (isinstance(coverage, Real) and 0 < coverage < 1):
            raise ZooError(f"The coverage must be between 0 and 1, such as 0.8; got {coverage!r}.")
        if (n_rows := horizon * len(reading.series)) > MOST_ROWS:
            raise ZooError(
                f"That forecast would have {n_rows:,} rows. Lower the horizon, or split the table."
            )
        point, ends = forecast_quantiles(
            self.module.eval(), reading.series, reading.seasons, horizon, central(coverage)
        )
        too_short = np.isnan(ends[:, 0, :, 0])
        if too_short.all():
            raise ZooError(f"A forecast needs a series of at least {FEWEST_VALUES} values.")
        if names := [reading.series[i].name for i in np.flatnonzero(too_short.any(1))]:
            which = f"In series {listed(names, 5)}, a" if reading.layout.id else "A"
            warn(
                [f"{which} target with under {FEWEST_VALUES} recent values keeps its last, with no interval."]
            )
        # The mean of an intermittent series may lie above a narrow interval.
        low, high = np.minimum(ends[..., 0], point), np.maximum(ends[..., 1], point)
        layout = reading.layout
        return layout.on_the_clock(future_frame(layout, reading.schema, reading.series, point, low, high))

    def evaluate(self, data: UserData) -> Assessment:
        raise ZooError(
            "This model has no training values for a backtest to start from. For a backtest on your series, "
            "beside baselines, use zoo train recipe=series model=forecaster data.path=FILE."
        )

    def graph(self) -> Graph:
        return QuantileGraph(self.module)

    def graph_with_intervals(self) -> Graph:
        raise ZooError("This model's exported quantiles hold its intervals already. Leave out --intervals.")

    @classmethod
    def from_state(cls, state: State, reader: Reader) -> Self:
        return cls(
            reader=reader,
            architecture=state.description["architecture"],
            model=state.fill(FittedModel(new_networks(state, reader)), "model"),
            baselines={},
            metric=state.description["metric"],
        )


def _data_settings(choices: dict[str, Any]) -> Data:
    """Check the choices, which may be Python's tuples and NumPy's numbers."""
    valid = [*CHOICES, *(setting.name for setting in fields(FileFormat))]
    if unknown := [key for key in choices if key not in valid]:
        valid += ["horizon", "coverage"]
        raise ZooError(f"A forecast takes no {unknown[0]!r}. {suggestion(unknown[0], valid)}")
    given = {key: value for key, value in choices.items() if value is not None}
    if "season" in given:
        given["season"] = np.atleast_1d(given["season"]).tolist()
    for key in given.keys() & {"target", "drop", "missing_values"}:
        names = given[key] if isinstance(given[key], Sequence | pd.Index) else [given[key]]
        given[key] = [names] if isinstance(names, str) else [*map(str, names)]
    for key in given.keys() & {"time", "id"}:
        given[key] = str(given[key])
    return Data(kind="series", **given)
