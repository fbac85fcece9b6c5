"""Dates, times of day and durations as inputs."""

import json

import numpy as np
import pandas as pd
import pytest

import zoo
from zoo.data.inference import infer_schema
from zoo.errors import ZooError
from zoo.io.table import Table
from zoo.settings import Data

MINUTES = np.random.default_rng(0).integers(0, 24 * 60, 120)
MOMENTS = pd.Series(pd.Timestamp("2023-01-01") + pd.to_timedelta(np.arange(120) * 4 * 1440 + MINUTES, "min"))
DAYS = np.arange(120) * 4 + 19_358  # since 1970
LENGTHS = pd.Series(pd.to_timedelta(3 * MINUTES, "min"))


def inferred(cells):
    """Return the column that is inferred from the cells, and its values."""
    table = Table(pd.DataFrame({"t": cells, "y": np.sin(np.arange(len(cells)))}))
    (column,) = infer_schema(table, Data(target="y"), {}).schema.inputs
    return column, column.read(table, "t")


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (MOMENTS.dt.strftime("%H:%M"), "time", MINUTES / 1440),
        (MOMENTS.dt.strftime("%H:%M:%S.%f"), "time", MINUTES / 1440),
        (MOMENTS.dt.strftime("%I:%M %p"), "time", MINUTES / 1440),
        (MOMENTS.dt.strftime("%I%p"), "time", MINUTES // 60 / 24),
        (MOMENTS.dt.time, "time", MINUTES / 1440),
        (LENGTHS, "duration", 180 * MINUTES),
        (LENGTHS.astype(str), "duration", 180 * MINUTES),
        ([str(length.to_pytimedelta()) for length in LENGTHS], "duration", 180 * MINUTES),
        (LENGTHS.map(pd.Timedelta.isoformat), "duration", 180 * MINUTES),
        ([f"{m // 60}:{m % 60:02}" for m in 3 * MINUTES], "duration", 180 * MINUTES),
        ([f"{m // 60}h {m % 60}m" for m in MINUTES], "duration", 60 * MINUTES),
        ([f"{m // 24}d {m % 24} hrs" for m in MINUTES], "duration", 3600 * MINUTES),
        ([f"{m} mins" for m in MINUTES], "duration", 60 * MINUTES),
        (["59:10", "1:02:03", "58:00.5"], "duration", [3550, 3723, 3480.5]),
        (MOMENTS.dt.strftime("%Y%m%d"), "date", DAYS),
        (MOMENTS.dt.strftime("%Y%m%d").astype(int), "date", DAYS),
        (MOMENTS.dt.strftime("%Y%m%dT%H%M%S"), "date", DAYS + MINUTES / 1440),
        (MOMENTS.dt.strftime("%Y%m%d%H%M").astype(int), "date", DAYS + MINUTES / 1440),
        (MOMENTS.dt.strftime("%Y%m").astype(int), "date", DAYS - MOMENTS.dt.day + 1),
    ],
)
def test_each_spelling_gives_its_value(cells, kind, values):
    column, read = inferred(cells)
    assert column.kind == kind
    np.testing.assert_allclose(read, values, rtol=1e-12)


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (20_000_000 + MINUTES * 197, "number"),
        (200_000 + MINUTES, "number"),
        (["1980s", "1990s", "2000s"] * 9, "category"),
        (["1:10", "1:20", "1:100"] * 9, "category"),
        (["50:50", "60:40", "70:30"] * 9, "category"),
        (["08:00", "12:00", "closed"] * 9, "category"),
    ],
)
def test_what_only_resembles_a_time_is_not_one(cells, kind):
    assert inferred(cells)[0].kind == kind


def test_an_odd_cell_among_times_is_named():
    with pytest.raises(ZooError, match="'noon' in row 120, which is not a time of day"):
        inferred([*MOMENTS.dt.strftime("%H:%M"), "noon"])


def test_compact_dates_and_ordinary_ones_stand_in_for_each_other():
    spellings = [MOMENTS.dt.strftime(pattern) for pattern in ("%Y%m%d", "%Y-%m-%d")]
    for trained, new in (spellings, spellings[::-1]):
        np.testing.assert_array_equal(inferred(trained)[0].read(Table(new.to_frame("t")), "t"), DAYS)


@pytest.mark.parametrize(
    "spell",
    [
        lambda times: times,
        lambda times: times.astype(str),
        lambda times: times.astype(str).str.removesuffix(":00"),
        lambda times: times.dt.strftime("%d %b %Y %I:%M %p %z"),
        lambda times: times.dt.strftime("%H:%M%z"),
    ],
)
def test_an_instant_is_the_same_in_every_zone(spell):
    instants = MOMENTS.dt.tz_localize("UTC")
    column, values = inferred(spell(instants.dt.tz_convert("Europe/Berlin")))
    for zone in ("UTC", "America/New_York", "Asia/Kolkata"):
        new = Table(spell(instants.dt.tz_convert(zone)).to_frame("t"))
        np.testing.assert_allclose(column.read(new, "t"), values, rtol=0, atol=1e-9)


@pytest.mark.usefixtures("quick_baselines")
def test_a_saved_and_an_exported_model_read_times_alike(train, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    frame = pd.DataFrame({"at": MOMENTS.dt.time, "took": LENGTHS, "on": MOMENTS.dt.tz_localize("+02:00")})
    run = train(frame.assign(y=np.cos(MINUTES / 1440 * 2 * np.pi)), "y")
    run.predictor.save(tmp_path / "model")
    predictor = zoo.load(tmp_path / "model")
    expected = run.predictor.predict(frame)["prediction"]
    in_utc = frame.assign(on=frame["on"].dt.tz_convert("UTC")).astype(str)
    np.testing.assert_allclose(predictor.predict(in_utc)["prediction"], expected, atol=1e-5)

    predictor.export(tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    assert json.loads(session.get_modelmeta().custom_metadata_map["utc_offsets"]) == {"on": 120}
    numbers = np.column_stack([MINUTES / 1440, 180 * MINUTES, DAYS + MINUTES / 1440])
    np.testing.assert_allclose(session.run(None, {"numbers": numbers})[0].ravel(), expected, atol=1e-4)
