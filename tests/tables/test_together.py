"""Which rows of a table are found to belong together, and which are not."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from split_quality import drift, visits

import zoo as library
from zoo.config import load_settings
from zoo.errors import ZooError
from zoo.estimators import ZooRegressor
from zoo.prepare import pose
from zoo.training.members import EnsembleSetup


def prepared(frame, changes=()):
    return pose(load_settings("table", {"data.target": "y", **dict(changes)}), frame).dataset


def inputs(dataset):
    return [column.name for column in dataset.schema.inputs]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def patients(rng):
    return visits(rng, 1)[0]


@pytest.fixture
def independent(rng):
    return pd.DataFrame(rng.normal(size=(400, 4)), columns=["a", "b", "c", "y"])


@pytest.mark.parametrize("changes", [{}, {"data.drop": ["tag"]}, {"data.features": ["x0", "x1", "x2"]}])
@pytest.mark.parametrize("is_numbered", [False, True])
def test_a_subject_is_found_from_its_values(patients, rng, changes, is_numbered):
    frame = patients.sample(frac=1, random_state=0)
    if is_numbered:
        frame["tag"] = frame["tag"].str[1:].astype(int) + 100
    dataset = prepared(frame, changes)
    assert dataset.schema.subject == "tag"
    assert "tag" not in inputs(dataset)
    for split in dataset.protocol.splits:
        assert not set(frame["tag"].iloc[split.train]) & set(frame["tag"].iloc[split.test])


@pytest.mark.parametrize(
    "name",
    [
        "patient_id",
        "SubjectID",
        "Customer No",
        "speaker",
        "hospital_patient_no",
        "Patientennummer",
        "firm_id",
    ],
)
def test_a_subject_is_found_from_its_name(independent, name):
    assert prepared(independent.assign(**{name: np.arange(400) // 8 + 1})).schema.subject == name


@pytest.mark.parametrize("name", ["neighbourhood", "maker", "colour"])
def test_a_category_is_no_subject(independent, rng, name):
    level = rng.integers(26, size=400)
    frame = independent.assign(**{name: [chr(97 + i) * 3 for i in level]}, y=independent["y"] + level)
    dataset = prepared(frame)
    assert name in inputs(dataset)
    assert dataset.rows.grouping.method == "random"


@pytest.mark.parametrize("recipe", ["boston", "auto", "digits"])
def test_the_shipped_tables_keep_ordinary_folds(recipe):
    assert pose(load_settings(recipe)).dataset.rows.grouping.method == "random"


@pytest.mark.parametrize("changes", [{"eval.split": "random"}, {"data.categorical": ["tag"]}])
def test_the_user_can_say_that_it_is_a_category(patients, changes):
    dataset = prepared(patients, changes)
    assert (dataset.rows.grouping.method, "tag" in inputs(dataset)) == ("random", True)


@pytest.mark.parametrize(
    ("name", "most"), [("household", 7), ("session_number", 3), ("num_employee", 200), ("Employee #", 90)]
)
def test_a_count_is_no_subject(independent, rng, name, most):
    count = rng.integers(1, most + 1, 400)
    assert name in inputs(
        prepared(independent.assign(**{name: count}, y=independent["y"] + 5 * count / most))
    )


@pytest.mark.parametrize(
    ("name", "levels"),
    [("subject_name", ["maths", "art", "music"]), ("machine", [f"M{i}" for i in range(6)])],
)
def test_a_few_kinds_are_no_subjects(independent, rng, name, levels):
    assert name in inputs(prepared(independent.assign(**{name: rng.choice(levels, 400)})))


def test_a_place_with_its_own_measurements_is_a_category(independent, rng):
    place = np.arange(400) % 25
    facts = {name: rng.normal(size=25)[place] for name in ("north", "east", "people")}
    assert "Ort" in inputs(prepared(independent.assign(Ort=[chr(97 + i) * 3 for i in place], **facts)))


def test_an_oversampled_class_stays_together_among_few_categories(rng):
    frame = pd.DataFrame(rng.integers(6, size=(400, 4)), columns=list("abcd")).assign(y=np.arange(400) < 30)
    groups = prepared(pd.concat([frame, *[frame[:30]] * 5])).rows.grouping.groups
    assert (groups[400:].reshape(5, 30) == groups[:30]).all()
    assert len(set(groups[30:400])) == 370


def test_a_date_may_be_spread_over_columns_or_be_a_quarter(rng):
    frame = drift(rng, 1)[0]
    days = pd.to_datetime(frame.pop("day"))
    assert prepared(frame.assign(Year=days.dt.year, Month=days.dt.month)).schema.time == "Year"
    quarters = [f"{2000 + i // 4}Q{1 + i % 4}" for i in np.arange(400) // 20]
    assert prepared(frame.assign(period=quarters)).schema.time == "period"


def test_later_rows_of_one_class_give_no_verdict(rng):
    frame = drift(rng, 1)[0]
    frame["y"] = np.where((frame.index < 150) & (frame["x0"] > 0), "bad", "good")
    assert "cannot score" in library.train(frame, "y", settings={"model": "knn"}).verdict


def test_oversampled_rows_stay_together(independent):
    dataset = prepared(pd.concat([independent, *[independent[:5]] * 9]))
    assert dataset.rows.grouping.n_groups == 400


def test_visits_stay_together_with_no_column_to_name_them(patients):
    nearly = patients.groupby("tag").transform("mean") + 0.1 * patients.drop(columns="tag")
    groups = pd.Series(prepared(nearly).rows.grouping.groups)
    assert groups.groupby(patients["tag"]).nunique().max() == 1
    assert groups.nunique() > 60


def test_long_serial_numbers_are_a_subject_and_unix_seconds_a_time(patients, rng):
    numbers = rng.integers(10**7, 10**8, 80)[np.arange(400) // 5]
    assert prepared(patients.assign(tag=numbers)).schema.subject == "tag"
    hourly = drift(rng, 1)[0].drop(columns="day").assign(timestamp=1_600_000_000 + 3600 * np.arange(400))
    assert prepared(hourly).schema.time == "timestamp"


def test_a_date_counts_only_if_the_target_drifts_along_it(rng):
    frame = drift(rng, 1)[0].sample(frac=1, random_state=0)
    for changes in ({}, {"data.drop": ["day"]}):
        for split in prepared(frame, changes).protocol.splits:
            assert frame["day"].iloc[split.train].max() < frame["day"].iloc[split.test].min()
    steady = frame.assign(y=frame["x0"] + rng.normal(size=len(frame)))
    assert prepared(steady).rows.grouping.method == "random"
    assert prepared(steady, {"data.time": "day"}).rows.grouping.method == "time"


def test_a_split_by_group_needs_a_group(independent):
    with pytest.raises(ZooError, match=r"data\.id"):
        prepared(independent, {"eval.split": "group"})


@pytest.mark.parametrize("n_subjects", [1, 3])
@pytest.mark.usefixtures("blank_plots")
def test_with_too_few_groups_the_model_is_still_saved(zoo, independent, n_subjects):
    independent.assign(who=np.arange(400) % n_subjects).to_csv("few.csv", index=False)
    trained = zoo("train", "data.path=few.csv", "data.target=y", "data.id=who", "model=knn", "out=run")
    assert (trained.code, "too few" in trained.out) == (0, True)
    assert len(library.load("run").predict(independent)) == 400


def test_the_run_says_how_it_split_and_plots_no_identifier(zoo, patients):
    patients.to_csv("visits.csv", index=False)
    trained = zoo("train", "data.path=visits.csv", "data.target=y", "model=knn", "out=run")
    assert "80 subjects" in " ".join(trained.out.split())
    assert json.loads(Path("run/metrics.json").read_text())["split"]["method"] == "group"
    assert "K17" not in Path("run/report.html").read_text()


def test_an_estimator_stops_early_on_whole_groups(independent, monkeypatch):
    members, make = [], EnsembleSetup.members
    monkeypatch.setattr(EnsembleSetup, "members", lambda *a: members.extend(made := make(*a)) or made)
    groups = np.arange(400) % 20
    model = ZooRegressor(epochs=2).fit(independent[["a", "b"]], independent["y"], groups=groups)
    assert len(model.predict(independent[["a", "b"]])) == 400
    assert members
    assert not any(set(groups[member.train]) & set(groups[member.validation]) for member in members)
