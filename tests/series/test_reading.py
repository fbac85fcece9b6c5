import numpy as np
import pandas as pd
import pytest

from zoo.errors import ZooError


def dates(start, freq, form="%Y-%m-%d", n=63):
    return list(pd.date_range(start, periods=n, freq=freq).strftime(form))


@pytest.mark.parametrize(
    ("times", "seasons"),
    [
        (dates("2019-01-01", "MS", "%Y-%m"), [12]),
        (dates("2019-01-01", "MS", "%Y%m"), [12]),
        (dates("2019-01-01", "MS", "%YM%m"), [12]),
        (dates("2019-01-01", "MS", "%Y %b"), [12]),
        ([month.upper() for month in dates("2019-01-01", "MS", "%Y %b")], [12]),
        (dates("2019-01-31", "ME"), [12]),
        ([day[:-2] + "15" for day in dates("2019-01-01", "MS")], [12]),
        (dates("2001-03-31", "QE"), [4]),
        (list(pd.period_range("2001Q1", periods=63, freq="Q").astype(str)), [4]),
        (dates("1950-01-01", "YS"), []),
        (dates("2019-01-06", "W"), [52.18]),
        (dates("2019-01-06", "4W"), [13.04]),
        (dates("2020-06-01", "W-MON", "%G-W%V"), [52.18]),
        (dates("2020-06-01", "W-MON", "%G%V"), [52.18]),
        (dates("2020-01-01", "D"), [7]),
        (dates("2020-01-01", "B"), [5]),
        (dates("2020-03-28", "h", "%Y-%m-%d %H:%M:%S"), [24]),
        (dates("2020-03-28", "15min", "%Y-%m-%d %H:%M:%S"), [96]),
        (list(range(1950, 2013)), []),
        (list(2000 + np.arange(63) / 4), [4]),
        (list(range(0, 630, 10)), []),
    ],
)
def test_a_calendar_goes_on_as_the_user_wrote_it(read, times, seasons):
    frame = pd.DataFrame({"when": times[:60], "units": np.arange(60.0)}).drop([7, 30])
    dataset = read(frame.sample(frac=1, random_state=0), "data.time=when")
    assert dataset.method.seasons == seasons
    assert dataset.layout.calendar.labels([60, 61, 62]) == times[60:]
    np.testing.assert_array_equal(np.delete(dataset.series[0].observed[:, 0], [7, 30]), frame["units"])
    assert dataset.notes[0].startswith("2 steps with no row")


@pytest.mark.parametrize(
    "form",
    ["%b %Y", "%B %d, %Y", "%m/%Y", "%d %b %Y", "%b-%y", "%Y%m", "%YM%m", "%Y %B", "%d/%m/%Y", "%m/%d/%y"],
)
def test_other_spellings_give_the_same_series(read, sales, form):
    other = sales.assign(month=pd.to_datetime(sales["month"]).dt.strftime(form))[::-1]
    dataset = read(other)  # the one date column is found unasked
    np.testing.assert_array_equal(dataset.series[0].observed[:, 0], sales["units"])
    assert dataset.layout.calendar.times([96]) == np.datetime64("2023-01-01")


def test_what_may_be_a_time_is_never_passed_over(read):
    frame = pd.DataFrame({"when": [f"FY{20 + i // 12} P{i % 12 + 1}" for i in range(48)], "units": range(48)})
    with pytest.raises(ZooError, match=r"'FY20 P1'.*may be a time.*data\.drop=when"):
        read(frame)
    assert len(read(frame, "data.drop=when").series[0]) == 48


@pytest.mark.parametrize(
    ("start", "freq", "following"),
    [
        ("2024-03-30", "h", "2024-04-01 13:00:00+02:00"),
        ("2024-10-26", "h", "2024-10-28 11:00:00+01:00"),
        ("2024-03-01", "D", "2024-04-30"),
    ],
)
def test_a_change_of_the_clocks_is_neither_a_gap_nor_a_repeat(read, start, freq, following):
    times = pd.date_range(start, periods=60, freq=freq, tz="Europe/Berlin").astype(str)
    dataset = read(pd.DataFrame({"when": times, "units": np.arange(60.0)}))
    assert dataset.series[0].observed[:, 0].tolist() == list(range(60))
    assert (dataset.layout.calendar.labels([60]), dataset.notes) == ([following], [])


def test_one_series_may_be_the_total_of_the_others(read, sales):
    shops = {"a": 1, "b": 2, "c": 3, "Total": 6}
    frame = pd.concat([sales.assign(shop=name, units=size * sales["units"]) for name, size in shops.items()])
    assert len(read(frame.sort_values("month", kind="stable"), "data.id=shop").series) == 4


def test_day_and_month_are_never_guessed(read):
    frame = pd.DataFrame({"day": dates("2031-01-01", "MS", "%d/%m/%Y", 12), "units": np.arange(12.0)})
    with pytest.raises(ZooError, match=r"01/02/2031.*data\.date_format"):
        read(frame)
    assert read(frame, "data.date_format=day_first", "eval.folds=0").layout.calendar.frequency == "monthly"


def test_repeated_times_are_named_or_combined(read, sales):
    twice = pd.concat([sales, sales.iloc[[5]]], ignore_index=True)
    with pytest.raises(ZooError, match=r"repeats '2015-06'.*rows 5, 96.*data\.aggregate.*data\.id"):
        read(twice)
    assert read(twice, "data.aggregate=sum").series[0].observed[5] == 2 * sales["units"][5]
    assert (
        read(twice, "data.aggregate=mean", "data.features=price").series[0].observed[5] == sales["units"][5]
    )


def test_gaps_are_filled_from_the_past_only(read, sales):
    sales.loc[[0, 3, 40, 41], "units"] = np.nan
    later = sales.assign(units=sales["units"].where(sales.index < 42, -5))
    first, second = (read(frame).series[0].values(12)[:41, 0] for frame in (sales, later))
    np.testing.assert_array_equal(first, second)
    assert first[2] == sales["units"][2]  # it starts at its first value
    assert first[39] == pytest.approx(sales["units"][39] + sales["units"][28] - sales["units"][27])


def test_with_no_time_column_the_season_comes_from_the_values(read, sales):
    assert read(sales[["units"]].assign(units=sales["units"] + 12 * sales["price"])).method.seasons == [12]
    assert read(sales[["units"]], "data.season=[6,12]").method.seasons == [6, 12]
    walk = pd.DataFrame({"units": np.random.default_rng(0).normal(size=300).cumsum()})
    assert read(walk).method.seasons == []


def test_no_column_becomes_a_covariate_unasked(read, sales):
    sales["revenue"] = 5 * sales["units"]
    assert read(sales).schema.inputs == []
    assert "Likely leak: 'revenue'" in read(sales, "data.features=revenue").warnings[0]


@pytest.mark.parametrize(
    ("change", "overrides", "message"),
    [
        (lambda f: f[:12], ["data.window=10", "eval.horizon=3"], "has 12 steps, but needs 17"),
        (lambda f: f[:20], ["eval.horizon=12"], "needs 24"),
        (lambda f: f.replace("2016-03", "2106-03"), [], "from 2022-12 to 2106-03"),
        (lambda f: f.replace("2016-03", None), [], "Row 14 .* no time"),
        (lambda f: f.replace("2016-03", "spring"), ["data.time=month"], "'spring' in row 14"),
        (lambda f: f.assign(units="many"), [], "recipe=sequences"),
        (lambda f: f.assign(paid=f["month"]), [], "Choose one with data.time"),
        (lambda f: f, ["data.time=mnth"], "Did you mean 'month'"),
        (lambda f: f, ["eval.folds=loo"], "train on the future"),
        (lambda f: f, ["eval.repeats=2"], "no meaning for recipe=series"),
        (lambda f: f, ["data.season=0.5"], "steps in a cycle"),
    ],
)
def test_bad_series_are_refused(read, sales, change, overrides, message):
    with pytest.raises(ZooError, match=message):
        read(change(sales), *overrides)


def test_a_spreadsheets_serial_numbers_are_dates(read):
    dataset = read(pd.DataFrame({"Date": range(44206, 44246), "units": np.arange(40.0) % 7}))
    assert (dataset.layout.calendar.labels([0]), dataset.method.seasons) == (["2021-01-10"], [7])
    hours = read(pd.DataFrame({"at": (44206 + np.arange(60) / 24).round(6), "units": np.arange(60.0) % 7}))
    assert (hours.layout.calendar.labels([61]), hours.method.seasons) == (["2021-01-12 13:00:00"], [24])


def test_steps_before_the_first_value_are_counted(read, sales):
    dataset = read(sales.assign(units=sales["units"].mask(sales.index < 7)))
    assert (len(dataset.series[0]), dataset.notes) == (89, ["Not used: 7 steps before the first value."])
    late = read(sales.assign(price=sales["price"].mask(sales.index < 30)), "data.target=[units,price]")
    assert late.notes == ["Not used: 30 steps before every target has a value."]
