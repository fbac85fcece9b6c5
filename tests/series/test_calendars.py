import numpy as np
import pandas as pd
import pytest

import zoo
from zoo.errors import ZooError
from zoo.io.table import Table
from zoo.series.reading import read_series
from zoo.settings import Data


def reading(frame, **settings):
    return read_series(Table(frame), Data(**settings), infer_columns=True)


def ahead(found, horizon):
    columns = {"step": np.tile(np.arange(horizon), len(found.series))}
    return found.layout.on_the_clock(pd.DataFrame(found.layout.future(found.series, horizon) | columns))


def test_the_time_the_id_and_the_target_are_found():
    months = pd.date_range("2020-01", periods=30, freq="MS")
    spans = {"b": (0, 30), "a": (4, 20), "c": (10, 25)}
    parts = [
        pd.DataFrame({"ds": months, "shop": name, "y": np.arange(30.0)})[i:j]
        for name, (i, j) in spans.items()
    ]
    frame = pd.concat(parts).sample(frac=1, random_state=0)
    found = reading(frame)
    assert {s.name: s.observed[:, 0].tolist() for s in found.series} == {
        n: [*range(*s)] for n, s in spans.items()
    }
    for series in found.series:
        assert frame["y"].iloc[series.rows].tolist() == series.observed[:, 0].tolist()
    assert ahead(found, 1)["time"].tolist() == [months[20], pd.Timestamp("2022-07"), months[25]]
    with pytest.raises(ZooError, match=r"data\.target: 'y', 'cost'"):
        reading(frame.assign(cost=frame["y"] / 7))


@pytest.mark.parametrize(
    ("name", "times"),
    [
        ("Jahr", np.arange(1975, 2023)),
        ("timestamp", 1_700_000_000 + 86_400 * np.arange(48)),
        ("ms", 1_700_000_000_000 + 60_000 * np.arange(48)),
    ],
)
def test_years_and_unix_times_order_the_rows_under_any_name(name, times):
    found = reading(pd.DataFrame({name: times, "units": np.arange(48.0)})[::-1].astype(str), target="units")
    assert found.series[0].observed[:, 0].tolist() == list(range(48))
    assert ahead(found, 1)["time"][0] == 2 * times[-1] - times[-2]


def test_another_counter_is_asked_about_only_if_the_rows_do_not_follow_it():
    frame = pd.DataFrame({"nr": range(40), "units": np.arange(40.0) % 7})
    frame["pressure"] = np.random.default_rng(0).integers(1990, 2000, 40)
    assert reading(frame, target="units").layout.time is None
    with pytest.raises(ZooError, match=r"'nr'.*may be a time"):
        reading(frame[::-1], target="units")


@pytest.mark.parametrize(
    ("freq", "columns", "following"),
    [
        ("MS", {"year": "%Y", "month": "%m"}, "2024-01"),
        ("MS", {"Year": "%Y", "Month": "%B"}, "2024-01"),
        ("MS", {"Jahr": "%Y", "Monat": "%m"}, "2024-01"),
        ("D", {"year": "%Y", "month": "%m", "day": "%d"}, "2020-02-18"),
        ("W-MON", {"year": "%G", "week": "%V"}, "2020-W50"),
        ("h", {"date": "%Y-%m-%d", "hour": "%H"}, "2020-01-03 00:00:00"),
    ],
)
def test_a_time_may_be_spread_over_columns(freq, columns, following):
    times = pd.date_range("2020-01-01", periods=48, freq=freq)
    frame = pd.DataFrame({name: times.strftime(form) for name, form in columns.items()}).assign(
        units=range(48)
    )
    found = reading(frame[::-1])
    assert found.series[0].observed[:, 0].tolist() == list(range(48))
    assert found.layout.spelled(ahead(found, 1))["time"][0] == following
    assert found.layout.read(Table(frame[40:]), found.schema)[0][0].start == 40


def test_a_wrong_part_of_a_time_is_named_and_years_may_still_be_summed():
    frame = pd.DataFrame({"year": 2020 + np.arange(20) // 4, "quarter": np.arange(20) % 4 + 1, "units": 1.0})
    assert reading(frame).seasons == [4]
    assert reading(frame, target="units", aggregate="sum").series[0].observed[:, 0].tolist() == [4] * 5
    frame.loc[6, "quarter"] = 5
    with pytest.raises(ZooError, match="'5' in row 6, which is no quarter"):
        reading(frame)


def test_the_dates_of_an_index_are_the_times():
    days = pd.date_range("2024-03-01", periods=40, tz="Europe/Paris")
    units = pd.Series(np.arange(40.0), days)
    settings = {"eval.folds": 1, "members": 1, "stages.train.epochs": 1}
    forecaster = zoo.train(units[:30][::-1], recipe="series", settings=settings).predictor
    times = forecaster.forecast(horizon=7)["time"]
    assert (times.tolist(), str(times.dt.tz)) == (days[30:37].tolist(), "Europe/Paris")
    assert forecaster.forecast(units[30:35].rename("value"), 1)["time"][0] == days[35]
    panel = pd.concat({"a": units, "b": units}, names=["shop", "day"])
    assert [series.name for series in reading(panel.rename("units")).series] == ["a", "b"]


def test_series_too_short_to_show_a_season_show_it_together():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(40, 22))
    frame = pd.DataFrame({"id": np.arange(40).repeat(22), "t": np.tile(np.arange(22), 40)})
    seasonal = noise + np.tile(rng.normal(size=(40, 12)), 2)[:, :22]
    assert reading(frame.assign(y=seasonal.ravel())).seasons == [12]
    assert reading(frame.assign(y=noise.cumsum(1).ravel())).seasons == []


HOURS = pd.date_range("2027-05-03", periods=6 * 168, freq="h")
DAYTIME = (HOURS.hour >= 9) & (HOURS.hour < 18)


@pytest.mark.parametrize(
    ("is_open", "seasons"),
    [
        (DAYTIME, [9, 63]),
        (DAYTIME & (HOURS.day_of_week < 5), [9, 45]),
        (DAYTIME & (HOURS.hour != 13) & (HOURS.day_of_week != 0), [8, 48]),
        (DAYTIME & (HOURS.day_of_week < 5 + (HOURS.hour < 13)), [49]),
        (HOURS.day_of_week < 5, [24, 120]),
        ((HOURS.hour >= 20) | (HOURS.hour < 3), [7, 49]),
    ],
)
def test_a_calendar_has_only_the_opening_hours(is_open, seasons):
    times = HOURS[is_open]
    frame = pd.DataFrame({"time": times, "visitors": np.arange(len(times))})[: -seasons[-1]]
    known = frame[frame["time"].dt.date != pd.Timestamp("2027-05-13").date()].drop([3, 100], errors="ignore")
    found = reading(known)
    assert found.seasons == seasons
    assert ahead(found, seasons[-1])["time"].tolist() == times[len(frame) :].tolist()
    np.testing.assert_array_equal(found.series[0].observed[:, 0], known["visitors"].reindex(frame.index))


def test_rows_missing_at_random_close_no_hour_and_a_stray_row_opens_none():
    frame = pd.DataFrame({"time": HOURS, "visitors": np.arange(len(HOURS))})
    for seed, (hours, share) in enumerate([(100, 0.7), (340, 0.6), (520, 0.9), (1000, 0.6)] * 3):
        assert reading(frame[:hours].sample(frac=share, random_state=seed), gaps="missing").seasons == [
            24,
            168,
        ]
    found = reading(frame[DAYTIME | (frame.index == 45)])
    assert (found.seasons, found.notes) == ([9, 63], ["Not used: 1 row outside the opening hours (45)."])


def rush_hours(start, days, clock="local"):
    times = pd.date_range(start, periods=24 * days, freq="h", tz="America/New_York")
    hours = times.hour if clock == "local" else times.tz_convert("UTC").hour
    noise = np.random.default_rng(0).normal(size=len(times))
    return pd.DataFrame({"time": times, "units": 20 + 50 * (hours == 8) + noise})


def peaks(found, horizon):
    """The times at which a repeat of the last two weeks' mean day peaks."""
    day = found.series[0].values(24)[-14 * 24 :, 0].reshape(14, 24).mean(0)
    future = ahead(found, horizon)
    return future["time"][day[future["step"] % 24] > 65]


@pytest.mark.parametrize("start", ["2024-02-22", "2024-10-17"])
@pytest.mark.parametrize("written", ["typed", "with offsets", "naive"])
def test_a_peak_stays_at_its_local_hour_when_the_clocks_change(start, written):
    frame = rush_hours(start, 20)
    frame["time"] = frame["time"].dt.tz_localize(None) if written == "naive" else frame["time"]
    found = reading(frame if written == "typed" else frame.astype(str))
    assert peaks(found, 48).dt.hour.tolist() == [8, 8]
    assert ahead(found, 1)["time"][0] == frame["time"].iloc[-1] + pd.Timedelta(hours=1)


def test_values_that_ignore_the_clocks_keep_to_elapsed_time():
    found = reading(rush_hours("2024-02-22", 20, clock="sun"))
    assert peaks(found, 48).dt.tz_convert("UTC").dt.hour.tolist() == [8, 8]


@pytest.mark.parametrize(("start", "hours"), [("2024-02-24", 47), ("2024-10-19", 49)])
def test_a_forecast_runs_evenly_through_a_change_of_the_clocks(start, hours):
    found = reading(rush_hours(start, 14))
    assert ahead(found, 48)["time"].diff()[1:].tolist() == [pd.Timedelta(hours=1)] * (hours - 1)
    assert peaks(found, 48).dt.hour.tolist() == [8, 8]


def test_the_clocks_may_first_change_in_newer_data(fit):
    frame = rush_hours("2024-02-27", 14).astype(str)
    forecaster = fit(frame[:240], "eval.folds=1", "eval.horizon=24", epochs=1).predictor
    with pytest.warns(match="1 step with no row"):
        future = forecaster.layout.spelled(forecaster.forecast(frame[240:]))
    assert future["time"][future["prediction"].idxmax()] == "2024-03-12 08:00:00-04:00"


def test_an_hour_that_no_clock_repeats_is_refused():
    frame = pd.DataFrame({"time": HOURS[:50].insert(26, HOURS[26]), "units": range(51)})
    with pytest.raises(ZooError, match="repeats '2027-05-04 02:00:00'"):
        reading(frame)
