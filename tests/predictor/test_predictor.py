import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import zoo
from zoo.errors import ZooError, ZooWarning
from zoo.models import MLP


@pytest.fixture
def predictor(homes, train):
    return train(homes, "price").predictor


def test_columns_are_matched_by_name(homes, predictor):
    shuffled = homes[["sold", "colour", "age", "area"]].assign(note="x").rename(columns={"area": " Area"})
    pd.testing.assert_frame_equal(predictor.predict(shuffled), predictor.predict(homes))
    with pytest.raises(ZooError, match=r"needs 'area'.*'aera'"):
        predictor.predict(homes.rename(columns={"area": "aera"}))


def test_one_row_keeps_its_index(homes, predictor):
    pd.testing.assert_frame_equal(predictor.predict(homes[7:8]), predictor.predict(homes)[7:8])


def test_unseen_and_blank_categories_are_predicted_and_reported(homes, predictor):
    with pytest.warns(ZooWarning) as caught:
        predictions = predictor.predict(homes[:3].assign(colour=["teal", "teal", ""]))
    assert np.isfinite(predictions["prediction"]).all()
    assert [str(warning.message) for warning in caught] == [
        "Column 'colour' is missing in 1 row, but never was in training.",
        "Column 'colour' has categories not seen in training: 'teal' (2 rows).",
    ]


@pytest.mark.parametrize("area", [120_000, 1e300])
def test_a_value_far_out_of_range_is_predicted_and_reported(homes, predictor, area):
    with pytest.warns(ZooWarning, match="'area'.*in row 1, far outside"):
        assert np.isfinite(predictor.predict(homes[:2].assign(area=[100, area]))["prediction"]).all()


def test_types_are_fixed_at_training(homes, train, tmp_path):
    homes = homes[["area", "price"]].assign(zone=["01", "02", "X", ""] * 30)
    predictor = train(homes, "price").predictor
    homes.iloc[[0, 3]].to_csv(tmp_path / "new.csv", index=False)
    expected = predictor.predict(homes.iloc[[0, 3]]).to_numpy()
    np.testing.assert_array_equal(predictor.predict(tmp_path / "new.csv"), expected)
    np.testing.assert_array_equal(predictor.predict(pd.read_csv(tmp_path / "new.csv")), expected)  # 01 is 1.0


@pytest.mark.parametrize("seed", range(6))
def test_generated_tables_survive_saving(train, tmp_path, seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(25, 90))
    frame = pd.DataFrame(
        {
            "größe": rng.normal(size=n) * 10.0 ** rng.integers(-6, 9),
            "価格": rng.choice(["é", "b c", "=d", "07"], n),
            "when": pd.Timestamp("2030-01-01") + pd.to_timedelta(rng.integers(0, 10**8, n), "s"),
            "flag": rng.random(n) > 0.5,
        }
    ).mask(rng.random((n, 4)) < 0.1)
    frame["y"] = rng.choice(["x", "y", "z"][: seed % 3 + 1], n) if seed % 3 else rng.normal(size=n)
    frame.to_csv(tmp_path / "a.csv", index=False)
    trained = train(frame, "y", members=1 + seed % 2, stage={"epochs": 3}).predictor
    trained.save(tmp_path / "model")
    loaded = zoo.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.predict(tmp_path / "a.csv"), trained.predict(frame))
    with pytest.warns(ZooWarning, match="also training rows"):
        assert loaded.evaluate(frame).summary() == trained.evaluate(frame).summary()


def test_a_moved_model_predicts_in_a_new_process_without_lightning(homes, predictor, tmp_path):
    predictor.save(tmp_path / "first")
    shutil.move(tmp_path / "first", tmp_path / "moved")
    assert sorted(file.name for file in (tmp_path / "moved").iterdir()) == ["model.json", "model.safetensors"]
    homes.to_csv(tmp_path / "a.csv", index=False)
    code = (
        "import sys; from recipes.cli import run; sys.exit(run(sys.argv[1:]) or 'lightning' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, "predict", "moved", "a.csv"], cwd=tmp_path, check=True)
    written = pd.read_csv(tmp_path / "predictions.csv")
    np.testing.assert_allclose(written["prediction"], predictor.predict(homes)["prediction"], rtol=1e-6)


def test_the_module_is_ordinary(predictor):
    assert [type(member) for member in predictor.module.members] == [MLP, MLP]


def test_damaged_newer_and_non_finite_models_are_refused(predictor, tmp_path):
    folder = tmp_path / "model"
    predictor.save(folder)
    with pytest.raises(ZooError, match="never overwritten"):
        predictor.save(folder)
    (folder / "model.safetensors").write_bytes((folder / "model.safetensors").read_bytes()[:-4])
    with pytest.raises(ZooError, match="damaged"):
        zoo.load(folder)
    (folder / "model.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(ZooError, match="format 99"):
        zoo.load(folder)
    predictor.module.members[1].head.bias.data.fill_(np.nan)
    with pytest.raises(ZooError, match="not finite"):
        predictor.save(tmp_path / "other")
    assert not (tmp_path / "other").exists()


def test_evaluate_scores_the_baselines_too(homes, train):
    scores = train(homes[:80], "price").predictor.evaluate(homes[80:]).scores.table
    constant = np.sqrt(((homes["price"][80:] - homes["price"][:80].mean()) ** 2).mean())
    assert scores["constant"]["rmse"].value == pytest.approx(constant)
    assert scores["linear"]["r2"].value > 0.95


def test_an_unknown_label_is_named(homes, train):
    with pytest.raises(ZooError, match="'green' in row 0"):
        train(homes, "colour").predictor.evaluate(homes.assign(colour="green"))
