import numpy as np
import pandas as pd
import pytest

import zoo
from zoo.data.inference import infer_schema, infer_targets
from zoo.data.matching import read_ids
from zoo.errors import ZooError
from zoo.io.table import Table
from zoo.prepare import prepare
from zoo.settings import Data, Settings


def prepared(frame, target="price", **data):
    return prepare(Settings(data=Data(target=target, **data)), frame)


def kinds(dataset):
    return {column.name: column.kind for column in dataset.schema.inputs}


def test_types_and_what_is_left_out(homes):
    n = len(homes)
    dataset = prepared(
        homes.assign(
            remark=[f"a nice home, number {i}" for i in range(n)],
            ticket=np.random.default_rng(0).permutation(n) + 5000,
            year=np.arange(n) + 1900,
            always=[20.0] * (n - 1) + [np.nan],
            zone=["01", "02", "X"] * 40,
            store_id=[7, 8, 9] * 40,
            pool=["x", ""] * 60,
            heating=["None", "gas"] * 60,
        )
    )
    numbers = dict.fromkeys(["area", "age", "year"], "number")
    categories = dict.fromkeys(["colour", "zone", "store_id", "pool", "heating"], "category")
    assert kinds(dataset) == numbers | categories | {"sold": "date", "remark": "text"}
    reasons = {name: reason.split(",")[0] for name, reason in dataset.left_out.items()}
    assert reasons == {
        "id": "an identifier",
        "ticket": "a row counter",
        "always": "constant",
    }
    assert dataset.schema.inputs[-1].levels == ["gas", "None"]


@pytest.mark.parametrize(
    ("name", "numbers", "is_input"),
    [
        ("X", np.arange(120) * 3 // 2, False),
        ("X", np.random.default_rng(0).permutation(500)[:120], False),
        ("...1", np.arange(120) ** 2, False),
        ("X.1", np.arange(120) * 3 // 2, False),
        ("X", np.arange(120) // 2, True),
        ("X", np.arange(120) / 2, True),
        ("X", np.random.default_rng(0).permutation(10**5)[:120], True),
    ],
)
def test_row_numbers_that_r_has_named_are_left_out_but_measurements_stay(homes, name, numbers, is_input):
    homes.insert(0, name, numbers)
    assert (name in kinds(prepared(homes))) == is_input


@pytest.mark.parametrize("labels", [["EU", "APAC", "NA"], ["Europe", "Asia", "NA"], ["yes", "no", "N/A"]])
@pytest.mark.usefixtures("quick_baselines")
def test_a_word_that_may_be_a_class_or_missing_needs_the_users_word(homes, train, tmp_path, labels):
    homes["region"], word = labels * 40, labels[-1]
    with pytest.raises(ZooError, match=rf"40 rows.*data\.not_missing={word}.*data\.missing_values={word}"):
        prepared(homes, "region")
    assert prepared(homes, "region", missing_values=[word]).n_train == 80
    train(homes, "region", data={"not_missing": [word]}).predictor.save(tmp_path / "model")
    schema = zoo.load(tmp_path / "model").schema
    rows, _, _ = schema.labelled_rows(Table(homes))
    assert [schema.labels[int(index)] for index in rows.targets] == labels * 40


def test_na_is_missing_in_a_file_that_writes_it_among_numbers(homes, tmp_path):
    homes.assign(region=["Europe", "Asia", None] * 40).to_csv(tmp_path / "r.csv", index=False, na_rep="NA")
    assert prepare(Settings(data=Data(path=str(tmp_path / "r.csv"), target="region"))).n_train == 80


def test_na_among_abbreviations_is_a_level_of_an_input_and_a_name_of_a_series(homes):
    homes["region"] = ["EU", "APAC", "NA"] * 40
    region = prepared(homes).schema.inputs[-1]
    assert (region.levels, region.has_missing) == (["APAC", "EU", "NA"], False)
    assert read_ids(Table(homes), "region").tolist() == homes["region"].tolist()


def test_the_user_overrides_the_inference(homes):
    dataset = prepared(homes, features=["ID", "age", "area"], categorical=["age"], drop=["area"])
    assert kinds(dataset) == {"id": "category", "age": "category"}


@pytest.mark.parametrize("odd", ["12 kg", "m²", "unknown", "<5"])
def test_an_odd_cell_among_numbers_is_named(homes, odd):
    homes = homes.astype({"area": str})
    homes.loc[7, "area"] = odd
    with pytest.raises(ZooError, match=f"'area' has '{odd}' in row 7"):
        prepared(homes)
    assert prepared(homes, missing_values=[odd]).rows.numbers[7, 0].isnan()


@pytest.mark.parametrize("spell", ["{} kg", "{}m²", "CHF {}"])
def test_a_whole_column_of_amounts_is_named(homes, spell):
    with pytest.raises(ZooError, match=r"'area' has .* where a number is expected"):
        prepared(homes.assign(area=homes["area"].map(spell.format)))


@pytest.mark.parametrize("spell", ["R$ {}", "US${}", "{} €"])
def test_a_currency_sign_is_no_part_of_the_number(homes, spell):
    priced = prepared(homes.assign(area=homes["area"].map(spell.format)))
    np.testing.assert_array_equal(priced.rows.numbers, prepared(homes).rows.numbers)


def summary(rows, label, how="sum"):
    return rows[["area", "price"]].agg([how]).assign(id=label)


@pytest.mark.parametrize(
    ("parts", "row"),
    [
        (lambda f: [f, summary(f, "Total")], 120),
        (lambda f: [f, summary(f, None)], 120),
        (lambda f: [summary(f, "All homes"), f], 0),
        (lambda f: [f, summary(f, "Average", "mean")], 120),
        (lambda f: [f, summary(f, "Total"), summary(f, "Mean", "mean")], 120),
        (lambda f: [f[:50], summary(f[:50], "North total"), f[50:], summary(f[50:], "South total")], 50),
        (lambda f: [summary(f[:50], "Subtotal"), f[:50], summary(f[50:], "Subtotal"), f[50:]], 0),
    ],
)
def test_a_totals_row_is_refused(homes, parts, row):
    with pytest.raises(ZooError, match=rf"Row {row} .* sums up"):
        prepared(pd.concat(parts(homes), ignore_index=True))


def test_categories_that_sound_like_totals_are_kept(homes):
    homes["damage"] = np.random.default_rng(0).choice(["Total", "Partial", "Total loss", "Average"], 120)
    assert prepared(homes).n_train == 120


def test_yes_and_no_match_in_any_spelling(homes):
    dataset = prepared(homes.assign(pool=["yes", "No", "Y", "no", "yes", "no"] * 20))
    pool = dataset.schema.inputs[-1]
    codes = pool.read(Table(pd.DataFrame({"pool": ["TRUE", "0", "n", "1"]})), "pool")
    assert [pool.levels[int(code)] for code in codes] == ["yes", "no", "no", "yes"]


def test_a_last_row_with_the_grade_average_is_no_totals_row(homes):
    homes["grade"] = ["Good", "Average"] * 60
    homes.loc[119, "area"] = homes["area"][:119].mean()
    assert prepared(homes).n_train == 120


def test_few_whole_values_are_classes_unless_overridden(homes):
    homes["rooms"] = [1, 2, 3, 4, 5, 6] * 20
    guessed = prepared(homes, "rooms")
    assert guessed.schema.labels == [1, 2, 3, 4, 5, 6]
    assert "data.task=regression" in guessed.notes[0]
    assert prepared(homes, "rooms", task="regression").schema.labels == []


def test_unlabelled_and_incomplete_rows_are_dropped_and_counted(homes):
    homes.loc[[0, 1, 3], "price"] = [np.nan, np.inf, np.nan]
    assert prepared(homes).notes == ["Dropped 3 rows with no target."]
    complete = prepared(homes, missing="drop")
    assert "Dropped 1 row with a missing input." in complete.notes
    assert sorted(set(range(120)) - set(complete.positions)) == [0, 1, 3, 50]


def test_ordered_categories_become_ranks(homes):
    homes = homes[["price"]].assign(size=["Small", "large", "medium"] * 40)
    dataset = prepared(homes, ordered={"size": ["small", "medium", "large"]})
    assert dataset.rows.numbers[:3, 0].tolist() == [0, 2, 1]
    with pytest.raises(ZooError, match="'medium' in row 2"):
        prepared(homes, ordered={"size": ["small", "large"]})


def test_dates_a_week_apart_share_their_place_in_the_week():
    frame = pd.DataFrame({"day": pd.date_range("2030-01-01", periods=30), "price": np.sin(np.arange(30))})
    dataset = prepared(frame)
    assert dataset.schema.inputs[0].cycles == ["week"]
    np.testing.assert_allclose(dataset.rows.numbers[7] - dataset.rows.numbers[0], [7, 0, 0], atol=1e-9)


@pytest.mark.parametrize(
    ("target", "copy"),
    [
        ("price", lambda f: f["price"] * 1.19 + 3),
        ("price", lambda f: np.exp(f["price"] / 3e4)),
        ("colour", lambda f: f["colour"].map({"red": "R", "blue": "B"})),
        ("colour", lambda f: (f["colour"] == "red") * 1000 + f["area"]),
    ],
)
def test_a_copy_of_the_target_is_named(homes, target, copy):
    assert prepared(homes, target).warnings == []
    (warning,) = prepared(homes.assign(later=copy(homes)), target).warnings
    assert warning.startswith("Likely leak: 'later'")


def test_copied_rows_stay_together_but_a_short_survey_is_not(homes):
    assert "120 rows repeat" in prepared(pd.concat([homes, homes]).drop(columns="id")).split_reason
    survey = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (200, 4)), columns=list("abcd"))
    assert prepared(survey, "d").split_reason.startswith("at random")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"target": "prise"}, "Did you mean 'price'"),
        ({"target": None}, r"data\.target"),
        ({"target": "id"}, "120 different labels"),
        ({"target": ["price", "colour"]}, "must all be numbers"),
        ({"target": "colour", "task": "regression"}, "number is expected"),
        ({"target": "colour", "positive": "green"}, "no class 'green'"),
        ({"drop": ["colur"]}, "data.drop.*'colour'"),
        ({"features": ["price"]}, "both"),
        ({"log": ["age"]}, "positive numbers"),
        ({"drop": ["area,age,colour,sold"]}, "no column to predict from"),
    ],
)
def test_mistakes_name_the_way_out(homes, data, message):
    with pytest.raises(ZooError, match=message):
        prepared(homes, **data)


def test_words_under_the_name_of_a_sources_numeric_target_are_classes(homes):
    source = prepared(homes).schema
    banded = homes.assign(price=np.where(homes["price"] > homes["price"].median(), "dear", "cheap"))
    assert infer_targets(Table(banded), Data(target="price"), source).schema.labels == ["cheap", "dear"]
    few = homes.assign(price=np.arange(len(homes)) % 3)
    assert not infer_targets(Table(few), Data(target="price"), source).schema.labels


@pytest.mark.parametrize("dtype", [None, str])
def test_the_cheap_questions_settle_a_column_as_its_whole_text_does(dtype, monkeypatch):
    rng, n = np.random.default_rng(0), 40
    columns = {
        "amount": rng.normal(size=n).round(2),
        "comma": [f"{x:.2f}".replace(".", ",") for x in rng.normal(size=n)],
        "fee": rng.choice(["US$5", "US$12"], n),
        "large": rng.integers(10**5, 10**8, n),
        "day": 20230801 + rng.integers(28, size=n),
        "month": 202301 + np.arange(n) % 12,
        "term": rng.choice(["Jan 2020", "Mar 2021"], n),
        "wait": rng.choice(["5 min", "2h"], n),
        "counter": rng.permutation(n) + 7,
        "padded": [f"{i % 13:03}" for i in range(n)],
        "same": rng.choice(["1", "1.0"], n),
        "ticked": rng.choice(["1", ""], n),
        "dashes": rng.choice(["-", "--", "none"], n),
        "region": rng.choice(["EU", "NA", "APAC"], n),
        "genotype": rng.choice(["0/0", "0/1", "1/1"], n),
        "shop_id": rng.integers(4, size=n),
        "y": rng.normal(size=n),
    }
    frame = pd.DataFrame(columns, dtype=dtype)
    quick = infer_schema(Table(frame), Data(target="y"), {})
    kinds = [column.kind for column in quick.schema.inputs]
    assert kinds == ["number"] * 4 + ["date"] * 3 + ["duration"] + ["category"] * 5
    monkeypatch.setattr(Table, "plain_numbers", lambda *_: np.empty(0))
    monkeypatch.setattr("zoo.io.numbers.NumberCells.plain", None)
    monkeypatch.setattr("zoo.data.column_types._are_words", lambda _: False)
    assert infer_schema(Table(frame), Data(target="y"), {}) == quick


def test_sparse_columns_are_read_as_dense_ones_are(homes):
    dense, sparse = (
        pd.get_dummies(homes, columns=["colour"], sparse=is_sparse) for is_sparse in (False, True)
    )
    sparse["age"] = pd.arrays.SparseArray(sparse["age"])
    expected, found = (prepared(frame, categorical=["age"]) for frame in (dense, sparse))
    assert found.schema == expected.schema
    assert found.rows.categories.equal(expected.rows.categories)
